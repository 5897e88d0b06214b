"""Which files a source names, and their bytes, within the limits on size."""

import bz2
import glob
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Any

from outsample.errors import InputError

MAX_UNPACKED_BYTES = 16 * 2**30
MAX_PACKING_RATIO = 200
"""Real prices pack about 5 to 1. The ratio applies above `_ALWAYS_UNPACKED_BYTES`."""
MAX_FILES = 200_000

_ALWAYS_UNPACKED_BYTES = 64 * 2**20
_PACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_KINDS = (".csv", ".tsv", ".txt", ".tab", ".dat", ".prn", ".parquet", ".pq", ".feather", ".arrow", *WORKBOOKS)
PAPERWORK = re.compile(r"(readme|licen[cs]e|notes?)\b", re.IGNORECASE)


@dataclass(frozen=True)
class File:
    """A file on disk, or one inside a zip."""

    path: Path
    name: str
    """For messages: as the user gave it."""
    member: tuple[zipfile.ZipFile, zipfile.ZipInfo] | None = None

    @property
    def inner_path(self) -> PurePath:
        return PurePath(self.member[1].filename) if self.member else self.path

    @property
    def packed(self) -> bool:
        return bool(self.member) or self.path.suffix.lower() in _PACKERS

    def blocks(self, first_bytes: int, later_bytes: int) -> Iterator[bytes]:
        """The unpacked contents, piece by piece."""
        with explained(self.name), ExitStack() as stack:
            packed_bytes = self.member[1].compress_size if self.member else self.path.stat().st_size
            stream: IO[bytes] = stack.enter_context(
                self.member[0].open(self.member[1]) if self.member else self.path.open("rb")
            )
            if unpack := _PACKERS.get(self.inner_path.suffix.lower()):
                # One quick pass to measure, since these formats do not state their size reliably.
                with unpack(stream) as trial:
                    size = 0
                    while piece := trial.read(2**22):
                        check_unpacked(self.name, size := size + len(piece), packed_bytes)
                stream.seek(0)
                stream = stack.enter_context(unpack(stream))
            yield stream.read(first_bytes)
            while piece := stream.read(later_bytes):
                yield piece


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn a failure to open or unpack into a message."""
    try:
        yield
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{name} cannot be read: {cause}. Check the file, or download it again.") from None


def check_unpacked(name: str, size: int, packed_size: int) -> None:
    if size > min(MAX_UNPACKED_BYTES, max(_ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * packed_size)):
        raise InputError(
            f"{name} unpacks from {packed_size:,} to at least {size:,} bytes, past the limit of "
            f"{MAX_UNPACKED_BYTES // 2**30} GB or {MAX_PACKING_RATIO} times its size. If it is sound, unpack it."
        )


def check_archive(name: str, archive: zipfile.ZipFile) -> None:
    entries = archive.infolist()
    check_unpacked(name, sum(each.file_size for each in entries), sum(each.compress_size for each in entries))


def list_files(source: str, stack: ExitStack) -> list[File]:
    """The data files of a path, folder, glob or zip, in order of name. Zips stay open on `stack`."""
    path = Path(source).expanduser()
    with explained(source):
        if path.is_dir():
            paths = [each for each in path.rglob("*") if _holds_data(each.relative_to(path), ".zip")]
        elif path.exists():
            paths = [path]
        else:
            paths = [Path(each) for each in glob.glob(str(path), recursive=True)]  # noqa: PTH207
            if not paths:
                raise InputError(f"{source}: there is no such file or folder. Check the path.")
        files = [file for each in sorted(paths) if not each.is_dir() for file in _unzipped(each, stack)]
    if not files:
        raise InputError(f"{source} holds no data files. They end in {', '.join(_KINDS)}, or those and .gz.")
    if len(files) > MAX_FILES:
        raise InputError(f"{source} holds {len(files):,} files, past the limit of {MAX_FILES:,}. Give fewer.")
    return files


def _unzipped(path: Path, stack: ExitStack) -> list[File]:
    if path.suffix.lower() != ".zip":
        return [File(path, str(path))]
    archive = stack.enter_context(zipfile.ZipFile(path))
    check_archive(str(path), archive)
    entries = [each for each in archive.infolist() if not each.is_dir() and _holds_data(PurePath(each.filename))]
    entries.sort(key=lambda each: each.filename)
    return [File(path, f"{path}/{each.filename}", (archive, each)) for each in entries]


def _holds_data(path: PurePath, *more_kinds: str) -> bool:
    hidden = any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts)
    return not hidden and _unpacked(path).suffix.lower() in _KINDS + more_kinds and not PAPERWORK.match(path.name)


def _unpacked(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in _PACKERS else path


def file_labels(files: Sequence[File]) -> list[str]:
    """What each file's name says it holds: AAPL for `table_aapl.csv` beside `table_msft.csv`, or `AAPL_2020.csv`."""
    words = [_words(file.inner_path) for file in files]
    if len({tuple(each) for each in words}) == 1:
        folders = [file.inner_path.parent.name for file in files]
        capitals = [word for word in words[0] if word.isupper()]
        if len(set(folders)) > 1 and not capitals and not all(_DATE_WORD.fullmatch(each) for each in folders):
            return [folder.upper() for folder in folders]
        return [(capitals[0] if len(capitals) == 1 else "_".join(words[0])).upper()] * len(files)
    for end in (0, -1):
        # A share class stays with its company: BRK_A and BRK_B.
        while all(len(each) > 1 and each[end] == words[0][end] for each in words) and not (
            end == 0 and words[0][0].isupper() and all(len(each[1]) == 1 for each in words)
        ):
            words = [each[1:] if end == 0 else each[:-1] for each in words]
    return ["_".join(each).upper() for each in words]


_DATE_WORD = re.compile(r"(19|20)\d\d(-?\d\d){0,2}")


def _words(path: PurePath) -> list[str]:
    if partition := re.search(r"(?:ticker|symbol)=([^/\\]+)[/\\]", str(path), re.IGNORECASE):
        return [partition[1]]
    path = _unpacked(path)
    stem = path.stem if path.suffix.lower() in _KINDS else path.name
    stem = re.sub(r"( \(\d+\)|\.us|-(19|20)\d\d(-\d\d){1,2})$", "", stem, flags=re.IGNORECASE)
    first, *later = re.split(r"[_\s]+", stem.strip("_ ")) or [stem]
    return [first, *(word for word in later if not _DATE_WORD.fullmatch(word))]
