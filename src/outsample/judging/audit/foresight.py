"""Inputs set directly against the returns that follow them: all that can be asked of numbers made elsewhere."""

import numpy as np
from numpy.typing import NDArray

from outsample.data.panel import Grid, Mask, Panel
from outsample.judging.audit.plausibility import Limits
from outsample.problem.holding import holding_returns
from outsample.problem.ranking import Ordering, rank_ic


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
            name: (Ordering.of(grid[days]), Limits.of(panel, bars)) for name, (grid, bars) in returns.items()
        }

    def screen(self, subject: str, values: Grid) -> tuple[str | None, NDArray[np.intp]]:
        """The evidence against `values`, given on `days` alone, and those days with the most prescient first."""
        ordering = Ordering.of(np.where(self._rows, values, np.float32("nan")))
        fault, surprise = None, np.zeros(len(self.days))
        for name, (returns, limits) in self._targets.items():
            ic, names = rank_ic(ordering, returns), np.minimum(ordering.count, returns.count)
            surprise = np.fmax(surprise, np.abs(ic) * np.sqrt(names))
            if not fault and (evidence := limits.correlation(ic, names)):
                fault = f"{subject} is too good to be true: against {name}, {evidence}."
        return fault, self.days[np.argsort(-surprise, kind="stable")]
