"""Each entry's losses, hits and returns by date, and the evidence and metrics that sum them up."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from outsample.data.health import after_holes, implausible_ticks
from outsample.data.panel import Dates, Grid, Mask, dates_per_year
from outsample.fitting.runner import scored_rows
from outsample.judging.evidence import Evidence
from outsample.judging.scores import Floats
from outsample.judging.statistics import clark_west, newey_west_t
from outsample.portfolio.backtest import drawdown
from outsample.problem.losses import row_losses
from outsample.problem.problem import RowIndex
from outsample.tasks.frame.verdicts import MAIN, Question
from outsample.tasks.timing.forecasts import Forecasts
from outsample.tasks.timing.pose import Posed
from outsample.tasks.timing.study import Study
from outsample.tasks.timing.trading import Book, sides, wanted_positions

TRADING = "trading"
"""The name of the second verdict."""
_WITHOUT_TICKS = "with implausible ticks and holes in the calendar left out"


@dataclass(frozen=True, eq=False)
class Scored:
    """Over the test rows that have an outcome. Arrays by entry are seeds by dates."""

    study: Study
    rows: RowIndex
    dates: Dates
    target: Grid
    outputs: Mapping[str, Grid]
    losses: Mapping[str, Floats]
    hits: Mapping[str, Floats]
    """1 for a right call and 0 for a wrong one; a half, for two classes, where there is no view."""
    books: Mapping[str, Book]
    periods_per_year: float
    doubted: Mask

    @classmethod
    def of(cls, study: Study, posed: Posed, forecasts: Forecasts) -> Self:
        options, rows = study.options, scored_rows(posed.folds)
        rows = rows[np.isfinite(posed.target[rows])]
        outputs = {name: each[:, : len(rows)] for name, each in forecasts.outputs.items()}
        target, dates = posed.target[rows], study.market.panel.dates[posed.bars]
        loss: Any = "log loss" if options.classifies else "squared error"
        losses = {name: np.array([row_losses(loss, one, target) for one in each]) for name, each in outputs.items()}
        ones = np.ones((1, len(rows)))
        calls = {name: sides(each, options) for name, each in outputs.items()} | {"always_long": ones}
        if options.target == "classes":
            hits = {name: (each == target - 1).astype(float) for name, each in calls.items()}
        else:
            hits = {name: (1 + each * np.where(posed.returns[rows] > 0, 1, -1)) / 2 for name, each in calls.items()}
        per_year = dates_per_year(dates)
        market, cash = (each[rows] for each in posed.trades.growth(1))
        wanted = {name: wanted_positions(study, posed, rows, each) for name, each in outputs.items()}
        books = {
            name: Book.of(each, market, cash, options, per_year)
            for name, each in {**wanted, "always_long": ones}.items()
        }
        return cls(
            study, rows, dates[rows], target, outputs, losses, hits, books, per_year, _doubted(study, posed, rows)
        )

    @property
    def loss_name(self) -> str:
        return "log_loss" if self.study.options.classifies else "mse"

    def questions(self) -> dict[str, Question]:
        options, rivals = self.study.options, ("mean", "zero")
        forecast = Evidence(self.loss_name, self.losses, rivals, self.dates, False, overlap=options.horizon)
        hits = Evidence("accuracy", self.hits, (*rivals, "always_long"), self.dates, overlap=options.horizon)
        nets = {name: book.net for name, book in self.books.items()}
        # In a falling market, staying long is beaten by anything: so the mean's position and cash are rivals too.
        trading = replace(hits, metric="net_sharpe", values=nets, statistic="sharpe")
        # As a share of the mean's, squared error gives the same verdict, and an edge that reads as R².
        usual = self.losses["mean"].mean() or 1
        r2 = {name: 1 - each / usual for name, each in self.losses.items()}
        asked = {
            "mse": Question(
                replace(forecast, metric="r2_oos", values=r2, higher_is_better=True),
                "squared error",
                "+.2%",
                " of R²",
            ),
            "log_loss": Question(forecast, "log loss", "+.4f"),
            "accuracy": Question(hits, "accuracy", "+.1%"),
            "net_sharpe": Question(
                replace(trading, periods_per_year=self.periods_per_year), "net Sharpe ratio", "+.2f"
            ),
        }
        chosen = {MAIN: asked[options.metric or self.loss_name], TRADING: asked["net_sharpe"]}
        return {name: replace(each, stress=self._stress(each.evidence)) for name, each in chosen.items()}

    def _stress(self, evidence: Evidence) -> dict[str, Evidence]:
        if not self.doubted.any():
            return {}
        values = {name: each[:, ~self.doubted] for name, each in evidence.values.items()}
        return {_WITHOUT_TICKS: replace(evidence, values=values, units=self.dates[~self.doubted])}

    def metrics(self, name: str) -> dict[str, float | None]:
        """Means over seeds. `always_long` forecasts nothing but the direction."""
        book, root_year, horizon = self.books[name], np.sqrt(self.periods_per_year), self.study.options.horizon

        def sharpe(returns: Grid) -> float:
            deviation = returns.std(axis=1, ddof=1)
            return float(np.mean(returns.mean(axis=1) / np.where(deviation > 0, deviation, np.inf)) * root_year)

        lead = self.hits[name].mean(axis=0) - self.hits["always_long"][0]
        return {
            **self._forecast_metrics(name),
            "accuracy": float(self.hits[name].mean()),
            "accuracy_over_always_long": float(lead.mean()),
            "accuracy_p": float(ndtr(-newey_west_t(lead, horizon))) if np.ptp(lead) else None,
            "gross_sharpe": sharpe(book.gross),
            "net_sharpe": sharpe(book.net),
            "net_mean": float(book.net.mean()),
            "max_drawdown": float(np.mean([drawdown(each).min() for each in book.net])),
            "turnover": float(book.traded.mean()),
            "share_long": float((book.position > 0).mean()),
        }

    def _forecast_metrics(self, name: str) -> dict[str, float | None]:
        if name not in self.outputs:
            return dict.fromkeys((self.loss_name, "r2_oos"))
        outputs, mean = self.outputs[name].astype(float), self.outputs["mean"][0].astype(float)
        outcome = self.target[:, None] == np.arange(3) if outputs.ndim == 3 else self.target
        usual = np.mean((mean - outcome) ** 2)
        found = {
            self.loss_name: float(self.losses[name].mean()),
            "r2_oos": float(1 - np.mean((outputs - outcome) ** 2) / usual) if usual else None,
        }
        if not self.study.options.classifies and name not in ("mean", "zero"):
            test = clark_west(self.target, outputs.mean(axis=0), mean, self.study.options.horizon)
            found |= {"clark_west_t": test.statistic, "clark_west_p": test.p_value}
        return found


def _doubted(study: Study, posed: Posed, rows: RowIndex) -> Mask:
    """The rows whose outcome, or whose own bar, holds an implausible tick or the move across a hole."""
    panel = study.market.panel
    ticks = np.r_[0, np.cumsum(implausible_ticks(panel)[:, 0] | after_holes(panel))]
    return ticks[posed.trades.bars[rows + study.options.horizon] + 1] > ticks[posed.bars[rows]]
