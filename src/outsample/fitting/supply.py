"""Keeping a cluster's workers, those that join late too, checked and supplied with the problem."""

import os
import shutil
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from outsample.errors import InputError
from outsample.fitting import on_worker
from outsample.fitting.cache import FitCache
from outsample.fitting.environment import Environment, environment
from outsample.problem.problem import Problem

WAIT_FOR_WORKERS_SECONDS = 300
"""Long enough for a cloud to start a machine."""
_CHUNK_BYTES = 2 * 2**20
"""Dask copies a message several times on its way. Small ones reuse memory, and arrive in under half the time."""


class Supply:
    """The problem is written to a folder once. A worker that sees the folder maps it; any other is sent one copy."""

    def __init__(self, client: Any, problem: Problem) -> None:
        self._client, self._problem = client, problem
        cache = FitCache()
        cache.sweep()
        self._folder, self._stored = cache.draft(), False
        self.name = self._folder.name
        self._worker_seen_at = time.monotonic()

    def store(self) -> None:
        if self._stored:
            return
        try:
            self._problem.store(self._folder)
        except OSError as error:
            raise InputError(
                f"The data for the workers cannot be written to {self._folder.parent}: {error.strerror or error}. "
                "Free some space, or set OUTSAMPLE_HOME to a folder on a larger disk."
            ) from None
        self._stored = True

    def refresh(self) -> Environment | None:
        """What the workers run; None if there are none just now."""
        replies = self._ask(on_worker.check_in, self.name, str(self._folder) if self._stored else None)
        if not replies:
            if time.monotonic() - self._worker_seen_at > WAIT_FOR_WORKERS_SECONDS:
                address = self._client.scheduler.address
                raise InputError(
                    f"The scheduler at {address} has had no worker for {WAIT_FOR_WORKERS_SECONDS} s. "
                    f"Start some, as: dask worker {address}"
                )
            return None
        self._worker_seen_at = time.monotonic()
        for address, (theirs, _) in replies.items():
            _check_same(address, theirs, environment())
        if self._stored:
            os.utime(self._folder)
            self._send([address for address, (_, supplied) in replies.items() if not supplied])
        found = [theirs for theirs, _ in replies.values()]
        machine, installed = ("; ".join(sorted({getattr(each, name) for each in found})) for name in _MAY_DIFFER)
        return replace(found[0], machine=machine, installed=installed)

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        if self._client.status == "running":
            # A worker that misses this drops the problem by itself, later.
            with suppress(OSError):
                self._client.run(on_worker.forget, self.name, on_error="ignore")

    def _send(self, workers: list[str]) -> None:
        files = sorted(path for path in self._folder.rglob("*") if path.is_file())
        for path in files:
            size, name = path.stat().st_size, path.relative_to(self._folder).as_posix()
            with path.open("rb") as file:
                for offset in range(0, max(size, 1), _CHUNK_BYTES):
                    if not workers:
                        return
                    last = path is files[-1] and offset + _CHUNK_BYTES >= size
                    chunk = file.read(_CHUNK_BYTES)
                    workers = list(self._ask(on_worker.receive, self.name, name, offset, chunk, last, workers=workers))
                    os.utime(self._folder)

    def _ask(self, function: Any, *arguments: Any, workers: list[str] | None = None) -> dict[str, Any]:
        """The replies by address. A worker that has gone gives none."""
        replies = self._client.run(function, *arguments, workers=workers, on_error="return")
        for address, reply in replies.items():
            if isinstance(reply, ImportError | AttributeError):
                raise InputError(f"The worker at {address} cannot run Outsample: {reply}. {_SAME_INSTALL}")
            # A lost connection is an OSError too, but carries no number.
            if isinstance(reply, OSError) and reply.errno and not isinstance(reply, ConnectionError | TimeoutError):
                raise InputError(
                    f"The worker at {address} cannot store the data: {reply.strerror}. "
                    "Start it with a --local-directory that has room."
                )
            if isinstance(reply, Exception) and not isinstance(reply, OSError):
                raise InputError(f"The worker at {address} failed: {reply!r}. {_SAME_INSTALL}")
        return {address: reply for address, reply in replies.items() if not isinstance(reply, Exception)}


_MAY_DIFFER = ("machine", "installed")
_SAME_INSTALL = "Install the same Outsample, Python and libraries here, on the scheduler and on every worker."


def _check_same(address: str, theirs: Environment, ours: Environment) -> None:
    """A library that only one side has is no fault: the client may lack torch, or the workers Optuna."""
    shared = [name for name in ours.versions if theirs.versions.get(name, ours.versions[name]) != ours.versions[name]]
    differences = [f"{name} {theirs.versions[name]} (here {ours.versions[name]})" for name in shared]
    if not differences and (theirs.fitting_source, theirs.other_source) != (ours.fitting_source, ours.other_source):
        differences = ["another copy of Outsample's source"]
    if differences:
        raise InputError(
            f"The worker at {address} has {', '.join(differences)}, so its results could differ. {_SAME_INSTALL} "
            "Restart the workers afterwards."
        )
