"""Too good to be true. Each test returns its evidence as a clause, or None, and allows for sampling noise."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from outsample.data.panel import Panel
from outsample.judging.scores import Floats
from outsample.judging.sharpe import MOST_SHARPE
from outsample.judging.statistics import effective_sample_size

NAME = "Too good to be true"

_ERRORS = 3
"""How many standard errors beyond a limit a figure must lie."""
_DAILY_IC, _MOST_IC = 0.2, 0.35
_BAR_DAYS = {"intraday": 1, "daily": 1, "weekly": 5, "monthly": 21}
_PERFECT_IC, _DISMAL_IC, _FEWEST_NAMES, _FEWEST_PERFECT_DATES = 0.95, -0.8, 10, 3
_HIT_RATE, _BOLDEST_SHARES, _FEWEST_PICKS = 0.85, (0.001, 0.005), 100


@dataclass(frozen=True)
class Limits:
    """What an honest forecast of returns over `horizon` bars could reach."""

    horizon: int
    rank_ic: float
    periods_per_year: float

    @classmethod
    def of(cls, panel: Panel, horizon: int) -> Self:
        # Slow predictors add up over a longer hold: 0.2 for a day, 0.24 for a week, 0.29 for a month.
        days = _BAR_DAYS[panel.frequency] * horizon
        return cls(horizon, min(_DAILY_IC * days**0.125, _MOST_IC), panel.periods_per_year)

    def correlation(self, ic: Floats, names: NDArray[Any]) -> str | None:
        """A mean rank IC beyond the limit, or dates that were ranked perfectly. Either sign will do."""
        known = ~np.isnan(ic)
        ic, names = ic[known], names[known]
        if len(ic) < 2:
            return None
        # A few dates can agree by chance, so the spread is taken as no less than that of random rankings.
        variance = max(ic.var(ddof=1), np.mean(1 / np.maximum(names - 1, 1)))
        error = np.sqrt(variance / effective_sample_size(ic, self.horizon))
        if abs(ic.mean()) - _ERRORS * error > self.rank_ic:
            return f"its mean rank IC is {ic.mean():+.2f}, where no honest forecast exceeds {self.rank_ic:.2f}"
        for signed in (ic[names >= _FEWEST_NAMES], -ic[names >= _FEWEST_NAMES]):
            # A strong common factor orders names almost perfectly too, but as often the wrong way round.
            perfect, dismal = np.count_nonzero(signed > _PERFECT_IC), np.count_nonzero(signed < _DISMAL_IC)
            if perfect >= _FEWEST_PERFECT_DATES * self.horizon + 2 * dismal:
                return f"on {perfect:,} of {len(ic):,} dates its rank IC is beyond {_PERFECT_IC}"
        return None

    def sharpe(self, gross: Floats, mean_ic: float, names: float) -> str | None:
        """A Sharpe ratio above 10 that twice its rank IC, bet on every name, could not earn (Grinold, 1989)."""
        if len(gross) < 3 or not gross.std():
            return None
        ratio, annual = gross.mean() / gross.std(ddof=1), np.sqrt(self.periods_per_year)
        limit = max(min(2 * abs(mean_ic), self.rank_ic) * np.sqrt(names), MOST_SHARPE / annual)
        if ratio - _ERRORS * np.sqrt((1 + ratio**2 / 2) / effective_sample_size(gross)) <= limit:
            return None
        return (
            f"its gross Sharpe ratio is {ratio * annual:.0f}, where a rank IC of {mean_ic:+.3f} on {names:.0f} names "
            f"could earn {limit * annual:.0f} at most"
        )

    def boldest(self, scores: NDArray[Any], lead: NDArray[Any], days: NDArray[Any]) -> str | None:
        """The most extreme scores are nearly always right, as when a few rows hold their own outcome.

        For each row: its score, its return less the date's median, and a number for its date.
        """
        known = np.isfinite(scores) & ~np.isnan(lead)
        scores, lead, days = scores[known], lead[known], days[known]
        sizes = [max(int(share * len(scores)), _FEWEST_PICKS) for share in _BOLDEST_SHARES]
        if len(scores) < 20 * sizes[-1]:
            return None
        centred = scores - (np.bincount(days, scores) / np.maximum(np.bincount(days), 1)).astype(np.float32)[days]
        for side, sign in (("highest", 1), ("lowest", -1)):
            picks = np.flatnonzero(sign * centred >= np.partition(sign * centred, -sizes[-1])[-sizes[-1]])
            picks = picks[np.argsort(-sign * centred[picks], kind="stable")]
            for size in sizes:
                rate = (1 + sign * np.sign(lead[picks[:size]]).mean()) / 2
                # Picks of one date, or of one holding period, win or lose together.
                bets = len(np.unique(days[picks[:size]] // self.horizon))
                if rate - _ERRORS * np.sqrt(_HIT_RATE * (1 - _HIT_RATE) / bets) > _HIT_RATE:
                    return f"{rate:.0%} of its {size:,} {side} scores fell on the right side of the median"
        return None
