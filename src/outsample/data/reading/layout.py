"""Where the table is in a text file: its separator, title, header rows, first row and end."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from outsample.data.columns import BAR_ROLES, DATE_ROLES, name_key, role_of
from outsample.data.dates import looks_like_date
from outsample.data.reading.header import Header, Row, filled, read_header
from outsample.data.reading.numerals import MISSING
from outsample.errors import InputError

MAX_COLUMNS = 100_000
_SAMPLE_ROWS = 150
_SAMPLE_COLUMNS = 40
_NUMBER = re.compile(r"[^\w]{0,3}\d[\d\s.,']*(?:[eE][+-]?\d+)?\s?[^\w]{0,2}[KMB]?")
_NO_VALUE = re.compile(MISSING)
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|mean|count)\b", re.IGNORECASE)
_BLANK_LINES = re.compile(rb"\n(?:[ \t\r,;|\"]*\n)+")


@dataclass(frozen=True)
class Layout:
    header: Header
    lines_above: int
    """Lines before the first row of data."""
    titles: tuple[str, ...]
    """The lines above the header, empty ones included."""
    ticker: str | None
    """The one ticker that the header or the title gives for the whole table."""
    date_column: int | None
    value_columns: tuple[int, ...]
    passed_over: tuple[str, ...] = ()
    """Lines of words between the header and the data, which were taken for units or descriptions."""

    @property
    def title(self) -> str:
        """The lines that stand right above the header."""
        return " ".join("\n".join(self.titles).rpartition("\n\n")[2].split())

    def is_data(self, row: Row) -> bool:
        return _is_data(row, self.date_column, self.value_columns)

    def is_footer(self, row: Row) -> bool:
        """Whether a last row is a total or a remark. A row with a mistyped date is not one: it must be refused."""
        cells = [cell for cell in row if cell]
        if not cells or cells[0].startswith("```"):
            return True
        if not self.value_columns or (self.date_column is not None and self.is_data(row)):
            return False
        if _TOTAL.match(cells[0]):
            return self.date_column is not None or name_key(cells[0]).endswith(("total", "totals"))
        values = [row[column] for column in self.value_columns if column < len(row) and _kind(row[column]) != "text"]
        # One bare word may be a ticker whose other cells are empty.
        prose = " " in cells[0] or len(cells[0]) > 12 or len(row) == 1
        remark = prose and (len(cells) == 1 or (self.date_column is not None and len(cells) < len(self.header.fields)))
        labelled = bool(re.match(r"[^\W\d][^:]*:( |$)", cells[0]))
        return len(self.header.fields) > 1 and ((remark and not any(values)) or (labelled and not self.is_data(row)))


def _kind(cell: str) -> str:
    if not cell:
        return "empty"
    return "date" if looks_like_date(cell) else "number" if _NUMBER.fullmatch(cell) else "text"


def split_rows(lines: Sequence[str], separator: str) -> Iterator[tuple[int, Row]]:
    """Each row with the number of lines above it."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    above = 0
    try:
        for row in reader:
            yield above, [cell.strip() for cell in row]
            above = reader.line_num
    except csv.Error:
        return


