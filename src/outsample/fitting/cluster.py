"""The same calls on a Dask cluster."""

import sys
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from queue import SimpleQueue
from typing import Any

import cloudpickle
import distributed

from outsample.errors import InputError
from outsample.fitting import on_worker
from outsample.fitting.environment import Environment
from outsample.fitting.progress import note
from outsample.fitting.references import is_users
from outsample.fitting.supply import Supply
from outsample.fitting.workers import Call, Workers, is_trivial
from outsample.problem.problem import Problem
from outsample.problem.splits import Fold

CONNECT_SECONDS = 10
CHECK_EVERY_SECONDS = 3
_RESUME = "Run the study again to go on from the fits in the cache."


@contextmanager
def connect(address: str, problem: Problem, here: Workers) -> Iterator["Cluster"]:
    """`here` makes the calls that are not worth sending."""
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: {str(error).rstrip('.')}. Give the address that `dask scheduler` "
            "printed, as tcp://host:8786, or leave out --scheduler to run on this machine."
        ) from None
    supply = Supply(client, problem)
    try:
        yield Cluster(client, supply, here)
    except (distributed.comm.CommClosedError, distributed.client.ClosedClientError, CancelledError):
        raise InputError(f"The connection to the scheduler at {address} was lost. {_RESUME}") from None
    finally:
        supply.close()
        client.close()


class Cluster:
    def __init__(self, client: Any, supply: Supply, here: Workers) -> None:
        self._client, self._supply, self._here = client, supply, here
        self._trouble: Exception | None = None
        if not (found := supply.refresh()):
            note(f"Waiting for a worker to join {client.scheduler.address}.")
        self._environment = found or self._await_workers()

    def environment(self) -> Environment:
        return self._environment

    def run(
        self, function: Callable[..., Any], calls: Sequence[Call], wanted: Callable[[int], bool]
    ) -> Generator[tuple[int, Any], None, None]:
        kept = [at for at, call in enumerate(calls) if is_trivial(call.entry)]
        sent = {at: call for at, call in enumerate(calls) if not is_trivial(call.entry) and wanted(at)}
        futures: dict[int, Any] = {}
        finished: SimpleQueue[int] = SimpleQueue()
        stop = threading.Event()
        try:
            if sent:
                self._supply.store()
                self._await_workers()
                yield from self._submit(function, sent, futures, finished)
                threading.Thread(target=self._watch, args=(futures, stop), daemon=True).start()
            for at, result in self._here.run(function, [calls[at] for at in kept], lambda at: wanted(kept[at])):
                yield kept[at], result
            while futures:
                if (at := finished.get()) in futures:
                    result = self._result(futures[at], calls[at])
                    futures.pop(at).release()
                    yield at, result
                    for unwanted in [other for other in futures if not wanted(other)]:
                        futures.pop(unwanted).cancel()
        finally:
            stop.set()

    def _await_workers(self) -> Environment:
        while not (found := self._supply.refresh()):
            time.sleep(0.2)
        return found

    def _submit(
        self, function: Callable[..., Any], calls: dict[int, Call], futures: dict[int, Any], finished: SimpleQueue[int]
    ) -> Iterator[tuple[int, InputError]]:
        """Fill `futures`, and yield the calls that cannot be sent."""
        batch, pickled = uuid.uuid4().hex, cache(cloudpickle.dumps)
        homes = _homes(list(calls.values()), self._client.nthreads())
        folds = {fold: on_worker.SentFold.of(f"{batch}-{number}", fold) for number, fold in enumerate(homes)}
        unsent = []
        with _users_code_by_value():
            for at, call in calls.items():
                try:
                    packed = pickled(call.entry), cloudpickle.dumps(dict(call.arguments))
                except Exception as error:
                    cause = f"Model {call.entry.name!r} cannot be sent to the workers: {error}."
                    unsent.append((at, InputError(f"{cause} Install its package everywhere, or run it locally.")))
                    continue
                futures[at] = self._client.submit(
                    on_worker.work,
                    *(self._supply.name, function, folds[call.fold], *packed),
                    key=f"{function.__name__}-{batch}-{at}",
                    priority=-at,
                    workers=homes[call.fold],
                    allow_other_workers=bool(homes[call.fold]),
                )
                futures[at].add_done_callback(lambda _, at=at: finished.put(at))
        yield from unsent

    def _watch(self, futures: dict[int, Any], stop: threading.Event) -> None:
        """On a thread of its own, since fetching a result whose worker has died waits for another worker."""
        try:
            while not stop.wait(CHECK_EVERY_SECONDS):
                self._supply.refresh()
        except Exception as error:
            if not stop.is_set():
                self._trouble = error
                with suppress(Exception):
                    self._client.cancel(list(futures.values()))

    def _result(self, future: Any, call: Call) -> Any:
        try:
            return future.result()
        except CancelledError:
            if isinstance(self._trouble, InputError):
                raise InputError(f"{self._trouble} {_RESUME}") from None
            raise
        except distributed.KilledWorker as error:
            raise InputError(
                f"{error.allowed_failures + 1} workers died while they held a fit of {call.entry.name!r}, most likely "
                f"for want of memory. Give each worker more, or fewer threads. {_RESUME}"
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
            if str(own.get("__file__")).endswith(".py") and own.get("__name__") == name:
                if is_users(name) and name not in already:
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
