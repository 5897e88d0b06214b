"""One set of calls as Dask tasks, seen through to their results while workers come and go."""

import sys
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import cache
from queue import SimpleQueue
from typing import Any

import cloudpickle
import distributed

from outsample.errors import InputError
from outsample.fitting import on_worker
from outsample.fitting.references import is_users
from outsample.fitting.supply import Supply
from outsample.fitting.workers import Call
from outsample.problem.splits import Fold

CHECK_EVERY_SECONDS = 3
RESUME = "Run the study again to go on from the fits in the cache."


class Batch:
    def __init__(self, client: Any, supply: Supply, function: Callable[..., Any], calls: Mapping[int, Call]) -> None:
        self._client, self._supply, self._function, self._calls = client, supply, function, calls
        self._arguments: dict[int, tuple[Any, ...]] = {}
        self._homes: dict[int, str | None] = {}
        self._futures: dict[int, Any] = {}
        self._changing = threading.Lock()
        self._finished: SimpleQueue[tuple[int, Any]] = SimpleQueue()
        self._stop = threading.Event()
        self._trouble: Exception | None = None

    def start(self) -> list[tuple[int, InputError]]:
        """Submit the calls, and return those that cannot be sent."""
        homes, pickled = _homes(list(self._calls.values()), self._client.nthreads()), cache(cloudpickle.dumps)
        folds, unsent = {fold: on_worker.SentFold.of(uuid.uuid4().hex, fold) for fold in homes}, []
        with _users_code_by_value():
            for at, call in self._calls.items():
                try:
                    self._arguments[at] = folds[call.fold], pickled(call.entry), cloudpickle.dumps(call.arguments)
                except Exception as error:
                    cause = f"Model {call.entry.name!r} cannot be sent to the workers: {error}."
                    unsent.append((at, InputError(f"{cause} Install its package everywhere, or run it locally.")))
                else:
                    self._submit(at, homes[call.fold])
        threading.Thread(target=self._watch, daemon=True).start()
        return unsent

    def results(self, wanted: Callable[[int], bool]) -> Iterator[tuple[int, Any]]:
        while self._futures:
            at, future = self._finished.get()
            if self._futures.get(at) is not future:
                continue
            try:
                result = self._result(future, self._calls[at])
            except CancelledError:
                if self._futures.get(at) is future:
                    raise self._trouble or CancelledError() from None
                continue
            if self._drop(at):
                yield at, result
            if isinstance(result, InputError):
                for unwanted in [other for other in self._calls if not wanted(other)]:
                    self._drop(unwanted)

    def close(self) -> None:
        self._stop.set()

    def _submit(self, at: int, home: str | None) -> None:
        self._homes[at] = home
        self._futures[at] = self._client.submit(
            on_worker.work,
            *(self._supply.name, self._function, *self._arguments[at]),
            key=f"{self._function.__name__}-{uuid.uuid4().hex}",
            priority=-at,
            workers=home,
            allow_other_workers=bool(home),
        )
        self._futures[at].add_done_callback(lambda future: self._finished.put((at, future)))

    def _drop(self, at: int) -> bool:
        """Whether the call was still awaited."""
        with self._changing:
            future = self._futures.pop(at, None)
        if future:
            future.release() if future.done() else future.cancel()
        return future is not None

    def _watch(self) -> None:
        """On a thread of its own, since fetching a result whose worker has died waits for another worker."""
        try:
            while not self._stop.wait(CHECK_EVERY_SECONDS):
                if self._supply.refresh():
                    self._rehome()
        except Exception as error:
            self._trouble = InputError(f"{error} {RESUME}") if isinstance(error, InputError) else error
            with self._changing:
                if not self._stop.is_set() and self._client.status == "running":
                    self._client.cancel(list(self._futures.values()))

    def _rehome(self) -> None:
        """A task that lost its home while no other worker ran is not offered by Dask to one that joins later."""
        by_worker = self._client.processing()
        placed = {key for keys in by_worker.values() for key in keys}
        with self._changing:
            for at, future in list(self._futures.items()):
                if self._homes[at] not in (None, *by_worker) and not future.done() and future.key not in placed:
                    self._submit(at, None)
                    future.cancel()

    def _result(self, future: Any, call: Call) -> Any:
        try:
            return future.result()
        except distributed.KilledWorker as error:
            raise InputError(
                f"{error.allowed_failures + 1} workers died while they held a fit of {call.entry.name!r}, most likely "
                f"for want of memory. Give each worker more, or fewer threads. {RESUME}"
            ) from None
        except RuntimeError as error:
            if "deserializ" not in str(error):
                raise
            raise InputError("The scheduler cannot import Outsample. Install the same version there as here.") from None


def _homes(calls: Sequence[Call], threads: dict[str, int]) -> dict[Fold, str | None]:
    """A fold's fits share its bins, so they go to one worker. Dask moves them if another falls idle."""
    load, homes = dict.fromkeys(threads, 0.0), dict[Fold, str | None]()
    for fold, count in Counter(call.fold for call in calls).items():
        homes[fold] = worker = min(load, key=load.__getitem__, default=None)
        if worker:
            load[worker] += count * len(fold.train) / threads[worker]
    return homes


@contextmanager
def _users_code_by_value() -> Iterator[None]:
    """A worker may lack the user's module, or worse, hold the one that it imported before an edit."""
    already = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            own = getattr(module, "__dict__", {})
            from_source = str(own.get("__file__")).endswith(".py") and own.get("__name__") == name
            if from_source and is_users(name) and name not in already:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
