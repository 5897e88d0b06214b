"""Kernels that compare assets on one date. A value that is not finite is missing.

Sums run over the values present, in order, so a column with no values changes nothing, to the last bit.
All are `nogil` and can be called from other kernels.
"""

import numpy as np
from numpy.typing import NDArray

from outsample.features.compiled import Floats, kernel

_U = np.uint64
_DIGITS = 4
_PLACE = _U(0xFFFFFFFF)


@kernel
def workspace(length: int) -> NDArray[np.uint64]:
    """Room for `sort_row` and `rank_row` on rows of up to `length` values. One thread may reuse it."""
    return np.empty((3, max(length, _DIGITS * 256)), np.uint64)


@kernel
def sort_row(values: Floats, work: NDArray[np.uint64]) -> tuple[Floats, NDArray[np.uint64]]:
    """The values present, rising, and where each was. Both are views of `work`.

    A radix sort on the leading 32 bits has no branch to mispredict; a Shell sort settles the few near-ties it leaves.
    """
    items, spare, starts = work[0], work[1], work[2]
    for digit in range(_DIGITS * 256):
        starts[digit] = 0
    count = _U(0)
    for place in range(len(values)):
        bits = np.float64(values[place] + 0.0).view(np.uint64)
        # Flipping the sign bit, or every bit of a negative number, makes integers sort as the floats do.
        key = bits ^ ((_U(0) - (bits >> _U(63))) | _U(1 << 63))
        items[count] = (key & ~_PLACE) | _U(place)
        count += _U(np.isfinite(values[place]))
    size = np.int64(count)
    for at in range(size):
        for digit in range(_DIGITS):
            starts[_U(256 * digit) + ((items[at] >> _U(32 + 8 * digit)) & _U(255))] += _U(1)
    for digit in range(_DIGITS):
        first, shift, total = _U(256 * digit), _U(32 + 8 * digit), _U(0)
        for bucket in range(256):
            total, starts[first + _U(bucket)] = total + starts[first + _U(bucket)], total
        for at in range(size):
            item = items[at]
            slot = first + ((item >> shift) & _U(255))
            start = starts[slot]
            starts[slot] = start + _U(1)
            spare[start] = item
        items, spare = spare, items

    rising = spare.view(np.float64)
    run, longest, last_key = 0, 0, _U(0)
    for at in range(size):
        key = items[at] >> _U(32)
        run = run + 1 if key == last_key else 0
        longest, last_key = max(longest, run), key
        items[at] &= _PLACE
        rising[at] = values[items[at]]
    gap = 1
    while gap * 16 < longest:
        gap = 3 * gap + 1
    while gap and longest:
        for at in range(gap, size):
            to = at
            while to >= gap and rising[_U(to - gap)] > rising[_U(to)]:
                rising[to - gap], rising[to] = rising[to], rising[to - gap]
                items[to - gap], items[to] = items[to], items[to - gap]
                to -= gap
        gap //= 3
    return rising[:size], items[:size]


@kernel
def rank_row(values: Floats, out: Floats, work: NDArray[np.uint64]) -> int:
    """Write ranks from 1, ties sharing their average and NaN where missing; return how many were ranked.

    `out` may be `values`.
    """
    rising, places = sort_row(values, work)
    size = len(rising)
    for place in range(len(out)):
        out[place] = np.nan
    first = 0
    for at in range(1, size + 1):
        if at == size or rising[_U(at)] != rising[_U(first)]:
            for tied in range(first, at):
                out[places[_U(tied)]] = 0.5 * (first + at + 1)
            first = at
    return size


@kernel
def _rank_rows(grid: Floats) -> None:
    work = workspace(grid.shape[1])
    for date in range(len(grid)):
        rank_row(grid[date], grid[date], work)


def rank_rows(grid: NDArray[np.floating]) -> Floats:
    """Each row's ranks from 1, ties sharing their average and NaN where missing."""
    ranks = np.array(grid, dtype=np.float64, order="C")
    _rank_rows(ranks)
    return ranks


