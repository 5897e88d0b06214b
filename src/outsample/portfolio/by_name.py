"""Files that say something of each name: its sector, its spread, its borrow fee."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.data.columns import role_of
from outsample.data.findings import Finding
from outsample.data.panel import Grid, Panel
from outsample.data.tables import Table, read_table
from outsample.errors import InputError
from outsample.options import flag
from outsample.portfolio.placement import Placement

_MOST_SECTORS = 500


@dataclass(frozen=True, eq=False)
class Sectors:
    names: tuple[str, ...]
    codes: NDArray[np.int16]
    """Positions in `names` by date and asset, or in one row if the labels are undated; -1 where there is none."""
    findings: tuple[Finding, ...]


def read_sectors(source: Any, panel: Panel, *, for_book: bool) -> Sectors:
    """Each label from the date it was known. Undated labels may describe a result, but never shape a book."""
    table = _read(source, "sector")
    if for_book and "date" not in table.frame.columns:
        raise InputError(
            f"{table.name} has no dates, so it cannot shape a book: today's labels are known only for the names that "
            "survived, and were not always theirs. Add a column named date, of when each was known, or drop "
            "--neutral sector."
        )
    labels = table.frame["sector"].cast(pl.String).str.replace(r"\.0$", "")
    # One sector typed in two letter cases is one sector, under its first spelling.
    keys = labels.str.to_lowercase()
    names = labels.filter(keys.is_first_distinct() & keys.is_not_null()).sort()
    if not 0 < len(names) <= _MOST_SECTORS:
        raise InputError(f"{table.name} has {len(names):,} sectors. Its sector column needs 1 to {_MOST_SECTORS}.")
    codes = keys.cast(pl.Enum(names.str.to_lowercase())).to_physical().cast(pl.Float32).to_numpy()
    placement = Placement.of(table, panel, lasting=True)
    grid = _as_of(placement.grid(codes, "sector"))
    unlabelled = _missing(grid, panel, "names_without_sector", f"have no sector in {table.name}")
    return Sectors(tuple(names), np.nan_to_num(grid, nan=-1).astype(np.int16), (*table.findings, *unlabelled))


def read_rates(source: Any, column: str, default_bps: float, panel: Panel) -> tuple[Grid, tuple[Finding, ...]]:
    """A cost by name, each from its date if it has one; `default_bps` wherever the file is silent."""
    if source is None:
        return np.full((1, len(panel.tickers)), default_bps), ()
    table = _read(source)
    # The unit must be in the header: 0.5 could be a fraction, a percentage or basis points.
    name = table.column(column)
    if name not in table.numeric:
        raise InputError(f"{table.name}: the column {name} holds text. It needs numbers of basis points.")
    rates = table.frame[name].cast(pl.Float32).to_numpy()
    if (wrong := (rates < 0) | np.isinf(rates)).any():
        row = int(np.argmax(wrong))
        raise InputError(f"{table.place(row)}: {name} is {rates[row]:g}. Give a cost of zero or more basis points.")
    grid = _as_of(Placement.of(table, panel, lasting=True).grid(rates, name))
    unpriced = _missing(
        grid, panel, f"names_without_{column}", f"pay {flag(column)} ({default_bps:g}) where {table.name} is silent"
    )
    return np.nan_to_num(grid, nan=default_bps), (*table.findings, *unpriced)


def _read(source: Any, *need: str) -> Table:
    table = read_table(source, need=("ticker", *need), want=("date",))
    # The day a name joined the index or was last seen says nothing of when its label or its rate was known.
    if "date" in table.frame.columns and role_of((table.titles or {})["date"]) != "date":
        return replace(table, frame=table.frame.drop("date"))
    return table


def _as_of(grid: Grid) -> Grid:
    for date in range(1, len(grid)):
        np.copyto(grid[date], grid[date - 1], where=np.isnan(grid[date]))
    return grid


def _missing(grid: Grid, panel: Panel, kind: str, what: str) -> list[Finding]:
    ranked = panel.member & panel.has_bar
    absent = np.isnan(grid) & ranked
    if not absent.any():
        return []
    names, share = [panel.tickers[asset] for asset in np.flatnonzero(absent.any(axis=0))], absent.sum() / ranked.sum()
    message = f"{len(names):,} names, making {share:.1%} of the members' bars, {what}."
    return [Finding(kind, message, len(names), tuple(names[:20]), "warning" if share > 0.1 else "note")]
