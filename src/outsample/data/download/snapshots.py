"""The cache of replies: one folder a day, each file named with its hash."""

import hashlib
import json
from collections import Counter
from datetime import date
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

from outsample.home import home

_RESUMABLE_DAYS = 7


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_whole(path: Path, content: bytes) -> None:
    """An interrupted write leaves the earlier file, or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid4().hex}")
    partial.write_bytes(content)
    partial.replace(path)


class Snapshot:
    """The replies of one day.

    An unfinished request goes on under the day on which it began, even if it is resumed on a later one. Otherwise the
    series fetched first would end earlier than the rest, and look delisted.
    """

    def __init__(self, request: str, today: date, *, refresh: bool) -> None:
        request += " afresh" * refresh
        self._journal = home() / "downloads" / "unfinished" / f"{sha256(request.encode())[:16]}.json"
        self._refresh = refresh
        self._fetched: list[str] = []
        self.day = today
        self.denials: Counter[str] = Counter()
        """How often a service that was otherwise working has said that it lacks each name."""
        if self._journal.is_file():
            journal = json.loads(self._journal.read_bytes())
            begun = date.fromisoformat(journal["day"])
            if 0 <= (today - begun).days <= _RESUMABLE_DAYS:
                self.day, self.denials, self._fetched = begun, Counter(journal["denials"]), journal["fetched"]

    def _folder(self, key: str) -> Path:
        return home() / "downloads" / str(self.day) / quote(key, safe="")

    def get(self, key: str) -> bytes | None:
        """The newest reply kept under `key` that still matches its hash."""
        kept = [] if self._refresh and key not in self._fetched else self._folder(key).glob("[!.]*")
        for path in sorted(kept, key=lambda path: path.stat().st_mtime_ns, reverse=True):
            content = path.read_bytes()
            if sha256(content) == path.name:
                return content
        return None

    def put(self, key: str, content: bytes) -> None:
        write_whole(self._folder(key) / sha256(content), content)
        self._fetched.append(key)
        self.note_progress()

    def note_progress(self) -> None:
        journal = {"day": str(self.day), "denials": self.denials, "fetched": self._fetched}
        write_whole(self._journal, json.dumps(journal).encode())

    def finish(self) -> None:
        self._journal.unlink(missing_ok=True)