@kernel
def row_moments(values: Floats) -> tuple[float, float]:
    """Mean and sample standard deviation; the deviation is exactly zero if all values are the same, or just one."""
    pivot = np.nan
    for value in values:
        if np.isfinite(value):
            pivot = value
            break
    count, total, squares = 0.0, 0.0, 0.0
    for place in range(len(values)):
        present = np.isfinite(values[place])
        apart = values[place] - pivot if present else 0.0
        count += present
        total += apart
        squares += apart * apart
    return pivot + total / count, np.sqrt(max(squares - total * total / count, 0.0) / max(count - 1, 1.0))


@kernel
def zscores(grid: Floats, out: Floats) -> None:
    for date in range(len(grid)):
        mean, deviation = row_moments(grid[date])
        per_deviation = 1 / deviation if deviation > 0 else 0.0
        for asset in range(grid.shape[1]):
            out[date, asset] = (grid[date, asset] - mean) * per_deviation


@kernel
def moment(grid: Floats, which: int, out: Floats) -> None:
    """Give every asset its date's mean (`which` 0) or standard deviation (1)."""
    for date in range(len(grid)):
        mean, deviation = row_moments(grid[date])
        for asset in range(grid.shape[1]):
            out[date, asset] = deviation if which and np.isfinite(mean) else mean


@kernel
def rank_shares(grid: Floats, centred: bool, out: Floats) -> None:
    """Rank over count, in (0, 1]; or, if `centred`, spread evenly over (-1, 1)."""
    work = workspace(grid.shape[1])
    for date in range(len(grid)):
        count = rank_row(grid[date], out[date], work)
        less, over = ((count + 1) / 2, (count + 1) / 2) if centred else (0.0, float(count))
        for asset in range(grid.shape[1]):
            out[date, asset] = (out[date, asset] - less) / over


@kernel
def buckets(grid: Floats, number: int, out: Floats) -> None:
    """Which of `number` equal groups each value falls in, from 1. Ties stay together."""
    work = workspace(grid.shape[1])
    for date in range(len(grid)):
        count = rank_row(grid[date], out[date], work)
        for asset in range(grid.shape[1]):
            out[date, asset] = np.floor((out[date, asset] - 0.5) * number / count) + 1


@kernel
def _quantile(rising: Floats, share: float) -> float:
    place = share * (len(rising) - 1)
    below = int(place)
    return rising[below] + (place - below) * (rising[min(below + 1, len(rising) - 1)] - rising[below])


@kernel
def winsorised(grid: Floats, tail: float, out: Floats) -> None:
    work = workspace(grid.shape[1])
    for date in range(len(grid)):
        rising, _ = sort_row(grid[date], work)
        low, high = (_quantile(rising, tail), _quantile(rising, 1 - tail)) if len(rising) else (np.nan, np.nan)
        for asset in range(grid.shape[1]):
            value = grid[date, asset]
            out[date, asset] = low if value < low else high if value > high else value


@kernel
def neutralised(grid: Floats, groups: Floats, out: Floats) -> None:
    """Each value less the mean of its group. `groups` must be missing wherever `grid` is."""
    work = workspace(grid.shape[1])
    gathered = np.empty(grid.shape[1])
    for date in range(len(grid)):
        labels, places = sort_row(groups[date], work)
        for asset in range(grid.shape[1]):
            out[date, asset] = np.nan
        first = 0
        for at in range(len(labels)):
            gathered[at] = grid[date, places[at]]
            if at + 1 == len(labels) or labels[at + 1] != labels[at]:
                mean, _ = row_moments(gathered[first : at + 1])
                for each in range(first, at + 1):
                    out[date, places[each]] = gathered[each] - mean
                first = at + 1


@kernel
def unless_market_wide(scaled: Floats, raw: Floats, members: Floats, out: Floats) -> None:
    """`scaled`, except on dates when most members have a value and all have the same: scaling would erase it.

    Judged date by date, since whether a series always stays market-wide takes hindsight to know.
    """
    for date in range(len(raw)):
        shared, sharing, absent = np.nan, 0, 0
        for asset in range(raw.shape[1]):
            value = raw[date, asset]
            if np.isnan(value):
                absent += not np.isnan(members[date, asset])
            elif sharing and value != shared:
                sharing = 0
                break
            else:
                shared, sharing = value, sharing + 1
        source = raw if sharing > absent else scaled
        for asset in range(raw.shape[1]):
            out[date, asset] = source[date, asset]
