"""Checks on a whole panel. They report, and change no price: most take hindsight, which no feature may have."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.data.findings import Finding
from outsample.data.panel import Frequency, Mask, Panel
from outsample.data.reading.grids import MAX_PLACES
from outsample.data.spans import Positions, Spans, cells, row_medians, spans
from outsample.data.survivorship import ENOUGH_COVERAGE, coverage_by_year
from outsample.data.ticks import doubted_ticks, long_gap_days

_STALE_BARS: dict[Frequency, int] = {"intraday": 60, "daily": 6, "weekly": 4, "monthly": 4}
# Longer than any holiday, and than the week for which New York closed in 2001.
_CALENDAR_HOLE_DAYS: dict[Frequency, int] = {"intraday": 12, "daily": 12, "weekly": 20, "monthly": 50}
_ROUNDING = 0.001
_NEARLY_ALL = 0.995
_SHORT = 0.8
_TINY_TRADING = 0.005
_DATES_SAMPLED = 120


def check(panel: Panel) -> tuple[Finding, ...]:
    """Everything doubtful about a panel, warnings first."""
    bars = spans(panel.has_bar)
    lives, gaps = bars.outline(), bars.between()
    priced, listed = bars.open_on_each_date(len(panel.dates)), lives.open_on_each_date(len(panel.dates))
    thin = priced < listed / 2
    found = (
        *_ticks(panel, gaps),
        *_survivorship(panel, lives),
        *_endings(panel, lives),
        *_reused_tickers(panel, lives, gaps),
        *_stale_prices(panel),
        *_inconsistent_bars(panel),
        *_calendar(panel, thin, priced, listed),
        *_gaps(panel, gaps, thin),
        *_zero_volume(panel),
    )
    return tuple(sorted(found, key=lambda finding: finding.severity != "warning"))


def implausible_ticks(panel: Panel) -> Mask:
    """True where the return from an asset's previous bar is implausible, on both legs of a spike.

    This takes hindsight. It is for testing whether a verdict survives without those returns, never for a feature.
    """
    ticks = doubted_ticks(panel, spans(panel.has_bar).between())
    mask = np.zeros(panel.shape, bool)
    mask[ticks.row, ticks.asset] = mask[ticks.undone_row, ticks.asset] = True
    return mask


def _finding(
    kind: str,
    message: str,
    badness: NDArray[Any],
    place: Callable[[int], str],
    severity: Literal["note", "warning"] = "warning",
    first: Mask | None = None,
) -> Iterator[Finding]:
    """One finding, or none if there are no cases. The worst come first, and before all others those marked `first`."""
    if len(badness):
        order = np.lexsort((-badness,) if first is None else (-badness, ~first))
        yield Finding(kind, message, len(badness), tuple(map(place, order[:MAX_PLACES])), severity)


def _when(panel: Panel, row: int) -> str:
    return str(panel.dates[row].item())


def _cell(panel: Panel, row: int, asset: int) -> str:
    return f"{panel.tickers[asset]} {_when(panel, row)}"


def _span(panel: Panel, found: Spans, at: int) -> str:
    start, last = found.start[at], found.stop[at] - 1
    return _cell(panel, start, found.asset[at]) + (f" to {_when(panel, last)}" if last > start else "")


def _ticks(panel: Panel, gaps: Spans) -> Iterator[Finding]:
    row, asset, move, undone_row = doubted_ticks(panel, gaps)
    member = panel.member[row, asset] | panel.member[row - 1, asset]

    def place(at: int) -> str:
        undone = f", undone on {_when(panel, undone_row[at])}" if undone_row[at] > row[at] else ""
        return f"{_cell(panel, row[at], asset[at])} {move[at]:+,.0%}{undone}{'' if member[at] else ' (not a member)'}"

    yield from _finding(
        "implausible_tick",
        "Large moves that left no trace in volume, range or nearby prices look like errors. They stay in the data, "
        "and a verdict must also hold without them.",
        np.abs(np.log1p(np.maximum(move, -0.999999))),
        place,
        first=member,
    )


def _survivorship(panel: Panel, lives: Spans) -> Iterator[Finding]:
    coverage = coverage_by_year(panel)
    if coverage is None:
        if len(lives.asset) > 1:
            none_end = not (lives.stop < len(panel.dates)).any()
            yield Finding(
                "no_membership",
                "With no membership list, survivorship is unchecked"
                + (", and every asset lasts to the end, as if chosen with hindsight" if none_end else "")
                + ". Give point-in-time membership with --members.",
            )
        return
    yield from _short_list(coverage)
    years = coverage.filter(coverage["share"] < _NEARLY_ALL).rows()
    poor = any(share < ENOUGH_COVERAGE for *_, share in years)
    yield from _finding(
        "members_without_prices",
        "In some years the index had members with no prices, and absent companies tend to be those that failed or "
        "were bought."
        + (f" A verdict must also hold without the years under {ENOUGH_COVERAGE:.0%} covered." if poor else ""),
        np.array([1 - share for *_, share in years]),
        lambda at: "{0}: {2:,.0f} of {1:,.0f} members priced ({3:.1%})".format(*years[at]),
        "warning" if poor else "note",
    )


def _short_list(coverage: pl.DataFrame) -> Iterator[Finding]:
    later = pl.col("members").cum_max(reverse=True)
    years = coverage.select("year", "members", later=later).filter(pl.col("members") < _SHORT * pl.col("later")).rows()
    yield from _finding(
        "short_membership_list",
        "The list is much shorter in some years than later on. Unless the index grew, it omits names, probably those "
        "with no prices, and coverage is overstated. Give the full list with --index-list.",
        np.array([most / members for _, members, most in years]),
        lambda at: "{}: {:,.0f} members, against {:,.0f} later".format(*years[at]),
    )


def _endings(panel: Panel, lives: Spans) -> Iterator[Finding]:
    ended = lives.where(lives.stop < len(panel.dates))
    ended = ended.where(panel.member[ended.stop - 1, ended.asset])
    paid = np.full(len(ended.asset), np.nan)
    if panel.delisting_return is not None:
        paid = panel.delisting_return[ended.stop, ended.asset]
    known, paid = ended.where(~np.isnan(paid)), paid[~np.isnan(paid)]
    unknown = ended.where(~np.isin(ended.asset, known.asset))
    stays = np.array([panel.member[stop:, asset].sum() for asset, _, stop in zip(*unknown, strict=True)])

    def place(at: int) -> str:
        still = f", still a member for {stays[at]:,} bars" if panel.membership_known and stays[at] else ""
        return _cell(panel, unknown.stop[at] - 1, unknown.asset[at]) + still

    who = "Members whose" if panel.membership_known else "Assets whose"
    yield from _finding(
        "ended_without_delisting_return",
        f"{who} prices end with no delisting return are closed at their last price. A verdict must also hold with "
        "those delistings at -30%.",
        stays,
        place,
    )
    yield from _finding(
        "ended_with_delisting_return",
        f"{who} prices end with a delisting return are closed with that return.",
        np.abs(paid),
        lambda at: f"{_cell(panel, known.stop[at] - 1, known.asset[at])} {paid[at]:+,.0%}",
        "note",
    )


def _reused_tickers(panel: Panel, lives: Spans, gaps: Spans) -> Iterator[Finding]:
    days = (panel.dates[gaps.stop] - panel.dates[gaps.start - 1]) / np.timedelta64(1, "D")
    # A ready panel has rows only while an asset is in its universe, so long absences are usual there.
    long = (days > long_gap_days(panel)) & (not panel.characteristics)
    cases = [(gaps.where(long), "no prices, and then prices again")]
    if panel.membership_known:
        spells = spans(panel.member)
        first_bar = np.zeros(panel.shape[1], np.intp)
        first_bar[lives.asset] = lives.start
        cases.append((spells.where(first_bar[spells.asset] >= spells.stop), "a member, but its prices begin later"))
        cases.append((spells.where(_barely_traded(panel, spells)), "a member, but far too little traded for one"))
    found = Spans(*map(np.concatenate, zip(*(each for each, _ in cases), strict=True)))
    reasons = [reason for each, reason in cases for _ in each.asset]
    yield from _finding(
        "reused_ticker",
        "These tickers may stand for more than one company. Each is read as one asset: if they do, give the earlier "
        "company a name of its own in the prices and in the membership list.",
        found.length,
        lambda at: f"{_span(panel, found, at)}: {reasons[at]}",
    )


def _barely_traded(panel: Panel, spells: Spans) -> Mask:
    """Spells in which the value traded is nearly always a tiny share of the typical member's."""
    if panel.volume is None:
        return np.zeros(len(spells.asset), bool)
    step = max(len(panel.dates) // _DATES_SAMPLED, 1)
    price = panel.close if panel.quoted_close is None else panel.quoted_close
    value = np.where(panel.member[::step], price[::step] * panel.volume[::step], np.nan)
    start, stop = -(-spells.start // step), -(-spells.stop // step)

    def count(mask: Mask) -> Positions:
        so_far = np.cumsum(np.pad(mask, ((1, 0), (0, 0))), axis=0)
        return so_far[stop, spells.asset] - so_far[start, spells.asset]

    seen = count(~np.isnan(value))
    return (seen >= 2) & (count(value < _TINY_TRADING * row_medians(value)[:, None]) > 0.75 * seen)


def _stale_prices(panel: Panel) -> Iterator[Finding]:
    fewest = _STALE_BARS[panel.frequency]
    same = panel.close[1:] == panel.close[:-1]
    # Lone repeats are common and harmless; dropping them first leaves few runs to sort.
    asset, start, stop = spans(same[1:] & same[:-1])
    runs = Spans(asset, start, stop + 2)
    runs = runs.where(runs.length >= fewest)
    member = panel.member[runs.start, runs.asset]
    yield from _finding(
        "stale_price",
        f"The close stays exactly the same for {fewest} bars or more, as when a halt or a delisting is filled with "
        "the last price. The bars are kept.",
        runs.length,
        lambda at: f"{_span(panel, runs, at)} ({runs.length[at]:,} bars)",
        "warning" if member.any() else "note",
        first=member,
    )


def _inconsistent_bars(panel: Panel) -> Iterator[Finding]:
    high, low = panel.high, panel.low
    if high is None or low is None:
        return
    inner = [grid for grid in (panel.open, panel.close) if grid is not None]
    outside = low > high
    for grid in inner:
        outside |= grid > high
        outside |= grid < low
    row, asset = cells(outside)
    prices = np.array([grid[row, asset] for grid in (high, low, *inner)])
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = np.fmax(np.fmax.reduce(prices) / prices[0], prices[1] / np.fmin.reduce(prices)) - 1
    row, asset, excess = (each[excess > _ROUNDING] for each in (row, asset, excess))
    yield from _finding(
        "inconsistent_bar",
        "The high and low do not enclose the rest of the bar. The bars are kept, so features of the range are "
        "unreliable there.",
        excess,
        lambda at: f"{_cell(panel, row[at], asset[at])} by {excess[at]:,.1%}",
    )


def _calendar(panel: Panel, thin: Mask, priced: Positions, listed: Positions) -> Iterator[Finding]:
    rows = np.flatnonzero(thin)
    yield from _finding(
        "thin_date",
        "On these dates fewer than half of the listed assets have a bar, as when calendars are mixed or a date is "
        "wrong. Each still counts as a bar in windows and horizons.",
        1 - priced[rows] / listed[rows],
        lambda at: f"{_when(panel, rows[at])}: {priced[rows[at]]:,} of {listed[rows[at]]:,} assets",
    )
    if panel.frequency == "daily":
        weekday = (panel.dates.astype("datetime64[D]").astype(np.int64) + 3) % 7
        per_weekday = np.bincount(weekday, minlength=7)
        stray = np.flatnonzero((per_weekday[weekday] < per_weekday.max() / 20) & ~thin)
        yield from _finding(
            "stray_date",
            "These dates fall on a day of the week on which the market is otherwise shut. They are kept.",
            -stray,
            lambda at: f"{panel.dates[stray[at]].item():%Y-%m-%d, a %A}",
        )
    days = np.diff(panel.dates) / np.timedelta64(1, "D")
    if len(days):
        holes = np.flatnonzero(days > max(_CALENDAR_HOLE_DAYS[panel.frequency], 1.6 * np.median(days)))
        yield from _finding(
            "calendar_hole",
            "No asset has a bar for an unusually long time. The whole move counts as one bar's return.",
            days[holes],
            lambda at: f"between {_when(panel, holes[at])} and {_when(panel, holes[at] + 1)}",
        )


def _gaps(panel: Panel, gaps: Spans, thin: Mask) -> Iterator[Finding]:
    ordinary_dates = np.r_[0, np.cumsum(~thin)]
    gaps = gaps.where(ordinary_dates[gaps.stop] > ordinary_dates[gaps.start])
    length = gaps.length
    yield from _finding(
        "gap",
        f"Bars are missing inside an asset's history ({length.sum():,} in all). The asset cannot trade on them, and a "
        "holder earns the move across the gap.",
        length,
        lambda at: _span(panel, gaps, at),
        "note",
    )


def _zero_volume(panel: Panel) -> Iterator[Finding]:
    if panel.volume is None:
        return
    counts = np.bincount(cells((panel.volume == 0) & panel.has_bar)[1])
    assets = np.flatnonzero(counts)
    for finding in _finding(
        "zero_volume",
        "Some bars have a price and no volume, so the price may not be a trade. They are kept.",
        counts[assets],
        lambda at: f"{panel.tickers[assets[at]]} ({counts[assets[at]]:,} bars)",
        "note",
    ):
        yield replace(finding, count=int(counts.sum()))
