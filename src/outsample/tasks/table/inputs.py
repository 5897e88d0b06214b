"""The columns that models read, and the same columns of any other table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.data.columns import find_name, named_roles
from outsample.data.settings import TableOptions as FileOptions
from outsample.data.sources import open_source
from outsample.data.tables import Table, read_table
from outsample.display import listed
from outsample.errors import InputError
from outsample.models.binning import Floats32
from outsample.models.encoding import Levels
from outsample.tasks.table import roles
from outsample.tasks.table.categories import categorise, codes_among
from outsample.tasks.table.options import NONE, TableOptions

HOLDS_DATES = "it holds dates"
_BLOCK_ROWS = 4096
_LARGEST = 1e30
"""Beyond this, a value is a division by zero or a program's code for a gap."""


def read_cells(source: Any, options: FileOptions, texts: tuple[str, ...], worded: Mapping[str, str]) -> Table:
    """The table, with identifiers and the columns in `texts` kept as they were written: 007 is not 7.

    `worded` is as in `read_table`, by the user's names for the columns.
    """
    with open_source(source, options) as reading:
        names = next((batch.header.names for batch in reading), [])
    found = [names[position] for name in texts if (position := find_name(name, names)) is not None]
    kept = [f"text={name}" for name in (*filter(roles.named_as_code, names), *found)]
    words = {names[at]: pattern for name, pattern in worded.items() if (at := find_name(name, names)) is not None}
    options = options.model_copy(update={"columns": (*options.columns, *kept)})
    return read_table(source, options, worded=words, whole_rows=True)


def plain_columns(frame: pl.DataFrame) -> pl.DataFrame:
    """Those that hold numbers, text or dates."""
    return pl.DataFrame([each for each in frame if _is_plain(each) and each.dtype != pl.Duration])


def _is_plain(column: pl.Series) -> bool:
    return not column.dtype.is_nested() and column.dtype not in (pl.Object, pl.Binary, pl.Time)


@dataclass(frozen=True, eq=False)
class Inputs:
    """The names of the columns that models read, and the categories of those that have them."""

    names: tuple[str, ...]
    levels: Levels

    def numbers(self, frame: pl.DataFrame) -> Floats32:
        """Rows by columns, with categories as their positions in `levels` and NaN for a gap."""
        columns = [
            _amounts(frame[name]) if levels is None else codes_among(frame[name], levels)
            for name, levels in zip(self.names, self.levels, strict=True)
        ]
        table = np.empty((len(frame), len(columns)), np.float32)
        # In blocks that stay in cache: whole columns would sweep the table once each.
        for first in range(0, len(frame), _BLOCK_ROWS):
            rows = slice(first, first + _BLOCK_ROWS)
            np.stack([each[rows] for each in columns], axis=1, out=table[rows])
        return table


def _amounts(column: pl.Series) -> Floats32:
    values = column.cast(pl.Float32).to_numpy()
    absurd = np.abs(values) > _LARGEST
    return np.where(absurd, np.nan, values) if absurd.any() else values


@dataclass
class Layout:
    """The part that each column plays."""

    date: str | None = None
    group: str | None = None
    identifiers: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """Why, by column."""
    levels: dict[str, tuple[str, ...] | None] = field(default_factory=dict)

    @property
    def inputs(self) -> Inputs:
        return Inputs(tuple(self.levels), tuple(self.levels.values()))


def lay_out(table: Table, options: TableOptions, target: str | None, labels: NDArray[np.float64] | None) -> Layout:
    """What the options say of a column stands; the rest is found from its name and values."""
    excluded, coded, trusted = (
        {*map(table.column, each)} for each in (options.exclude, options.categories, options.trusted_columns)
    )
    date = options.date or dict(named_roles(options.columns)).get("date")
    layout = Layout(_named(table, date), _named(table, options.group))
    if target and target in (layout.date, layout.group):
        raise InputError(f"{target!r} is the target, so it cannot also be the --date or the --group.")
    others = [each for each in table.frame if each.name not in (target, layout.date, layout.group)]
    dates = [each for each in others if each.name not in trusted | coded and roles.is_calendar(each)]
    if date is None:
        layout.date = roles.evident_date(dates or [*filter(roles.is_clock, others)])
    borrowers: dict[str, int] = {}
    for position, column in enumerate(others):
        name, why = column.name, None
        if name == layout.date:
            continue
        if name in excluded:
            why = "--exclude names it"
            # A borrower that no model reads is still on both sides of a split that ignores it.
            if _is_plain(column) and roles.named_as_code(name):
                levels, codes = categorise(column)
                if roles.names_a_borrower(name, len(levels)) and len(levels) < np.sum(codes >= 0):
                    borrowers[name] = len(levels)
        elif any(name == each.name for each in dates):
            why = HOLDS_DATES
        elif not _is_plain(column) or not column.count():
            why = "it holds no plain values"
        elif name not in coded and not roles.named_as_code(name) and _is_amount(column):
            layout.levels[name] = None
            if name not in trusted and column.dtype.is_numeric() and roles.numbers_rows(column, first=not position):
                layout.identifiers.append(name)
        else:
            levels, codes = categorise(column)
            filled, chosen = int(np.sum(codes >= 0)), name in trusted | coded
            named = roles.names_a_borrower(name, len(levels))
            if not chosen and (named or (labels is not None and roles.acts_as_borrower(codes, labels))):
                layout.identifiers.append(name)
                borrowers |= {name: len(levels)} if len(levels) < filled else {}
            elif not chosen and roles.labels_rows(name, len(levels), filled):
                layout.identifiers.append(name)
            else:
                layout.levels[name] = tuple(levels)
        if name in layout.identifiers:
            why = "it is an identifier or free text"
        elif name in layout.levels and column.head(100).n_unique() == 1 and column.n_unique() == 1:
            why = "it never changes"
        if why:
            layout.left_out[name] = why
            layout.levels.pop(name, None)
    if options.group is None:
        # Of a loan and its borrower, the coarser holds the other.
        layout.group = min(borrowers, key=borrowers.__getitem__, default=None)
    if not layout.levels:
        reasons = listed([f"{name} ({why})" for name, why in layout.left_out.items()] or ["it has no other column"])
        raise InputError(f"{table.name} has no column to learn from: {reasons}. --trusted-columns keeps an identifier.")
    return layout


def _named(table: Table, name: str | None) -> str | None:
    return table.column(name) if name and name.lower() != NONE else None


def _is_amount(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Duration
