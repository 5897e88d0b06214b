"""Rows of a panel of characteristics, each placed on the date at whose close its book is formed."""

import numpy as np

from outsample.data.outside.layouts import Pairing
from outsample.data.outside.placing import Placed, as_float32, assets_of, check_size, distinct_rows
from outsample.data.outside.screening import Screen
from outsample.data.panel import Dates, Mask, Panel
from outsample.data.settings import ReadyPanelOptions
from outsample.data.spans import Positions
from outsample.data.tables import Table
from outsample.errors import InputError

_LATE_DAY = 22


def has_month_end_bars(panel: Panel) -> bool:
    return panel.frequency == "monthly" and bool(
        (panel.dates - months(panel.dates) >= np.timedelta64(_LATE_DAY - 1, "D")).all()
    )


def has_monthly_rows(table: Table) -> bool:
    """Whether each date stands for a month, being its first day or one of its last."""
    day = table.frame["date"].dt.day()
    return bool(((day == 1) | (day >= _LATE_DAY)).all())


def months(dates: Dates) -> Dates:
    return dates.astype("datetime64[M]")


def months_a_bar(dates: Dates) -> np.timedelta64:
    steps = np.diff(np.unique(months(dates)))
    return steps.min() if len(steps) else np.timedelta64(1, "M")


def formation_rows(panel: Panel, dates: Dates, pairing: Pairing) -> Positions:
    """The panel's row for each date, or for the period before it under `same`; -1 where the panel has none."""
    if panel.frequency == "monthly":
        # By month, since one source writes the last trading day and another the last day.
        calendar, dates = months(panel.dates), months(dates) - months_a_bar(panel.dates) * (pairing == "same")
    else:
        calendar = panel.dates
    row = np.searchsorted(calendar, dates, side="right") - 1
    row = np.where(calendar[row] == dates, row, -1)
    return np.maximum(row - 1, -1) if pairing == "same" and panel.frequency != "monthly" else row


def place_by_period(
    panel: Panel, table: Table, pairing: Pairing, options: ReadyPanelOptions, *, prices_allowed: bool = False
) -> tuple[Placed, Mask]:
    """The characteristics, and the cells that have a row. Nothing is carried to a later date."""
    screen = Screen(table, options.trusted_columns, prices_allowed=prices_allowed)
    check_size(table, panel.shape, len(screen.usable))
    asset, unmatched = assets_of(table, panel)
    dates, position = np.unique(table.frame["date"].to_numpy(), return_inverse=True)
    row = formation_rows(panel, dates, pairing)[position]
    rows = distinct_rows(table, screen.usable, np.flatnonzero((asset >= 0) & (row >= 0)), row, asset)
    if not len(rows):
        raise InputError(f"{table.name} has no row between {panel.dates[0]} and {panel.dates[-1]}. Check its dates.")
    row, asset = row[rows], asset[rows]
    repeats = screen.drop_outcomes(rows, row, asset, panel)
    if repeats and pairing == "same" and options.pairing is None:
        raise InputError(
            f"{table.name}: {repeats[0]} repeats the return that its row is meant to predict, so the rows may not be "
            "lagged after all. Give --pairing next if they are not, or --pairing same to leave out only that column."
        )
    cell = row * panel.shape[1] + asset
    has_row = np.zeros(panel.shape, bool)
    has_row.reshape(-1)[cell] = True
    grids = {}
    for name in screen.usable:
        grid = grids[name] = np.full(panel.shape, np.nan, np.float32)
        grid.reshape(-1)[cell] = as_float32(table.frame[name])[rows]
    rule = "each row predicting " + ("its own period's return" if pairing == "same" else "the next period's return")
    return Placed(grids, rule, (*unmatched, *screen.findings())), has_row
