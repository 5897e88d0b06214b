"""Putting the rows of a user's table on a panel's grid, never before their date."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.data.dates import factorise
from outsample.data.findings import Finding
from outsample.data.panel import Dates, Grid, Panel
from outsample.data.tables import Table
from outsample.data.tickers import match_tickers
from outsample.errors import InputError

_MOST_PLACES = 20


@dataclass(frozen=True, eq=False)
class Placement:
    """The cell of each row that matches the panel. A table with no dates fills a grid of one row."""

    table: Table
    shape: tuple[int, int]
    rows: NDArray[np.intp]
    cells: NDArray[np.intp]
    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, table: Table, panel: Panel, *, lasting: bool) -> Self:
        """With `lasting`, a value stands until it is replaced, so rows from before the first date count too."""
        assets, findings = _assets(table, panel)
        matched, height = assets >= 0, 1
        if "date" in table.frame.columns:
            stamps = _stamps(table, panel)
            calendar = panel.dates.astype(stamps.dtype)
            days = np.searchsorted(calendar.view(np.int64), stamps.view(np.int64))
            inside = (stamps <= calendar[-1]) & (lasting | (stamps >= calendar[0]))
            if not (matched & inside).any():
                dates = table.frame["date"].filter(matched)
                raise InputError(
                    f"{table.name} matches no date of the prices: its rows for their tickers run from {dates.min()!s} "
                    f"to {dates.max()!s}, and the prices from {panel.dates[0]} to {panel.dates[-1]}. "
                    "Check the dates, or use prices that cover them."
                )
            if not lasting:
                moved = matched & inside & (calendar.take(days, mode="clip") != stamps)
                findings += _about_rows(table, "dates_outside_prices", matched & ~inside, "the prices do not cover")
                findings += _about_rows(table, "dates_moved_later", moved, "have no bar; each counts from the next")
            assets, matched, height = days * len(panel.tickers) + assets, matched & inside, len(panel.dates)
        rows = np.flatnonzero(matched)
        return cls(table, (height, len(panel.tickers)), rows, assets[rows], tuple(findings))

    def grid(self, values: Grid, column: str) -> Grid:
        """`values`, one for each row of the table. The latest of the rows that share a cell fills it."""
        rows, cells, values = self.rows, self.cells, values[self.rows]
        if (blank := np.isnan(values)).any():
            rows, cells, values = rows[~blank], cells[~blank], values[~blank]
        grid = np.full(self.shape, np.nan, values.dtype)
        flat = grid.ravel()
        flat[cells] = values
        if (overwritten := flat[cells] != values).any():
            shared = np.flatnonzero(np.isin(cells, cells[overwritten]))
            frame = self.table.frame
            stamps = frame["date"].gather(rows[shared]).to_numpy() if "date" in frame else np.zeros(len(shared))
            order = np.lexsort((stamps, cells[shared]))
            shared, stamps = shared[order], stamps[order]
            same_cell = np.diff(cells[shared]) == 0
            clashes = same_cell & (stamps[1:] == stamps[:-1]) & (values[shared[1:]] != values[shared[:-1]])
            if clashes.any():
                first, second = (int(row) for row in rows[shared[np.argmax(clashes) :][:2]])
                raise InputError(
                    f"{self.table.place(first)} and {self.table.place(second)} give {frame['ticker'][first]} two "
                    f"values of {column}: {frame[column][first]} and {frame[column][second]}. Keep one of the rows."
                )
            latest = shared[np.append(~same_cell, True)]
            flat[cells[latest]] = values[latest]
        return grid


def _assets(table: Table, panel: Panel) -> tuple[NDArray[np.intp], list[Finding]]:
    labels, codes = factorise(table.frame["ticker"])
    names = labels.fill_null("").to_list()
    positions = match_tickers(names, panel.tickers)
    strangers = sorted(name for name, position in zip(names, positions, strict=True) if position < 0)
    if len(strangers) == len(names):
        raise InputError(
            f"{table.name} matches no ticker of the prices: it has {', '.join(strangers[:5])}, and they have "
            f"{', '.join(panel.tickers[:5])}. Use the same identifiers in both."
        )
    message = f"{len(strangers):,} of the {len(names):,} tickers in {table.name} have no prices and are left out."
    findings = [Finding("tickers_without_prices", message, len(strangers), tuple(strangers[:_MOST_PLACES]))]
    return positions[codes], findings if strangers else []


def _stamps(table: Table, panel: Panel) -> Dates:
    dates = table.frame["date"]
    if dates.dtype == pl.Date and panel.frequency == "intraday":
        # A value dated with a day alone may not have existed until that day was over.
        return (dates.to_numpy() + 1).astype("M8[us]") - 1
    return dates.to_numpy() if panel.frequency == "intraday" else dates.cast(pl.Date).to_numpy()


def _about_rows(table: Table, kind: str, rows: NDArray[np.bool_], which: str) -> list[Finding]:
    if not rows.any():
        return []
    count, dates = int(rows.sum()), table.frame["date"].filter(rows).unique().sort().head(_MOST_PLACES)
    return [Finding(kind, f"{count:,} rows of {table.name} have dates that {which}.", count, tuple(map(str, dates)))]
