"""The cache of replies: one folder a day, each file named with its hash."""

import hashlib
import json
from collections import Counter
from datetime import date
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import quote

from outsample.home import home

_RESUMABLE_DAYS = 7


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_whole(path: Path, content: bytes) -> None:
    """An interrupted write leaves the earlier file, or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=".partial-", delete=False) as partial:
        partial.write(content)
    Path(partial.name).chmod(0o644)
    Path(partial.name).replace(path)


class Snapshot:
    """The replies of one day.

    An unfinished request goes on under the day on which it began, even if it is resumed on a later one. Otherwise the
    series fetched first would end earlier than the rest, and look delisted.
    """

    def __init__(self, request: str, today: date, *, refresh: bool) -> None:
        self._journal = home() / "downloads" / "unfinished" / f"{sha256(request.encode())[:16]}.json"
        self._refresh = refresh
        self.day = today
        self.denials: Counter[str] = Counter()
        """How often a service that was otherwise working has said that it lacks each name."""
        if self._journal.is_file() and not refresh:
            journal = json.loads(self._journal.read_bytes())
            begun = date.fromisoformat(journal["day"])
            if 0 <= (today - begun).days <= _RESUMABLE_DAYS:
                self.day, self.denials = begun, Counter(journal["denials"])

    def _folder(self, key: str) -> Path:
        return home() / "downloads" / str(self.day) / quote(key, safe="")

    def get(self, key: str) -> bytes | None:
        """The newest reply kept under `key` that still matches its hash."""
        kept = [] if self._refresh else self._folder(key).glob("[!.]*")
        for path in sorted(kept, key=lambda path: path.stat().st_mtime_ns, reverse=True):
            content = path.read_bytes()
            if sha256(content) == path.name:
                return content
        return None

    def put(self, key: str, content: bytes) -> None:
        write_whole(self._folder(key) / sha256(content), content)
        self.note_progress()

    def note_progress(self) -> None:
        write_whole(self._journal, json.dumps({"day": str(self.day), "denials": self.denials}).encode())

    def finish(self) -> None:
        self._journal.unlink(missing_ok=True)
