"""SQLite files that must survive a crash, and the lock that keeps a second copy out."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from outsample.errors import InputError

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"OSTR")


@contextmanager
def exclusively(path: Path, schema: str) -> Iterator[sqlite3.Connection]:
    """Open a store, or create it. The system drops the lock when the process ends, however it ends."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path.with_suffix(".lock"), timeout=0, isolation_level=None)) as lock:
            _take(lock, path)
            if not path.exists():
                _create(path, schema)
            with closing(sqlite3.connect(path)) as database:
                database.row_factory = sqlite3.Row
                # With less, a power cut could undo the commit that came before an order.
                database.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")
                _check(database, path)
                yield database
    except (OSError, sqlite3.DatabaseError) as error:
        raise InputError(
            f"{path} cannot be used: {error}. Nothing more was sent. Check that the folder is writable and has room. "
            "If the file is damaged, restore it from a backup and run `outsample reconcile`."
        ) from error


def _take(lock: sqlite3.Connection, path: Path) -> None:
    try:
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise InputError(f"Another copy of Outsample is using {path}, so this one sent nothing. Let it end.") from None


def _create(path: Path, schema: str) -> None:
    """The file appears whole, so that an empty one is known to be damage and is never taken for a fresh start."""
    draft = path.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft, isolation_level=None)) as database:
        database.executescript(
            f"BEGIN; PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {VERSION}; {schema} COMMIT;"
        )
    draft.replace(path)


def _check(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise sqlite3.DatabaseError("it is empty, or not a trading file")
    if (version := database.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
        raise InputError(f"{path} has format {version}, and this Outsample reads format {VERSION}. Upgrade Outsample.")
    if (fault := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(" ".join(fault.split()))