def find_separator(lines: Sequence[str]) -> str:
    """The one that cuts the most lines into the same number of cells; a space if only runs of spaces do."""
    if declared := re.match(r'"?sep=(.)', lines[0], re.IGNORECASE):
        return declared[1]
    sample = [line for line in lines if line.strip()][:_SAMPLE_ROWS]

    def support(separator: str) -> int:
        if not any(separator in line for line in sample):
            return 0
        widths = Counter(len(row) for _, row in split_rows(sample, separator) if len(row) > 1)
        return max(widths.values(), default=0)

    supports = {separator: support(separator) for separator in "\t;|,"}
    best = max(supports, key=supports.__getitem__)
    spaced = sum(bool(re.fullmatch(r"\s*(\S+ +)?\d{4}[-/.\d]{2,6}( +\S+)* +[-\d.]+\s*", line)) for line in sample)
    return " " if spaced > max(supports[best], len(sample) // 3) else best if supports[best] else ","


def _is_data(row: Row, date_column: int | None, value_columns: Sequence[int]) -> bool:
    if date_column is not None:
        return date_column < len(row) and looks_like_date(row[date_column])
    cells = [row[column] for column in value_columns if column < len(row)]
    kinds = Counter(_kind(cell) for cell in cells if not _NO_VALUE.match(cell))
    return 2 * kinds["text"] < kinds.total() + 1 and kinds["text"] < kinds.total() and not _names_a_key(row)


def _names_a_key(row: Row) -> bool:
    return any(role_of(cell, surely=True) in ("ticker", *DATE_ROLES) for cell in row[:3])


def find_layout(lines: Sequence[str], separator: str, name: str) -> Layout:
    """Judge from a file's first lines: the table starts at the first row whose cells are like those below."""
    rows = list(islice(((above, row) for above, row in split_rows(lines, separator) if any(row)), _SAMPLE_ROWS))
    if not rows:
        raise InputError(f"{name} holds no table. Export or download it again.")
    if max(len(row) for _, row in rows) > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns, which is the limit. Save it as a long table.")
    date_column, value_columns = _value_columns([row for _, row in rows])
    cells = [row for _, row in rows]
    start = _first_sound_row(cells, date_column, value_columns)
    width = max(map(len, cells[start : start + 3]), default=0)
    usual = max(map(filled, cells[start : start + 3]), default=0)
    # Above it may lie data with a gap or a fault, which must be neither skipped nor taken for the header.
    flawed = [bool(value_columns) and _is_flawed_data(row, date_column, value_columns) for row in cells[:start]]
    body = [row for row in cells[start:] if _is_data(row, date_column, value_columns)]
    full = next((n for n, row in enumerate(cells[:start]) if not flawed[n] and filled(row) + 1 >= max(usual, 3)), start)
    flawed = [each or (n > full and _shares_a_category(cells[n], body, value_columns)) for n, each in enumerate(flawed)]
    named = [
        position
        for position, row in enumerate(cells[:start])
        if not flawed[position] and 2 * filled(row) >= min(usual, 4) and (width < 2 or len(row) > 1)
    ]
    # An empty line parts a title from the header.
    block = max((each for each in named if each and rows[each][0] > rows[each - 1][0] + 1), default=0)
    named = [each for each in named if each >= block or _names_a_key(cells[each])]
    main = max(named[-8:], key=lambda position: _header_score(cells[position], usual), default=-1)
    below = [
        each
        for each in range(main + 1, start)
        if flawed[each]
        or _is_data(cells[each], None, value_columns)
        or (main >= 0 and date_column is None and not _describes_columns(cells[each], value_columns))
    ]
    start = next((each for each in below if main >= 0 or filled(cells[each]) > 2), start)
    start = start if value_columns else main + 1
    above = rows[start][0] if start < len(rows) else len(lines)
    if main < 0:
        header = Header(("",) * width, separator=separator, written=False)
        return Layout(header, above, _titles(rows[:start]), None, date_column, value_columns)
    others = cells[main + 1 : start] + cells[max(main - 2, 0) : main][::-1]
    header, ticker = read_header(cells[main], others, separator, date_column or 0)
    titles = _titles([*rows[:main], (rows[main][0], [])])[:-1]
    unused = [] if header.tickers else [row for row in cells[main + 1 : start] if not _names_a_key(row)]
    passed_over = tuple(separator.join(row) for row in unused)
    return Layout(header, above, titles, ticker or _title_ticker(rows[:main]), date_column, value_columns, passed_over)


def _shares_a_category(row: Row, body: Sequence[Row], value_columns: Sequence[int]) -> bool:
    """Whether one of its words comes again in the same column of the data, as no unit or description does."""
    words = [n for n, cell in enumerate(row[:_SAMPLE_COLUMNS]) if n not in value_columns and not _NO_VALUE.match(cell)]
    return any(other[n : n + 1] == [row[n]] for n in words for other in body) and not _names_a_key(row)


def _describes_columns(row: Row, value_columns: Sequence[int]) -> bool:
    """Whether a row of words under the header gives units or the like. One word over numbers may just be a code."""
    over_numbers = sum(not _NO_VALUE.match(row[column]) for column in value_columns if column < len(row))
    return over_numbers >= min(2, filled(row)) or _names_a_key(row)


def _first_sound_row(rows: Sequence[Row], date_column: int | None, value_columns: Sequence[int]) -> int:
    def is_data(position: int) -> bool:
        row = rows[position]
        # pandas heads the columns of an unnamed frame with 0, 1, 2.
        numbered = position == 0 and len(row) > 2 and row[1:] == [str(n + (row[0] == "0")) for n in range(len(row) - 1)]
        return not numbered and _is_data(row, date_column, value_columns)

    def is_metadata(position: int) -> bool:
        """A line such as `Exported,2024-01-05` has a fuller header below it and none above."""
        size, above = filled(rows[position]), rows[:position]
        below = range(position + 1, min(position + 12, len(rows)))
        return any(
            filled(rows[n]) > size and not is_data(n) and rows[n] not in above and _is_header(rows[n]) for n in below
        ) and not any(_is_header(row) and filled(row) > max(2, size) for row in above)

    for position in range(len(rows)):
        if is_data(position) and not is_metadata(position):
            return position
    # All text: the header is the first of the fullest rows.
    return 1 + max(range(min(len(rows), 10)), key=lambda position: (filled(rows[position]), -position))


def _is_flawed_data(row: Row, date_column: int | None, value_columns: Sequence[int]) -> bool:
    values = [row[column] for column in value_columns if column < len(row) and not _NO_VALUE.match(row[column])]
    if not values:
        return not _names_a_key(row) and len(row) > 1 and not all(map(_NO_VALUE.match, row))
    # A header can be numbers too, but then it names the dates or leaves their cell empty.
    key = row[date_column] if date_column is not None and date_column < len(row) else ""
    labelled = not key or role_of(key) is not None or not (set(key) & set("0123456789"))
    measured = any(_kind(cell) == "date" or (_kind(cell) == "number" and not cell.isdecimal()) for cell in values)
    return _is_data(row, None, value_columns) and (measured or not labelled) and role_of(key) is None


def _value_columns(rows: Sequence[Row]) -> tuple[int | None, tuple[int, ...]]:
    """The first column that holds a date in nearly every row, and all that hold dates or numbers."""
    body = [row for row in rows if filled(row) > 1] or rows
    body = body[-30:] if len(body) > 60 else body[len(body) // 3 :]
    date_column, values = None, []
    for column in range(min(max(map(len, body)), _SAMPLE_COLUMNS)):
        kinds = Counter(_kind(row[column]) for row in body if column < len(row))
        if kinds["date"] + kinds["number"] >= max(1, kinds["text"] / 2):
            values.append(column)
            dated = kinds["date"] > 4 * (kinds["number"] + kinds["empty"] - 1) and kinds["date"] > kinds["number"]
            date_column = column if date_column is None and dated else date_column
    return date_column, tuple(values)


def _is_header(row: Row) -> bool:
    return _names_a_key(row) or all(_kind(cell) in ("text", "empty") for cell in row[:_SAMPLE_COLUMNS])


def _header_score(row: Row, usual: int) -> tuple[bool, int, bool, int]:
    known = {role_of(cell, surely=True) for cell in row[:_SAMPLE_COLUMNS]} - {None}
    fields = any(role_of(cell, surely=True) in BAR_ROLES for cell in row[1:_SAMPLE_COLUMNS])
    words = _is_header(row) and all(cell.count(" ") < 6 for cell in row)
    return filled(row) + 1 >= usual, 2 * len(known) + fields * 2 + ("date" in known), words, len(set(row) - {""})


def _titles(rows: Sequence[tuple[int, Row]]) -> tuple[str, ...]:
    text = {above: " ".join(row).strip() for above, row in rows}
    return tuple(text.get(line, "") for line in range(max(text, default=-1) + 1))


def _title_ticker(rows: Sequence[tuple[int, Row]]) -> str | None:
    for _, row in rows:
        if named := re.fullmatch(
            r"(?i)(?:ticker|symbol|security|ric)\s*[:=\t]\s*([^\t]+)", "\t".join(filter(None, row))
        ):
            return named[1]
    return None


def next_table(body: bytes, layout: Layout) -> int | None:
    """Where a further table starts: after an empty line, with a header of its own."""
    separator = layout.header.separator or ","
    for blank in _BLANK_LINES.finditer(body) if layout.value_columns else ():
        first_line = body[blank.end() : blank.end() + 2000].partition(b"\n")[0].decode(errors="replace")
        if any(layout.is_data(row) for _, row in split_rows([first_line], separator)):
            continue
        lines = body[blank.end() : blank.end() + 2**17].decode(errors="replace").split("\n")[:30]
        rows = [row for _, row in split_rows(lines, separator) if any(row)]
        start = next((n for n, row in enumerate(rows) if _is_data(row, None, layout.value_columns)), 0)
        # The same header again with no title is one table, pasted together from several files.
        repeat = start == 1 and tuple(rows[0]) == layout.header.fields
        if start and not repeat and len(rows[start - 1]) > 1 and _is_header(rows[start - 1]):
            return blank.end()
    return None
