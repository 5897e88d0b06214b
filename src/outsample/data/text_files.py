"""Files that are not tables: filings, one to a file, and Financial PhraseBank's lines of sentence@label."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

from outsample.data.reading.files import MAX_FILES, PAPERWORK, explained
from outsample.errors import InputError

MAX_FILE_BYTES = 100 * 2**20

_PAGES = (".htm", ".html")
_KINDS = (".txt", ".md", *_PAGES)
_LABELLED = re.compile(r"(.*)@\s*([\w+-][\w +-]{0,29})")
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)([01]\d)\2([0-3]\d)(?!\d)")
_TICKER = re.compile(r"(?!(?:FY|SEC|FORM|MDA)\b)[A-Z]{1,5}(?:[.-][A-Z])?")
_BLOCKS = {"p", "div", "tr", "li", "table", "title", *(f"h{level}" for level in range(1, 7))}
_UNSEEN = {"script", "style", "ix:header"}


class Row(NamedTuple):
    text: str
    label: str | None
    date: date | None
    ticker: str | None
    place: str
    folder: str


def list_documents(paths: Sequence[Path]) -> list[tuple[Path, Path]]:
    """Each file with its path inside the folder that was given. Empty unless every one of `paths` is or holds some."""
    found = []
    for path in paths:
        inside = [(each, each.relative_to(path)) for each in sorted(path.rglob("*")) if each.is_file()]
        wanted = [(file, inner) for file, inner in inside if not re.search(r"(^|/)\.", inner.as_posix())]
        wanted = [(file, inner) for file, inner in wanted if not PAPERWORK.match(file.name)]
        own = [each for each in (wanted if path.is_dir() else [(path, Path(path.name))]) if _is_document(each[0])]
        if not own:
            return []
        found += own
    if len(found) > MAX_FILES:
        raise InputError(f"{paths[0]} holds {len(found):,} files, past the limit of {MAX_FILES:,}. Give fewer.")
    return found


def _is_document(path: Path) -> bool:
    return path.suffix.lower() in _KINDS and path.is_file()


def contents(path: Path, encoding: str) -> str:
    """Bytes that are not of the encoding become U+FFFD: a stray accent is no reason to refuse a filing."""
    with explained(str(path)):
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(f"{path} has {size:,} bytes, past the limit of {MAX_FILE_BYTES:,} for a text. Split it.")
        try:
            text = path.read_text(encoding, errors="replace").removeprefix("\ufeff")
        except LookupError:
            raise InputError(f"Option --encoding: {encoding!r} is no text encoding. Try cp1252 or utf-16.") from None
    if "\0" in text:
        raise InputError(f"{path} is not {encoding} text. Save it in UTF-8, or give --encoding utf-16 if it is that.")
    return text


def rows_of(text: str, inner: Path) -> Iterator[Row]:
    """A row for each line of sentence@label, or else one for the whole file, with the date and ticker of its name."""
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    matches = [_LABELLED.fullmatch(line) for _, line in lines]
    if inner.suffix.lower() not in _PAGES and 2 * sum(map(bool, matches)) > len(lines):
        for (number, line), match in zip(lines, matches, strict=True):
            if match is None:
                raise InputError(
                    f"{inner}, line {number}: {line[-60:]!r} does not end in @label. Add it, or delete it."
                )
            yield Row(match[1], match[2], None, None, f"{inner}, line {number}", "")
        return
    words = [*re.split(r"[_ ]|-(?=\d)|(?<=\d)-(?![KQF]\b)", inner.stem), *reversed(inner.parent.parts)]
    ticker = next((word for word in words if _TICKER.fullmatch(word)), None)
    body = _visible(text) if inner.suffix.lower() in _PAGES else text
    yield Row(body, None, _date_in(inner), ticker, inner.as_posix(), inner.parent.name)


def _date_in(inner: Path) -> date | None:
    """The latest, since a name may hold both the end of a period and the day of filing."""
    try:
        found = (date(int(year), int(month), int(day)) for year, _, month, day in _DATE.findall(inner.as_posix()))
        return max(found, default=None)
    except ValueError:
        return None


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden |= tag in _UNSEEN
        self.pieces.append("\n\n" if tag in _BLOCKS else " " * (tag in ("td", "th", "br")))

    def handle_endtag(self, tag: str) -> None:
        self._hidden &= tag not in _UNSEEN
        self.pieces.append("\n\n" * (tag in _BLOCKS))

    def handle_data(self, data: str) -> None:
        self.pieces.append("" if self._hidden else data.replace("\n", " "))


def _visible(html: str) -> str:
    page = _Page()
    page.feed(html)
    page.close()
    return "".join(page.pieces)
