"""The target and every input, as feature expressions. All volatilities are annualised fractions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from outsample.data.health import after_holes
from outsample.data.panel import Panel
from outsample.tasks.frame.vix import VIX
from outsample.tasks.volatility.options import WINDOWS, Measure
from outsample.tasks.volatility.reading import REALISED, has_prices

EWMA_DECAY = 0.94

_UNBROKEN = "unbroken"
_RETURN = f"(log(1 + returns) * {_UNBROKEN})"
# Parkinson (1980). A bar with no range, as in old index histories, still moved as far as its close did.
_RANGE = f"where(fill_missing(high > low, 0), log(high / low) / {math.sqrt(4 * math.log(2))}, abs({_RETURN}))"
_MOVES: dict[Measure, str] = {"returns": f"abs({_RETURN})", "range": _RANGE, "realised": f"sqrt({REALISED})"}

_USUAL_BARS_A_YEAR = (252, 260, 365, 52, 12, 4)
_DAYS_COUNTED, _DAYS_A_YEAR = 731, 365.25


def bars_a_year(panel: Panel) -> float:
    """Counted on the first two years, so that later data cannot rescale a forecast; 251.3 is the usual 252."""
    days = np.r_[0, np.cumsum(np.diff(panel.dates)[~after_holes(panel)[1:]] / np.timedelta64(1, "D"))]
    last = max(int(np.searchsorted(days, _DAYS_COUNTED, side="right")) - 1, 1)
    counted = float(last * _DAYS_A_YEAR / days[last])
    nearest = min(_USUAL_BARS_A_YEAR, key=lambda usual: abs(counted / usual - 1))
    return nearest if abs(counted / nearest - 1) < 0.02 else round(counted, 1)


def measurable(panel: Panel) -> Panel:
    """The panel that the expressions read. The move across a hole in the calendar is no bar's return."""
    unbroken = np.where(after_holes(panel), np.nan, 1).astype(np.float32)[:, None]
    return replace(panel, characteristics={**panel.characteristics, _UNBROKEN: np.broadcast_to(unbroken, panel.shape)})


def has_ranges(panel: Panel) -> bool:
    return panel.high is not None and panel.low is not None and bool((panel.high > panel.low).any())


@dataclass(frozen=True)
class Measures:
    """What one study's entries read. Each property maps names to expressions."""

    measure: Measure
    horizon: int
    bars_a_year: float
    har_bars: tuple[int, int, int]
    level_bars: int | None
    """On a panel, the window of each name's own level, which stands in for an intercept of its own."""
    ranges: bool
    prices: bool
    vix: bool

    @classmethod
    def of(cls, panel: Panel, measure: Measure, horizon: int) -> "Measures":
        windows = WINDOWS[panel.frequency]
        level_bars = windows.year if len(panel.tickers) > 1 else None
        ranges, vix = has_ranges(panel) and measure != "range", VIX in panel.characteristics
        return cls(measure, horizon, bars_a_year(panel), windows.har, level_bars, ranges, has_prices(panel), vix)

    @property
    def pooled(self) -> bool:
        return self.level_bars is not None

    def _annual(self, expression: str) -> str:
        return f"{math.sqrt(self.bars_a_year)} * {expression}"

    def _root_mean_square(self, move: str, bars: int) -> str:
        return self._annual(move if bars == 1 else f"sqrt(max(ts_mean({move} * {move}, {bars}), 0))")

    def trailing(self, bars: int) -> str:
        """Volatility over the last `bars`. The target is this, a horizon later."""
        if self.measure == "returns" and bars > 1:
            return self._annual(f"ts_std({_RETURN}, {bars})")
        return self._root_mean_square(_MOVES[self.measure], bars)

    @property
    def move(self) -> str:
        """One bar's volatility."""
        return self._annual(_MOVES[self.measure])

    @property
    def ewma(self) -> str:
        move = _MOVES[self.measure]
        return self._annual(f"sqrt(max(ts_ewma({move} * {move}, {math.log(0.5) / math.log(EWMA_DECAY)}), 0))")

    @property
    def month(self) -> str:
        """Volatility over HAR's long window. Every row has it."""
        return self._root_mean_square(_MOVES[self.measure], self.har_bars[-1])

    def _terms(self, name: str, move: str, windows: Sequence[int]) -> dict[str, str]:
        """Where gaps or a short history leave a window too empty, the month stands in."""
        return {f"{name}_{n}": f"fill_missing({self._root_mean_square(move, n)}, {self.month})" for n in windows}

    @property
    def har(self) -> dict[str, str]:
        return self._terms("volatility", _MOVES[self.measure], self.har_bars) | self._level

    @property
    def _level(self) -> dict[str, str]:
        return self._terms("volatility", _MOVES[self.measure], [self.level_bars] if self.level_bars else [])

    @property
    def extras(self) -> dict[str, str]:
        """What har_plus reads and HAR does not."""
        terms = self._terms("range", _RANGE, self.har_bars) if self.ranges else {}
        if self.prices:
            bars = self.har_bars[1]
            terms[f"leverage_{bars}"] = self._annual(f"fill_missing(ts_mean(max(-{_RETURN}, 0), {bars}), 0)")
        return terms | self._vix

    @property
    def _vix(self) -> dict[str, str]:
        return {"vix": f"{VIX} / 100"} if self.vix else {}

    def channels(self, *, everything: bool) -> dict[str, str]:
        """What a sequence model reads of each bar."""
        plain = {"volatility": self.move, **self._level}
        extras = {"range": self._annual(_RANGE)} if self.ranges else {}
        if self.prices:
            extras["fall"] = self._annual(f"max(-{_RETURN}, 0)")
        return plain | extras | self._vix if everything else plain
