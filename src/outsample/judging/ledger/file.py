"""The ledger's SQLite file: created once, shared by processes, and never repaired or replaced."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from outsample.errors import InputError
from outsample.home import home

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"OSMP")
_WAIT_S = 120
_UNAVAILABLE = ("BUSY", "LOCKED", "CANTOPEN", "READONLY", "FULL", "PERM", "IOERR")

_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE data (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, fingerprint BLOB NOT NULL);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, data INTEGER NOT NULL REFERENCES data, at TEXT NOT NULL, task TEXT NOT NULL,
    source TEXT NOT NULL, folder TEXT, first_date TEXT, last_date TEXT, prior_trials INTEGER NOT NULL,
    earlier_trials INTEGER NOT NULL
);
CREATE TABLE trials (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, description TEXT NOT NULL, outline BLOB NOT NULL
);
CREATE TABLE frames (id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, arrays BLOB NOT NULL);
CREATE TABLE evidence (
    trial INTEGER NOT NULL REFERENCES trials, metric TEXT NOT NULL, frame INTEGER NOT NULL REFERENCES frames,
    arrays BLOB NOT NULL, PRIMARY KEY (trial, metric)
);
CREATE TABLE outcomes (
    run INTEGER NOT NULL REFERENCES runs, entry TEXT NOT NULL, metric TEXT NOT NULL,
    trial INTEGER NOT NULL REFERENCES trials, verdict TEXT, edge REAL, edge_t REAL, p_beats REAL, best_baseline TEXT,
    PRIMARY KEY (run, entry, metric)
);
CREATE TABLE seals (
    run INTEGER NOT NULL REFERENCES runs, first_date TEXT NOT NULL, opened_by INTEGER REFERENCES runs
);
COMMIT;
"""


class DamageError(Exception):
    """Something stored is not what was written."""


def ledger_path() -> Path:
    return home() / "ledger.sqlite"


def create(path: Path) -> None:
    """Make an empty ledger unless there is a file. It appears whole, so an empty file is known to be damage."""
    if path.exists():
        return
    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path.with_suffix(".lock"), timeout=_WAIT_S, isolation_level=None)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            if not path.exists():
                draft = path.with_suffix(".draft")
                draft.unlink(missing_ok=True)
                with closing(sqlite3.connect(draft, isolation_level=None)) as database:
                    database.executescript(_SCHEMA)
                draft.replace(path)


@contextmanager
def transaction(path: Path, *, write: bool = False, verify: bool = False) -> Iterator[sqlite3.Connection]:
    """A consistent view of the ledger, whose changes are kept all together or not at all. Writers take turns."""
    # The default rollback journal, unlike a write-ahead log, does not need all processes to be on one machine.
    address = f"{path.as_uri()}?mode=rw"
    with _explained(path), closing(sqlite3.connect(address, uri=True, timeout=_WAIT_S, isolation_level=None)) as db:
        db.row_factory = sqlite3.Row
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise DamageError("it is empty, or not a ledger")
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise InputError(
                f"The trial ledger {path} has format {version}, and this Outsample reads format {VERSION}. "
                "Upgrade Outsample. The ledger was not changed."
            )
        if verify:
            _verify(db, path)
        yield db
        db.execute("COMMIT")


def _verify(db: sqlite3.Connection, path: Path) -> None:
    # SQLite reads the missing end of a last page as zeros.
    if path.stat().st_size % db.execute("PRAGMA page_size").fetchone()[0]:
        raise DamageError("it has been cut short")
    if (fault := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise DamageError(" ".join(fault.split()))
    if orphan := db.execute("PRAGMA foreign_key_check").fetchone():
        raise DamageError(f"rows of {orphan['parent']} are missing")
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as fresh:
        fresh.executescript(_SCHEMA)
        tables = "SELECT sql FROM sqlite_master WHERE type = 'table'"
        if {row[0] for row in fresh.execute(tables)} - {row[0] for row in db.execute(tables)}:
            raise DamageError("a table is missing or altered")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.DatabaseError, DamageError, json.JSONDecodeError, UnicodeDecodeError) as error:
        if isinstance(error, OSError) or any(code in getattr(error, "sqlite_errorname", "") for code in _UNAVAILABLE):
            raise InputError(
                f"The trial ledger {path} cannot be used: {error}. Check that the folder is writable, has room and is "
                "not locked by another program, or set OUTSAMPLE_HOME to another folder."
            ) from error
        raise InputError(
            f"The trial ledger {path} is damaged: {error}. It was not changed. Restore it from a backup, or move it "
            "away and declare the trials that it held with --prior-trials."
        ) from error
