"""Telling a wrong price from a real crash.

Size alone cannot: bank shares halved in a day in 2008. A real move leaves traces, in volume, in the range of its own
bar, in the days around it or in the rest of the market. A move is doubted only when it is large and leaves none.
"""

from typing import NamedTuple

import numpy as np

from outsample.data.panel import Frequency, Grid, Mask, Panel
from outsample.data.spans import Positions, Spans, cells, gather, row_medians

# Log moves for daily bars: +25% for a spike, +42% or -30% for a jump, which takes in a missed 3-for-2 split.
_SPIKE, _JUMP = 0.22, 0.35
# With nothing but closes to go by, takeovers and failed drug trials must pass: only a tripling or -89% is doubted.
_UNHEARD_OF_RISE, _UNHEARD_OF_FALL = 1.1, 2.2
_STRETCH: dict[Frequency, float] = {"intraday": 0.4, "daily": 1.0, "weekly": 1.6, "monthly": 2.3}

_TIMES_USUAL = 10
_VOLUME_SURGE = 2.5
_WIDE_RANGE = 0.2
_SPIKE_BARS = 3
_NEARBY_BARS = 10
_VOLUME_BARS = 60
_LONG_GAP_DAYS = 180
_FEWEST_FOR_A_MARKET = 10
_MOVES_AT_ONCE = 20_000
_CELLS_AT_ONCE = 1 << 16


class Ticks(NamedTuple):
    """Doubted moves. A spike is listed once, with the row on which it is undone; any other move repeats its `row`."""

    row: Positions
    asset: Positions
    move: Grid
    undone_row: Positions


def long_gap_days(panel: Panel) -> int:
    """After this long without a price, a ticker may have passed to another company."""
    # Quarterly and yearly bars count as monthly, and an ordinary step of theirs is no gap.
    return max(_LONG_GAP_DAYS, int(2.5 * 365 / panel.periods_per_year)) if len(panel.dates) > 1 else _LONG_GAP_DAYS


def doubted_ticks(panel: Panel, gaps: Spans) -> Ticks:
    """`gaps` are the runs of missing bars inside each asset's history."""
    row, asset, previous = _large_moves(panel, gaps)
    parts = [
        _judge(panel, *(each[at : at + _MOVES_AT_ONCE] for each in (row, asset, previous)))
        for at in range(0, max(len(row), 1), _MOVES_AT_ONCE)
    ]
    ticks = Ticks(*map(np.concatenate, zip(*parts, strict=True)))
    # Between two spikes the true prices look like a third, so legs are paired off from the earliest.
    second_legs, keep = set(), np.zeros(len(ticks.row), bool)
    for at in np.argsort(ticks.row, kind="stable"):
        if (ticks.row[at], ticks.asset[at]) not in second_legs:
            keep[at] = True
            second_legs.add((ticks.undone_row[at], ticks.asset[at]))
    return Ticks(ticks.row[keep], ticks.asset[keep], ticks.move[keep], ticks.undone_row[keep])


