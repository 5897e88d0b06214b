"""Prices, realised variance and an implied volatility index, on one calendar."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from outsample.data.columns import candidates, name_key
from outsample.data.findings import Finding
from outsample.data.membership import with_membership
from outsample.data.outside.as_of import Releases
from outsample.data.panel import Dates, Grid, Panel, Source
from outsample.data.prices import read_prices
from outsample.data.settings import TableOptions
from outsample.data.sources import open_source
from outsample.data.stored import STORED_SUFFIX
from outsample.data.tables import Table, read_series
from outsample.data.tickers import match_tickers
from outsample.errors import InputError
from outsample.tasks.volatility.options import Units, VolatilityOptions

REALISED, VIX = "realised", "vix"
"""Characteristics of the panel: each bar's variance as a fraction, and the index as it is quoted."""

# Five-minute sampling first: it is the usual choice, and hard to beat (Liu, Patton and Sheppard 2015).
_VARIANCE_NAMES = "rv5 rv rv5min realisedvariance realizedvariance realisedvar realizedvar rvar rv5ss rv10 rv1"
_TO_VARIANCE: dict[Units, tuple[float, int]] = {
    "variance": (1, 1),
    "percent_squared": (1e-4, 1),
    "volatility": (1, 2),
    "percent": (1e-4, 2),
}
_MOST_TIMES_RETURNS = 12
_MOST_BAR_VOLATILITY = 0.3
_VIX_STALE_DAYS = 7


def read_market(options: VolatilityOptions) -> tuple[Panel, str | None]:
    """The panel, and the column of realised variance that it carries, if that is what is measured."""
    if isinstance(options.prices, Panel) or (
        isinstance(options.prices, str) and options.prices.endswith(STORED_SUFFIX)
    ):
        panel = read_prices(options.prices, **options.reading())
        if options.measure == "realised" or options.realised:
            # Only a panel that a run stored carries its variances.
            if REALISED not in panel.characteristics:
                raise InputError(
                    "A panel that has been read holds prices alone. For variances, give the file or frame."
                )
            return panel, options.realised or REALISED
        return replace(panel, characteristics={}), None
    with open_source(options.prices, options) as reading:
        names = list(next(iter(reading)).header.names)
    column = options.realised or (_variance_column(names) if options.measure in (None, "realised") else None)
    if column is None:
        if options.measure == "realised":
            raise InputError("No column of realised variance was recognised. Name it with --realised COLUMN.")
        if options.realised_units != "variance":
            raise InputError("--realised-units describes a column of realised variance. Name it with --realised.")
        return read_prices(options.prices, **options.reading()), None
    table = read_series(options.prices, options)
    column = table.column(column)
    variances = _variances(table, column, options.realised_units)
    named = any("close" in pair.partition("=")[0].lower() for pair in options.columns)
    others = [name for name in names if name != column]
    if named or candidates("close", others) or candidates("adj_close", others):
        panel = read_prices(options.prices, **options.reading())
    else:
        panel = _without_prices(table, variances, options)
    grid = _on_grid(table, variances, panel.dates, panel.tickers)
    panel = replace(panel, characteristics={REALISED: grid}, findings=(*panel.findings, *_gaps(panel, grid, column)))
    _check_units(panel, f"{table.name}: column {column!r}", options.realised_units)
    return panel, column


def has_prices(panel: Panel) -> bool:
    """In a file of variances alone they stand in for the close, to mark the bars and to name the data in the ledger."""
    variances = panel.characteristics.get(REALISED)
    return variances is None or not np.array_equal(variances, panel.close, equal_nan=True)


def _variance_column(names: list[str]) -> str | None:
    keys = {name_key(name): name for name in names}
    return next((keys[key] for key in _VARIANCE_NAMES.split() if key in keys), None)


def _numbers(table: Table, column: str, what: str) -> Grid:
    if column not in table.numeric:
        raise InputError(f"{table.name}: column {column!r} does not hold numbers, so it is no {what}. Choose another.")
    values = table.frame[column].cast(pl.Float64).fill_null(np.nan).to_numpy()
    for row in np.flatnonzero(values < 0)[:1]:
        raise InputError(
            f"{table.place(row)}: {column} is {values[row]:g}, and a {what} cannot be negative. Correct or empty the "
            "cell; if the column holds logarithms, give the values themselves."
        )
    if not (values > 0).any():
        raise InputError(f"{table.name}: column {column!r} has no value above zero. Choose another.")
    # Vendors write zero for a day with no data.
    return np.where(values > 0, values, np.nan)


def _variances(table: Table, column: str, units: Units) -> Grid:
    factor, power = _TO_VARIANCE[units]
    return _numbers(table, column, "realised variance") ** power * factor


