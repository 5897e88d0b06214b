"""Recognising data that was seen before, however it has been saved, adjusted, cut or extended since."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from outsample.data.panel import Dates, Grid, Panel

Arrays = Mapping[str, NDArray[Any]]

_CODES = 255
"""A level is one of the codes 0 to 254, wrapping round; 255 is a missing one."""
_STEPS_PER_MOVE = 3
_PROBES = 32
_MOVES_COMPARED = 500
_FEWEST_MOVES = 20
_SAME_SERIES_CORRELATION = 0.9
_LARGEST_MOVE = 12
"""In typical moves. Beyond it a bad tick or a missed split would decide the correlation alone."""


class Fingerprint(Protocol):
    """What the ledger needs in order to recognise one kind of data."""

    kind: ClassVar[str]
    """Only fingerprints of one kind are compared."""

    @property
    def arrays(self) -> Arrays:
        """What is stored: numbers, dates or fixed-width text."""

    def overlap(self, stored: Arrays) -> tuple[float, float]:
        """The share of this data that is found in the stored data, and the share of that found in this."""


@dataclass(frozen=True, eq=False)
class SeriesFingerprint:
    """Dated series at one byte a value, compared by how they move: names, order and scale play no part."""

    kind: ClassVar[str] = "series"
    arrays: Arrays

    @classmethod
    def of(cls, dates: Dates, levels: Grid) -> Self:
        """From dates by series, NaN where missing. Levels are such that differences are moves: log prices, yields."""
        by_series = np.ascontiguousarray(levels.T, dtype=np.float32)
        codes = np.full(by_series.shape, _CODES, np.uint8)
        for series, coded in zip(by_series, codes, strict=True):
            known = np.isfinite(series)
            values = series[known]
            moves = np.abs(np.diff(values))
            if len(moves := np.sort(moves[moves > 0])):
                steps = np.rint(values / np.float64(moves[len(moves) // 2]) * _STEPS_PER_MOVE)
                coded[known] = steps - _CODES * np.floor(steps / _CODES)
        return cls({"dates": dates.astype("datetime64[us]"), "codes": np.ascontiguousarray(codes.T)})

    def overlap(self, stored: Arrays) -> tuple[float, float]:
        """Moves are taken between the dates that both have, so a monthly sample of daily prices is recognised."""
        _, mine, theirs = np.intersect1d(self.arrays["dates"], stored["dates"], assume_unique=True, return_indices=True)
        if len(mine) <= _FEWEST_MOVES:
            return 0.0, 0.0
        own, other = self.arrays["codes"], stored["codes"]
        own_moves, other_moves = _moves(own, mine), _moves(other, theirs)
        return _share_found(own, mine, own_moves, other_moves), _share_found(other, theirs, other_moves, own_moves)


def fingerprint_panel(panel: Panel) -> SeriesFingerprint:
    """Of the closing prices. Take it before cutting the panel at a seal."""
    return SeriesFingerprint.of(panel.dates, np.log(panel.close, dtype=np.float32))


def _moves(codes: NDArray[np.uint8], rows: NDArray[np.intp]) -> Grid:
    """An even sample of the moves from each of `rows` to the next; NaN where either end is missing."""
    sample = np.arange(0, len(rows) - 1, -(-len(rows) // _MOVES_COMPARED))
    before, after = codes[rows[sample]].astype(np.int16), codes[rows[sample + 1]].astype(np.int16)
    moves = (after - before + _CODES // 2) % _CODES - _CODES // 2
    limit = _LARGEST_MOVE * _STEPS_PER_MOVE
    return np.where((before == _CODES) | (after == _CODES) | (np.abs(moves) > limit), np.nan, moves)


def _share_found(codes: NDArray[np.uint8], rows: NDArray[np.intp], moves: Grid, other: Grid) -> float:
    """The share of `codes` on the common `rows`, times the share of a few of its series that have a twin in `other`."""
    known, other_known = ~np.isnan(moves), ~np.isnan(other)
    usable = np.flatnonzero(known.sum(axis=0) >= _FEWEST_MOVES)
    if not len(usable):
        return 0.0
    probes = usable[:: -(-len(usable) // _PROBES)]
    x, y, x_known, y_known = np.nan_to_num(moves[:, probes]).T, np.nan_to_num(other), known[:, probes].T, other_known
    pairs = np.maximum(x_known.astype(np.float64) @ y_known, 1)
    x_sum, y_sum = x @ y_known, x_known @ y
    covariance = x @ y - x_sum * y_sum / pairs
    variances = np.maximum((x**2 @ y_known - x_sum**2 / pairs) * (x_known @ y**2 - y_sum**2 / pairs), 0)
    both_moved = np.sign(x) ** 2 @ np.sign(y) ** 2
    twin = (both_moved >= _FEWEST_MOVES) & (covariance > _SAME_SERIES_CORRELATION * np.sqrt(variances))
    present = np.sum(codes != _CODES, axis=1)
    return float(np.sum((pairs * twin).max(axis=1)) / x_known.sum() * present[rows].sum() / present.sum())
