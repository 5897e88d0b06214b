"""What a model made of each text, kept on disk so that no text is read twice."""

import hashlib
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

import numpy as np
from numpy.typing import NDArray

from outsample.errors import InputError
from outsample.home import home

_KEYS_A_QUERY = 500


class Store:
    """Vectors by text, for one revision of a model and one way of reading with it. The texts are not kept."""

    def __init__(self, revision: str, reading: str) -> None:
        self._path = home() / "text" / f"{revision}-{reading}.sqlite"

    def find(self, texts: Sequence[str]) -> dict[str, NDArray[np.float32]]:
        by_key, found = {_key(text): text for text in texts}, dict[str, NDArray[np.float32]]()
        keys = list(by_key)
        with self._open() as db:
            for first in range(0, len(keys), _KEYS_A_QUERY):
                some = keys[first : first + _KEYS_A_QUERY]
                rows = db.execute(f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(some))})", some)
                found |= {by_key[key]: np.frombuffer(vector, "<f4") for key, vector in rows}
        return found

    def add(self, vectors: Mapping[str, NDArray[np.float32]]) -> None:
        rows = ((_key(text), vector.astype("<f4").tobytes()) for text, vector in vectors.items())
        with self._open() as db:
            db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=60)) as db, db:
                db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
                yield db
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"The cache {self._path} cannot be used: {error}. Delete it, or set OUTSAMPLE_HOME to another folder."
            ) from None


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
