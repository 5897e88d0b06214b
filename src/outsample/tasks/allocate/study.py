"""When weights are chosen, from which returns and among which assets: all by what was known on the day."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from outsample.data.kinds import kind_of
from outsample.data.moves import bar_returns
from outsample.data.panel import Grid, Mask, Panel, dates_per_year
from outsample.data.prices import read_prices
from outsample.data.reading.shapes import NotPricesError
from outsample.data.tables import read_series
from outsample.errors import InputError
from outsample.judging.ledger.fingerprint import fingerprint_panel
from outsample.judging.ledger.trials import Ledger
from outsample.models.components import tamed
from outsample.models.inputs import Floats
from outsample.options import day_after
from outsample.problem.splits import Fold, Schedule
from outsample.problem.timing import incomplete_dates
from outsample.problem.windows import seasoned
from outsample.tasks.allocate.options import WINDOWS, AllocateOptions
from outsample.tasks.allocate.views import Views, implied_returns, read_views

_FEWEST_RETURNS = 5


@dataclass(frozen=True, eq=False)
class Decision:
    """One date's choice of weights."""

    rows: NDArray[np.intp]
    """The returns that it rests on; the last is that date's."""
    expected: Floats
    """For each asset; NaN unless it is eligible."""

    @property
    def date(self) -> int:
        return int(self.rows[-1])

    @property
    def eligible(self) -> Mask:
        return ~np.isnan(self.expected)

    @property
    def fold(self) -> Fold:
        return Fold(self.rows, self.rows[:0], self.rows[-1:])


@dataclass(frozen=True, eq=False)
class Study:
    options: AllocateOptions
    panel: Panel
    given: Panel
    """The prices before a sealed period was cut off."""
    ledger: Ledger
    returns: Grid
    views: Views | None

    @classmethod
    def of(cls, options: AllocateOptions) -> Self:
        given = _prices(options)
        ledger = Ledger(fingerprint_panel(given), options)
        last = ledger.last_date(given.dates)
        panel = given if last == given.dates[-1] else given.until(last)
        start = ledger.first_scored(options.start, last)
        views = None if options.expected is None else read_views(options.expected, options.expected_entry, panel)
        train, trade = WINDOWS[panel.frequency]
        earlier = int(np.searchsorted(panel.dates, np.datetime64(start))) if start else len(panel.dates) // 2
        resolved: dict[str, Any] = {
            "seal": ledger.seal,
            "start": start,
            "train": options.train or (None if options.split else max(min(train, earlier), _FEWEST_RETURNS)),
            "trade": options.trade or trade,
            "components": options.components or (3 if options.covariance == "factors" else None),
        }
        if views:
            panel = replace(panel, findings=(*panel.findings, *views.findings))
            resolved |= {
                "expected": views.source,
                "expected_entry": views.name,
                "expected_ic": options.expected_ic or 0.05,
            }
        return cls(options.model_copy(update=resolved), panel, given, ledger, bar_returns(panel), views)

    @property
    def last_date(self) -> int:
        """The last date on which weights may be chosen."""
        stop = len(self.panel.dates)
        if self.options.end:
            stop = int(np.searchsorted(self.panel.dates, np.datetime64(day_after(self.options.end))))
        if self.views and not self.options.split:
            stop = min(stop, int(self._viewed[-1]) + (self.options.trade or 0))
        return stop - 1

    @property
    def _viewed(self) -> NDArray[np.intp]:
        assert self.views is not None
        return np.flatnonzero(~np.isnan(self.views.scores).all(axis=1))

    def decide(self, date: int) -> Decision:
        options, panel = self.options, self.panel
        whole = options.window == "expanding" or not options.train
        rows = np.arange(1 if whole else max(date + 1 - (options.train or 0), 1), date + 1)
        window = self.returns[rows[0] : date + 1]
        eligible, expected = panel.member[date] & panel.has_bar[date], np.full(len(panel.tickers), np.nan)
        eligible &= seasoned(window)
        if eligible.any():
            returns = tamed(np.compress(eligible, window, axis=1))
            if self.views:
                scores = self.views.scores[date, eligible]
                expected[eligible] = implied_returns(returns, scores, options.expected_ic or 0, options.trade or 1)
            else:
                expected[eligible] = returns.mean(axis=0)
        return Decision(rows, expected)

    def schedule(self) -> tuple[slice, NDArray[np.intp], list[Decision]]:
        """The signal dates that are scored, those on which the book trades, and the decisions behind the trades."""
        options, dates = self.options, self.panel.dates
        stop = min(self.last_date + 1, len(dates) - incomplete_dates(options.entry))
        start = np.datetime64(options.start) if options.start else None
        if options.split:
            frozen = int(np.searchsorted(dates, np.datetime64(day_after(options.split)))) - 1
            first = frozen if start is None else max(frozen, int(np.searchsorted(dates, start)))
            if frozen < _FEWEST_RETURNS or first >= stop:
                raise InputError(
                    f"--split {options.split} leaves too few dates to train on or to score. Choose one well inside "
                    f"{dates[0]} to {dates[stop - 1]}."
                )
            decisions = [self.decide(frozen)]
        else:
            first = Schedule(options.train or 0, 1, start=start).openings(dates[: max(stop, 0)])[0]
            first = self._first_with_choice(first, stop)
            decisions = [self.decide(date) for date in range(first, stop, options.trade or 1)]
            decisions = [each for each in decisions if each.eligible.any()]
        if stop - first < 2 or max((each.eligible.sum() for each in decisions), default=0) < 2:
            raise InputError(
                f"{self.panel.source.name} has fewer than two assets with enough history, or fewer than two dates to "
                "score them on. Give more assets or dates, or a smaller --train."
            )
        trades = np.arange(first, stop, options.trade) if options.split else np.array([each.date for each in decisions])
        return slice(first, stop), trades, decisions

    def _first_with_choice(self, first: int, stop: int) -> int:
        """Not before there are members to choose among and, if there are to be scores, scores."""
        ready = (self.panel.member & self.panel.has_bar).sum(axis=1) > 1
        if self.views:
            ready &= np.isin(np.arange(len(ready)), self._viewed)
            if not ready[first:stop].any():
                raise InputError(
                    f"--expected has scores from {self.panel.dates[self._viewed[0]]} to "
                    f"{self.panel.dates[self._viewed[-1]]}, and none falls on a date that can be scored. Change "
                    "--start, --end or --train."
                )
        candidates = (int(date) for date in first + np.flatnonzero(ready[first:stop]))
        return next((date for date in candidates if self.decide(date).eligible.sum() > 1), stop)

    def periods_per_year(self, decisions: Sequence[Decision]) -> float:
        """Counted on the first window, so that later dates cannot change an earlier target."""
        rows = decisions[0].rows
        return dates_per_year(self.panel.dates[rows[0] - 1 : rows[-1] + 1])


def _prices(options: AllocateOptions) -> Panel:
    """Ken French's files say that they hold returns, and in what unit. Any other file of returns must be told."""
    try:
        return read_prices(options.prices, **options.reading())
    except NotPricesError:
        unlisted = options.model_copy(update={"members": None})
        if kind_of(options.prices, unlisted) != "returns":
            raise
        if "units" not in (table := read_series(options.prices, options)).understood:
            raise
    panel = read_prices(table.frame, options.members, columns="return=*")
    return replace(panel, source=replace(panel.source, name=table.name))
