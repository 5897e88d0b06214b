"""Files that are published at a fixed address: membership, Treasury yields, FRED, Ken French and the VIX."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import polars as pl

from outsample.data.download.folder import File
from outsample.data.download.services import Absent, Services, Throttled, Unavailable
from outsample.data.download.snapshots import Snapshot, sha256
from outsample.data.settings import TableOptions
from outsample.data.tables import read_table
from outsample.errors import InputError
from outsample.extras import require

MOST_BYTES = 256 * 2**20
# The Treasury has been seen to take 20 s.
_TIMEOUT_S = 60
_FIRST_TREASURY_YEAR = 1990


@dataclass(frozen=True)
class Reply:
    """A table as published, and as understood."""

    url: str
    digest: str
    text: bytes
    frame: pl.DataFrame


class _Empty(Unavailable):
    pass


@dataclass(frozen=True)
class Web:
    """Fetches through the snapshot, which takes a reply only once it has been read as a table."""

    services: Services
    snapshot: Snapshot

    def members(self) -> tuple[File, pl.DataFrame]:
        reply = self._fetch("members", self.services.members, need=("ticker", "start", "end"))
        spells = reply.frame.select("ticker", "start", "end")
        last_change = spells.select(pl.max_horizontal(pl.max("start"), pl.max("end"))).item()
        summary = f"{len(spells):,} spells of {spells['ticker'].n_unique():,} tickers, last changed on {last_change}"
        return File(reply.text, summary, {reply.url: reply.digest}), spells

    def fred(self, name: str) -> File:
        return _as_published(self._fetch(f"FRED {name}", self.services.fred.format(name=name)))

    def french(self, name: str) -> File:
        return _as_published(self._fetch(f"French {name}", self.services.french.format(name=name), unpack=_only_file))

    def vix(self) -> File:
        return _as_published(self._fetch("VIX", self.services.vix, need=("date", "close")))

    def treasury(self, start: date | None, end: date | None) -> File:
        today = self.snapshot.day
        start, end = max(start or date.min, date(_FIRST_TREASURY_YEAR, 1, 1)), min(end or today, today)
        replies = []
        for year in range(end.year, start.year - 1, -1):
            # In its first days a year has no file yet. Any other empty year would leave a hole.
            may_be_empty = (today - date(year, 1, 1)).days < 7
            try:
                url = self.services.treasury.format(name=year)
                replies.append(self._fetch(f"Treasury {year}", url, may_be_empty=may_be_empty))
            except Absent:
                continue
        # Maturities come and go, so they are matched by name, in the order of the latest year.
        years = [reply.frame for reply in replies] or [pl.DataFrame(schema={"date": pl.Date})]
        curve = pl.concat(years, how="diagonal_relaxed").filter(pl.col("date").is_between(start, end)).sort("date")
        if curve.is_empty():
            raise InputError(f"The Treasury has no yields from {start} to {end}. Its files begin in 1990.")
        return File(curve.write_csv().encode(), dated_rows(curve), {reply.url: reply.digest for reply in replies})

    def _fetch(
        self,
        subject: str,
        url: str,
        *,
        need: tuple[str, ...] = ("date",),
        unpack: Callable[[bytes], bytes] = bytes,
        may_be_empty: bool = False,
    ) -> Reply:
        def understand(body: bytes) -> Reply:
            text = unpack(body)
            return Reply(url, sha256(body), text, _read(text, need))

        def ask() -> Reply:
            try:
                body = _get(url)
            except _Empty:
                if may_be_empty:
                    raise Absent from None
                raise
            reply = understand(body)
            self.snapshot.put(subject, body)
            return reply

        kept = self.snapshot.get(subject)
        return understand(kept) if kept else self.services.patiently(f"{subject} from {urlsplit(url).hostname}", ask)


def dated_rows(frame: pl.DataFrame) -> str:
    return f"{len(frame):,} rows, {frame['date'].min()!s} to {frame['date'].max()!s}"


def _as_published(reply: Reply) -> File:
    return File(reply.text, dated_rows(reply.frame), {reply.url: reply.digest})


def _get(url: str) -> bytes:
    httpx = require("httpx", "Downloading")
    body = bytearray()
    try:
        with httpx.stream("GET", url, timeout=_TIMEOUT_S, follow_redirects=True) as response:
            status, wait = response.status_code, response.headers.get("Retry-After", "")
            if status == 429 or (status == 503 and wait):
                raise Throttled(wait_s=int(wait) if wait.isdecimal() else 0)
            if status in (400, 404):
                raise InputError(f"There is nothing at {url} (HTTP {status}). Check the name's spelling.")
            if status != 200:
                raise Unavailable(f"the server answered HTTP {status}")
            for part in response.iter_bytes():
                body += part
                _refuse_if_huge(len(body))
    except httpx.HTTPError as error:
        raise Unavailable(str(error) or type(error).__name__) from None
    beginning = body[:1024].lstrip(b"\xef\xbb\xbf \t\r\n")
    if not beginning:
        raise _Empty("the reply was empty")
    if beginning.startswith(b"<"):
        raise Unavailable("the reply was a web page instead of data, as for an unknown name or a check for robots")
    return bytes(body)


def _refuse_if_huge(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"The reply is over the limit of {MOST_BYTES // 2**20} MB, so it is not the table asked for.")


def _only_file(body: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            (entry,) = archive.infolist()
            size = entry.file_size
            content = archive.read(entry) if size <= MOST_BYTES else b""
    except (zipfile.BadZipFile, ValueError):
        raise Unavailable("the reply was not a zip of one file") from None
    _refuse_if_huge(size)
    # The encoding varies from file to file, and only the notes around the tables are more than ASCII.
    return content.decode("utf-8-sig", errors="replace").encode()


def _read(text: bytes, need: tuple[str, ...]) -> pl.DataFrame:
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "reply.csv")
        path.write_bytes(text)
        try:
            # Every source here is American, and the first days of a year fit either order of day and month.
            frame = read_table(path, TableOptions(date_order="mdy"), need=need).frame
        except InputError as error:
            raise Unavailable(f"the reply was not the table expected ({str(error).rstrip('.')})") from None
    if frame.is_empty() or frame.width < 2:
        raise Unavailable("the reply held no values")
    return frame
