"""The same calls on a Dask cluster."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from typing import Any

import distributed

from outsample.errors import InputError
from outsample.fitting.batch import RESUME, Batch
from outsample.fitting.environment import Environment
from outsample.fitting.progress import note
from outsample.fitting.supply import Supply
from outsample.fitting.workers import Call, Workers, is_trivial
from outsample.problem.problem import Problem

CONNECT_SECONDS = 10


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
        raise InputError(f"The connection to the scheduler at {address} was lost. {RESUME}") from None
    finally:
        supply.close()
        client.close()


class Cluster:
    def __init__(self, client: Any, supply: Supply, here: Workers) -> None:
        self._client, self._supply, self._here = client, supply, here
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
        with closing(Batch(self._client, self._supply, function, sent)) as batch:
            if sent:
                self._supply.store()
                self._await_workers()
                yield from batch.start()
            for at, result in self._here.run(function, [calls[at] for at in kept], lambda at: wanted(kept[at])):
                yield kept[at], result
            yield from batch.results(wanted)

    def _await_workers(self) -> Environment:
        while not (found := self._supply.refresh()):
            time.sleep(0.2)
        return found