def _on_grid(table: Table, values: Grid, dates: Dates, tickers: tuple[str, ...]) -> Grid:
    frame = table.frame
    if "ticker" in frame.columns:
        names, codes = np.unique(frame["ticker"].fill_null("").to_numpy().astype(str), return_inverse=True)
        asset = match_tickers(names.tolist(), tickers)[codes]
    elif len(tickers) == 1:
        asset = np.zeros(len(frame), np.intp)
    else:
        raise InputError(f"{table.name} has several series, but no ticker column to say whose each variance is.")
    when = frame["date"].to_numpy().astype(dates.dtype)
    row = np.minimum(np.searchsorted(dates, when), len(dates) - 1)
    found = (dates[row] == when) & (asset >= 0)
    grid = np.full((len(dates), len(tickers)), np.nan)
    grid[row[found], asset[found]] = values[found]
    return grid


def _without_prices(table: Table, variances: Grid, options: VolatilityOptions) -> Panel:
    known = table.frame.filter(~np.isnan(variances))
    dates = np.unique(known["date"].to_numpy())
    tickers = tuple(known["ticker"].drop_nulls().unique().sort()) if "ticker" in known.columns else ("SERIES",)
    grid = _on_grid(table, variances, dates, tickers)
    source = Source(table.name, understood=table.understood, files=table.files)
    panel = Panel(dates, tickers, grid, np.ones(grid.shape, bool), source, findings=table.findings)
    return panel if options.members is None and options.index_list is None else with_membership(panel, options)


def _gaps(panel: Panel, variances: Grid, column: str) -> list[Finding]:
    missing = int(np.count_nonzero(panel.has_bar & np.isnan(variances)))
    message = f"Bars whose {column} is empty or zero get no forecast, and windows skip them."
    return [Finding("no_realised_variance", message, missing, severity="note")] if missing else []


def _check_units(panel: Panel, place: str, units: Units) -> None:
    """Wrong units would show wrong volatilities, and a volatility read as a variance would bend every forecast."""
    variances = panel.characteristics[REALISED]
    if np.isnan(variances).all():
        raise InputError(f"{place} has no value on any date that has a price. Check the file.")
    typical = np.sqrt(np.nanmedian(variances))
    plausible, beside = typical < _MOST_BAR_VOLATILITY, ""
    moves = np.abs(np.diff(np.log(panel.close), axis=0))
    if has_prices(panel) and len(moves := moves[moves > 0]):
        ratio = (typical / np.median(moves)) ** 2 / 2
        plausible = 1 / _MOST_TIMES_RETURNS < ratio < _MOST_TIMES_RETURNS
        beside = f", while the price typically moves {np.median(moves):.2%}"
    if not plausible:
        raise InputError(
            f"{place}, read as {units.replace('_', ' ')}, puts a typical bar's volatility at {typical:.2%}{beside}. "
            f"Say how it is written with --realised-units ({', '.join(_TO_VARIANCE)}); it must be for one bar, not "
            "annualised. If it is no variance, give --measure returns."
        )


def with_vix(panel: Panel, options: VolatilityOptions) -> Panel:
    """Each bar gets the latest close of the index that was known by its own, if that is at most a week old."""
    if options.vix is None:
        return panel
    shared: dict[str, Any] = {name: getattr(options, name) for name in ("date_order", "decimal", "encoding")}
    table = read_series(options.vix, TableOptions(**shared))
    if table.frame["date"].is_duplicated().any():
        raise InputError(f"{table.name} has several rows for a date, and --vix takes one series. Keep only the index.")
    values = _numbers(table, _index_column(table), "volatility index")
    public = table.frame["date"].to_numpy() + np.timedelta64(options.vix_lag_days, "D")
    if panel.frequency == "intraday" and table.frame["date"].dtype == pl.Date:
        # A day's close comes after that day's bars.
        public = public + np.timedelta64(1, "D")
    # A release reaches the bars after it, and this one must reach the bar of the same stamp too.
    public = public.astype(panel.dates.dtype) - 1
    releases = Releases(panel.dates, 1, np.zeros(len(public), np.intp), public, public, _VIX_STALE_DAYS + 1)
    series = releases.spread(values.astype(np.float32))
    missing = np.flatnonzero(np.isnan(series))
    if len(missing) == len(series):
        raise InputError(
            f"{table.name} runs from {table.frame['date'][0]} to {table.frame['date'][-1]}, and the prices from "
            f"{panel.dates[0]} to {panel.dates[-1]}. Give a --vix file that covers the prices."
        )
    findings = list(table.findings)
    if len(missing):
        message = "On these dates the VIX is missing or over a week old, so no entry trains or is scored on them."
        findings.append(Finding("no_vix", message, len(missing), tuple(map(str, panel.dates[missing[[0, -1]]]))))
    return replace(
        panel,
        characteristics={**panel.characteristics, VIX: np.broadcast_to(series, panel.shape)},
        findings=(*panel.findings, *findings),
    )


def _index_column(table: Table) -> str:
    names = table.numeric
    closes = [names[at] for at in candidates("close", names)]
    named = [name for name in names if name_key(name) in ("vix", "vixcls", "vixclose")]
    if found := named or closes or (names if len(names) == 1 else []):
        return found[0]
    raise InputError(
        f"{table.name} has no column that is plainly the index. Its columns are: "
        f"{', '.join(table.frame.columns[:30])}. Call the right one close or vix."
    )