def _large_moves(panel: Panel, gaps: Spans) -> tuple[Positions, Positions, Positions]:
    """Row, asset and row of the previous bar of each move that is large enough to look into."""
    close, limit = panel.close, np.exp(_SPIKE * _STRETCH[panel.frequency])

    def is_large(now: Grid, before: Grid) -> Mask:
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = now / before
        return (ratio > limit) | (ratio < 1 / limit)

    large = np.zeros(panel.shape, bool)
    # In blocks, so that the ratios stay in the processor's cache and no second grid of floats is needed.
    step = max(_CELLS_AT_ONCE // max(panel.shape[1], 1), 1)
    for at in range(1, len(close), step):
        block = close[at - 1 : at + step]
        large[at : at + step] = is_large(block[1:], block[:-1])
    row, asset = cells(large)
    gaps = gaps.where(is_large(close[gaps.stop, gaps.asset], close[gaps.start - 1, gaps.asset]))
    return np.r_[row, gaps.stop], np.r_[asset, gaps.asset], np.r_[row, gaps.start] - 1


@np.errstate(divide="ignore", invalid="ignore")
def _judge(panel: Panel, row: Positions, asset: Positions, previous: Positions) -> Ticks:
    stretch = _STRETCH[panel.frequency]
    steps = np.arange(_NEARBY_BARS + 1)
    before = np.log(gather(panel.close, previous[:, None] - steps, asset))
    after = np.log(gather(panel.close, row[:, None] + steps, asset))
    moves_before, moves_after = np.abs(np.diff(before)), np.abs(np.diff(after))
    move = after[:, 0] - before[:, 0]
    size = np.abs(move)

    usual = np.fmax(row_medians(moves_before), row_medians(moves_after))
    sudden = ~(size < _TIMES_USUAL * usual * np.sqrt(row - previous))
    sudden[sudden] = ~_market_moved(panel, row[sudden], size[sudden])

    back = np.abs(after[:, 1 : _SPIKE_BARS + 1] - before[:, :1]) < size[:, None] / 5
    bars = back.argmax(axis=1) + 1
    undone = back.any(axis=1)
    undone_row = row + bars * undone
    # A real panic does not begin and end with ordinary bars. A neighbour of the same size is another spike's leg.
    flanks = np.stack([moves_before[:, 0], moves_after[np.arange(len(row)), bars * undone]]) / size
    sudden &= ~((flanks > 1 / 3) & (np.abs(flanks - 1) > 0.1)).any(axis=0)

    surge = _volume_multiple(panel, row, asset, previous)
    reach, reach_back = _log_range(panel, row, asset) / size, _log_range(panel, undone_row, asset) / size
    ranged = reach >= _WIDE_RANGE
    # A wrong close can drag its own bar's high or low along, so a spike needs a second witness to pass as real.
    witnessed = (surge >= 2 * _VOLUME_SURGE) | (ranged & ((surge >= _VOLUME_SURGE) | (reach_back >= _WIDE_RANGE)))
    spike = undone & sudden & ~witnessed

    # A week's or a month's volume hides a one-day surge, so there the range must speak.
    can_tell = ~np.isnan(surge if panel.frequency in ("intraday", "daily") else reach)
    unheard_of = (move > _UNHEARD_OF_RISE * stretch) | (move < -_UNHEARD_OF_FALL * stretch)
    traceless = sudden & ~(surge >= _VOLUME_SURGE) & ~ranged & (can_tell | unheard_of)
    after_long_gap = panel.dates[row] - panel.dates[previous] > np.timedelta64(long_gap_days(panel), "D")
    doubted = spike | ((size > _JUMP * stretch) & (traceless | after_long_gap))
    return Ticks(row[doubted], asset[doubted], np.expm1(move[doubted]), np.where(spike, undone_row, row)[doubted])


def _volume_multiple(panel: Panel, row: Positions, asset: Positions, previous: Positions) -> Grid:
    if panel.volume is None:
        return np.full(len(row), np.nan)
    # Looking well back, because trading is already heavy in the days before a collapse.
    usual = row_medians(gather(panel.volume, previous[:, None] - np.arange(0, _VOLUME_BARS, 3), asset))
    return np.where(usual > 0, panel.volume[row, asset] / usual, np.nan)


def _log_range(panel: Panel, row: Positions, asset: Positions) -> Grid:
    if panel.high is None or panel.low is None:
        return np.full(len(row), np.nan)
    return np.log(panel.high[row, asset] / panel.low[row, asset])


def _market_moved(panel: Panel, row: Positions, size: Grid) -> Mask:
    """Whether the typical asset moved a fifth as far on the same bar."""
    rows, which = np.unique(row, return_inverse=True)
    sample = panel.close[:, :: max(panel.shape[1] // 200, 1)]
    moves = np.abs(np.log(sample[rows] / sample[rows - 1]))
    enough = np.count_nonzero(~np.isnan(moves), axis=1) >= _FEWEST_FOR_A_MARKET
    return enough[which] & (row_medians(moves)[which] > size / 5)
