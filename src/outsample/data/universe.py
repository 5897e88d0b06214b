"""Health checks on who is in the panel: members without prices, prices that end, and reused tickers."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from outsample.data.findings import Finding
from outsample.data.listing import name_cell, name_span, worst_first
from outsample.data.panel import Mask, Panel
from outsample.data.spans import Positions, Spans, row_medians, spans
from outsample.data.survivorship import ENOUGH_COVERAGE, coverage_by_year
from outsample.data.ticks import long_gap_days

_NEARLY_ALL = 0.995
_SHORT = 0.8
_TINY_TRADING = 0.005
_DATES_SAMPLED = 120


def survivorship(panel: Panel, lives: Spans) -> Iterator[Finding]:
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
    yield from worst_first(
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
    yield from worst_first(
        "short_membership_list",
        "The list is much shorter in some years than later on. Unless the index grew, it omits names, probably those "
        "with no prices, and coverage is overstated. Give the full list with --index-list.",
        np.array([most / members for _, members, most in years]),
        lambda at: "{}: {:,.0f} members, against {:,.0f} later".format(*years[at]),
    )


def endings(panel: Panel, lives: Spans) -> Iterator[Finding]:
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
        return name_cell(panel, unknown.stop[at] - 1, unknown.asset[at]) + still

    who = "Members whose" if panel.membership_known else "Assets whose"
    yield from worst_first(
        "ended_without_delisting_return",
        f"{who} prices end with no delisting return are closed at their last price. A verdict must also hold with "
        "those delistings at -30%.",
        stays,
        place,
    )
    yield from worst_first(
        "ended_with_delisting_return",
        f"{who} prices end with a delisting return are closed with that return.",
        np.abs(paid),
        lambda at: f"{name_cell(panel, known.stop[at] - 1, known.asset[at])} {paid[at]:+,.0%}",
        "note",
    )


def reused_tickers(panel: Panel, lives: Spans, gaps: Spans) -> Iterator[Finding]:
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
    yield from worst_first(
        "reused_ticker",
        "These tickers may stand for more than one company. Each is read as one asset: if they do, give the earlier "
        "company a name of its own in the prices and in the membership list.",
        found.length,
        lambda at: f"{name_span(panel, found, at)}: {reasons[at]}",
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
