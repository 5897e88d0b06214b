"""Where the table is in a text file: its separator, title, header rows, first row and end."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from outsample.data.columns import BAR_ROLES, DATE_ROLES, name_key, role_of
from outsample.data.dates import looks_like_date
from outsample.errors import InputError

MAX_COLUMNS = 100_000
_SAMPLE_ROWS = 150
_SAMPLE_COLUMNS = 40
_NUMBER = re.compile(r"[^\w]{0,3}\d[\d\s.,']*(?:[eE][+-]?\d+)?\s?[^\w]{0,2}[KMB]?")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|mean|count)\b", re.IGNORECASE)
_BLANK_LINES = re.compile(rb"\n(?:[ \t\r,;|\"]*\n)+")
Row = list[str]


@dataclass(frozen=True)
class Header:
    """The names of a table's columns."""

    fields: tuple[str, ...]
    """As written, so possibly empty or repeated."""
    tickers: tuple[str, ...] = ()
    """Each column's ticker, where a second header row gives several."""
    separator: str | None = None
    written: bool = True

    @cached_property
    def names(self) -> list[str]:
        """Distinct names; a column without one is called by its position."""
        seen: set[str] = set()
        names = []
        for number, field in enumerate(self.fields, 1):
            name = f"{field} {self.tickers[number - 1]}".strip() if self.tickers else field
            name = name or f"column {number}"
            while name in seen:
                name = f"{name} (column {number})"
            seen.add(name)
            names.append(name)
        return names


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
        remark = len(cells) == 1 or (
            self.date_column is not None and (len(cells) < len(self.header.fields) or not row[0])
        )
        return (remark and not any(values)) or bool(re.match(r"[^\W\d][^:]*:", cells[0]) and not self.is_data(row))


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


def _filled(row: Row) -> int:
    return len(row) - row.count("")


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
    kinds = Counter(_kind(cell) for cell in cells if cell and name_key(cell) not in ("na", "nan", "null", ""))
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
    is_data = [_is_data(row, date_column, value_columns) for _, row in rows[:100]]

    def is_metadata(position: int) -> bool:
        above = [row for _, row in rows[:position]]
        return any(
            not is_data[later] and _filled(row) > _filled(rows[position][1]) and row not in above and _is_header(row)
            for later, (_, row) in enumerate(rows[: len(is_data)][: position + 12])
            if later > position
        ) and not any(_is_header(row) and _filled(row) > max(2, _filled(rows[position][1])) for row in above)

    start = next((position for position, yes in enumerate(is_data) if yes and not is_metadata(position)), None)
    if start is None:
        start = 1 + max(range(min(len(rows), 10)), key=lambda position: (_filled(rows[position][1]), -position))
    width = max((len(row) for _, row in rows[start : start + 3]), default=0)
    usual = max((_filled(row) for _, row in rows[start : start + 3]), default=0)
    # The nearest rows that could name the columns; of those, the one with the most known and distinct names.
    near = [position for position in range(start) if 2 * _filled(rows[position][1]) >= min(usual, 4)][-8:]
    near = [position for position in near if width < 2 or len(rows[position][1]) > 1]
    if not near:
        header = Header(("",) * width, separator=separator, written=False)
        return Layout(header, rows[start][0], _titles(rows[:start]), None, date_column, value_columns)
    main = max(near, key=lambda position: _header_score(rows[position][1], usual))
    # Rows between the header and the first good row are data with a fault, unless they name or qualify the columns.
    for position in range(main + 1, start):
        row = rows[position][1]
        if not value_columns or (_is_data(row, None, value_columns) and not _names_a_key(row)):
            start = position
            break
    others = [row for _, row in rows[main + 1 : start] + rows[max(main - 2, 0) : main][::-1]]
    header, ticker = _header(rows[main][1], others, separator, date_column)
    titles = _titles([*rows[:main], (rows[main][0], [])])[:-1]
    above = rows[start][0] if start < len(rows) else len(lines)
    return Layout(header, above, titles, ticker or _title_ticker(rows[:main]), date_column, value_columns)


def _value_columns(rows: Sequence[Row]) -> tuple[int | None, tuple[int, ...]]:
    """The first column that holds a date in nearly every row, and all that hold dates or numbers."""
    body = [row for row in rows if _filled(row) > 1] or rows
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


def _header_score(row: Row, usual: int) -> tuple[bool, int, int]:
    known = {role_of(cell, surely=True) for cell in row[:_SAMPLE_COLUMNS]} - {None}
    fields = any(role_of(cell, surely=True) in BAR_ROLES for cell in row[1:_SAMPLE_COLUMNS])
    return _filled(row) + 1 >= usual, 2 * len(known) + fields * 2 + ("date" in known), len(set(row) - {""})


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


def _header(main: Row, others: Sequence[Row], separator: str, date_column: int | None) -> tuple[Header, str | None]:
    """Names from the main row, completed by a row of tickers and a row that names only the dates."""
    fields = list(main)
    key = date_column or 0
    for row in others:
        if key < min(len(row), len(fields)) and role_of(row[key]) == "date" and role_of(fields[key]) != "date":
            fields[key] = row[key]
    bars = [role for role in map(role_of, fields[1:]) if role in BAR_ROLES]
    for row in others:
        labelled = role_of(row[0], surely=True) == "ticker" and _filled(row) + 1 >= _filled(fields) > 1 and bool(bars)
        repeated = len(bars) > len(set(bars)) and 2 * len(bars) >= _filled(fields) - 1
        merged = bool(bars) and _filled(fields[1:]) == len(bars) < _filled(row[1:]) and "" in fields[1:]
        if not any(role_of(cell, surely=True) == "ticker" for cell in fields[1:]) and (labelled or repeated or merged):
            tickers = [*row, *[""] * len(fields)][: len(fields)]
            if role_of(tickers[0]) in ("ticker", "date"):
                tickers[0] = ""
            if len(set(tickers) - {""}) > 1 or labelled:
                fields[key] = fields[key] if role_of(fields[key]) == "date" else "date"
                return two_level_header(_spread(fields) if merged else fields, _spread(tickers), separator)
    return Header(tuple(fields), separator=separator), None


def _spread(cells: Sequence[str]) -> Row:
    """A merged cell names every column under it."""
    spread: Row = []
    for cell in cells:
        spread.append(cell or (spread[-1] if spread else ""))
    return spread


def two_level_header(fields: Row, tickers: Row, separator: str | None = None) -> tuple[Header, str | None]:
    """The header of columns named by field and ticker, and the ticker if there is only one."""
    distinct = set(tickers) - {""}
    if len(distinct) <= 1:
        return Header(tuple(fields), separator=separator), next(iter(distinct), None)
    return Header(tuple(fields), tuple(tickers), separator), None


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
