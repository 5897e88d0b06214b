"""Inputs set directly against the returns that follow them: all that can be asked of numbers made elsewhere."""

import numpy as np
from numpy.typing import NDArray

from outsample.data.panel import Grid, Mask, Panel
from outsample.judging.audit.plausibility import Limits
from outsample.problem.holding import holding_returns
from outsample.problem.ranking import Ordering, rank_ic

_SAME_RETURN, _SMALLEST_RETURN = 1e-6, 1e-4
_FEWEST_COPIES, _TIMES_CHANCE = 30, 3


class Foresight:
    """The returns after the `rows` of some `days`, sorted once for every input that is screened."""

    def __init__(self, panel: Panel, rows: Mask, days: NDArray[np.intp], earned: Grid, horizon: int) -> None:
        self.days, self._rows = days, rows[days]
        # A book that trades a bar later cannot earn the next bar's return, but an input that holds it still leaks.
        returns = {
            "the returns that it is to predict": (earned, horizon),
            "the next bar's returns": (holding_returns(panel, "same_close", 1).returns, 1),
        }
        self._targets = {
            name: (grid, Ordering.of(grid[days]), Limits.of(panel, bars)) for name, (grid, bars) in returns.items()
        }

    def screen(self, subject: str, values: Grid) -> tuple[str | None, NDArray[np.intp]]:
        """The evidence against `values`, given on `days` alone, and those days with the most prescient first."""
        values = np.where(self._rows, values, np.float32("nan"))
        ordering = Ordering.of(values)
        fault, surprise = None, np.zeros(len(self.days))
        for name, (grid, returns, limits) in self._targets.items():
            ic, names = rank_ic(ordering, returns), np.minimum(ordering.count, returns.count)
            surprise = np.fmax(surprise, np.abs(ic) * np.sqrt(names))
            if not fault and (evidence := limits.correlation(ic, names) or self._copies(values, grid)):
                fault = f"{subject} is too good to be true: against {name}, {evidence}."
        return fault, self.days[np.argsort(-surprise, kind="stable")]

    def _copies(self, values: Grid, returns: Grid) -> str | None:
        """Returns pasted into a few rows move no correlation, but they match to the last digit."""

        def matches(later: Grid) -> int:
            return int(np.count_nonzero(np.abs(later[np.abs(values - later) <= _SAME_RETURN]) >= _SMALLEST_RETURN))

        # A price that bounces between two ticks repeats its returns honestly, and then it does so two bars later too.
        copies, chance = (matches(returns.take(self.days + bars, axis=0, mode="clip")) for bars in (0, 2))
        if copies < _FEWEST_COPIES + _TIMES_CHANCE * chance:
            return None
        return f"{copies:,} of its values equal the return itself, where chance explains about {chance:,}"
