"""Finished fits on disk. Each file is whole or absent, so runs can share the folder and be killed at any moment."""

import hashlib
import math
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from outsample.errors import InputError
from outsample.home import home
from outsample.models.packing import pack, unpack
from outsample.models.trust import UntrustedError

DEFAULT_GB = 5.0
_SPARE_BYTES = 500 * 10**6
"""Left free, so that it is never the cache that stops a run's own files from being written."""
_MOST_FILES = 100_000
"""Tiny fits would reach the limit of size only when listing them had become slow."""
_ABANDONED_SECONDS = 3600
_DRAFTS = "drafts"


class Stored(NamedTuple):
    path: Path
    size_bytes: int
    used_at: float


def limit_bytes() -> int:
    """`OUTSAMPLE_CACHE_GB`. Zero turns the cache off."""
    written = os.environ.get("OUTSAMPLE_CACHE_GB") or DEFAULT_GB
    with suppress(ValueError):
        if 0 <= float(written) < math.inf:
            return int(float(written) * 1e9)
    raise InputError(f"OUTSAMPLE_CACHE_GB is {written!r}. Set it to a number of gigabytes, or to 0 for no cache.")


class FitCache:
    """Values by name, `kind/key`. Past its limit, those unused for longest go."""

    def __init__(self) -> None:
        self.folder, self.limit_bytes = home() / "cache", limit_bytes()
        self.trouble: str | None = None
        """Why a value could not be written. The run goes on without it."""
        self._unpruned_bytes = 0

    def get(self, name: str) -> Any:
        """None if it is absent or damaged."""
        path = self.folder / name
        try:
            contents = path.read_bytes()
        except OSError:
            return None
        packed = contents[32:]
        if contents[:32] != _checksum(name, packed):
            return None
        with suppress(OSError):
            os.utime(path)
        try:
            return unpack(packed)
        except UntrustedError:
            return None

    def put(self, name: str, value: Any) -> None:
        """Keep it if it is plain, and small enough not to push out much else."""
        try:
            packed = pack(value)
        except UntrustedError:
            return
        if len(packed) > self.limit_bytes // 10:
            return
        path, draft = self.folder / name, self.draft()
        try:
            for folder in (path.parent, draft.parent):
                folder.mkdir(parents=True, exist_ok=True)
            if shutil.disk_usage(self.folder).free < len(packed) + _SPARE_BYTES:
                self.trouble = "The disk is nearly full"
                return
            # No fsync: what a power cut leaves half written fails its checksum, and is fitted again.
            draft.write_bytes(_checksum(name, packed) + packed)
            draft.replace(path)
        except OSError as error:
            self.trouble = error.strerror
            with suppress(OSError):
                draft.unlink()
            return
        self._unpruned_bytes += len(packed)
        if self._unpruned_bytes > self.limit_bytes // 10:
            self.tidy()

    def draft(self) -> Path:
        """A new name for a file or folder in the making. One left untouched for an hour is taken for abandoned."""
        return self.folder / _DRAFTS / uuid.uuid4().hex

    def contents(self) -> list[Stored]:
        """The most recently used first."""
        found = [each for each in _listed(self.folder, "*/*") if each.path.parent.name != _DRAFTS]
        return sorted(found, key=lambda each: -each.used_at)

    def tidy(self) -> None:
        """Keep to the limit, if anything was added."""
        if self._unpruned_bytes:
            self._unpruned_bytes = 0
            self.prune(self.limit_bytes)

    def prune(self, keep_bytes: float = math.inf, used_since: float = -math.inf) -> list[Stored]:
        """Remove the rest, and return what was removed."""
        self.sweep()
        removed, total = [], 0
        for number, each in enumerate(self.contents()):
            total += each.size_bytes
            if total > keep_bytes or number >= _MOST_FILES or each.used_at < used_since:
                with suppress(OSError):
                    each.path.unlink()
                    removed.append(each)
        return removed

    def sweep(self) -> None:
        """Remove what killed runs left behind."""
        for each in _listed(self.folder / _DRAFTS, "*"):
            if each.used_at < time.time() - _ABANDONED_SECONDS:
                with suppress(OSError):
                    shutil.rmtree(each.path) if each.path.is_dir() else each.path.unlink()


def _listed(folder: Path, pattern: str) -> Iterator[Stored]:
    for path in folder.glob(pattern):
        # Another run may remove it meanwhile.
        with suppress(OSError):
            status = path.stat()
            yield Stored(path, status.st_size, status.st_mtime)


def _checksum(name: str, packed: bytes) -> bytes:
    return hashlib.sha256(name.encode() + packed).digest()
