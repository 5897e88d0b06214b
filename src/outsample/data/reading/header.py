"""The names of a table's columns, from one header row or from a row of fields and a row of tickers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from outsample.data.columns import BAR_ROLES, role_of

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
    subject: str | None = None
    """The role that the file's name gives to a column for each ticker, as `volume.csv` does."""

    @cached_property
    def names(self) -> list[str]:
        """Distinct names; a column without one is called by its position."""
        seen: set[str] = set()
        names = []
        for number, field in enumerate(self.fields, 1):
            name = f"{field} {self.tickers[number - 1]}".strip() if self.tickers else field
            name = name or f"column {number}"
            # polars takes these for patterns of names, unless a space follows.
            name += " " * (name == "*" or (name.startswith("^") and name.endswith("$")))
            while name in seen:
                name = f"{name} (column {number})"
            seen.add(name)
            names.append(name)
        return names


def filled(row: Row) -> int:
    return len(row) - row.count("")


def read_header(main: Row, others: Sequence[Row], separator: str, key: int) -> tuple[Header, str | None]:
    """Names from the main row, completed by a row of tickers and a row that names only the dates in column `key`."""
    others = [[*row, *[""] * len(main)][: len(main)] for row in others]
    key = min(key, len(main) - 1)
    for position, row in enumerate(others):
        # Fields in merged cells leave the row of tickers the fuller one.
        above = [role_of(cell, surely=True) for cell in row[key + 1 :] if cell]
        repeats = filled(main) > len(set(main) - {""})
        if repeats and 1 < len(above) < filled(main) - 1 and set(above) <= set(BAR_ROLES):
            main, others[position] = row, main
            break
    fields = list(main)
    for row in others:
        if role_of(row[key]) == "date" and role_of(fields[key]) != "date":
            fields[key] = row[key]
    values = fields[:key] + fields[key + 1 :]
    bars = [role for role in (role_of(each, surely=True) for each in values) if role in BAR_ROLES]
    if not bars or any(role_of(each, surely=True) == "ticker" for each in values):
        return Header(tuple(fields), separator=separator), None
    for row in others:
        labelled = role_of(row[key], surely=True) == "ticker" and filled(row) > filled(values)
        repeated = len(bars) > len(set(bars)) and 2 * len(bars) >= filled(values)
        merged = filled(values) == len(bars) < filled(row) - 1 and "" in values
        tickers = list(row)
        if role_of(row[key]) in ("ticker", "date"):
            tickers[key] = ""
        if labelled or ((repeated or merged) and len(set(tickers) - {""}) > 1):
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
