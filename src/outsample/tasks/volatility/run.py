"""A finished volatility study: all that its summary and report are drawn from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from outsample.fitting.runner import Fits
from outsample.results.charts import Styles, styles
from outsample.results.content import Block
from outsample.results.formats import Heading
from outsample.tasks.frame.sections import MOST_DESCRIBED
from outsample.tasks.frame.verdicts import Verdicts
from outsample.tasks.volatility.pose import Layout
from outsample.tasks.volatility.scoring import Scored
from outsample.tasks.volatility.study import Study

HEADINGS = {
    "corr": Heading("Correlation", ".3f"),
    "corr_within": Heading("Within names", ".3f"),
    "rmse": Heading("RMSE", ".2%"),
    "qlike": Heading("QLIKE", ".4f"),
}


@dataclass(frozen=True, eq=False)
class Run:
    study: Study
    layout: Layout
    fits: Fits
    scored: Scored
    verdicts: Verdicts
    images: list[Block]
    """A few of the charts that a model read, if any did."""

    @property
    def heading(self) -> Heading:
        """Of the deciding metric."""
        return HEADINGS[self.study.options.metric]

    @property
    def edge_spec(self) -> str:
        return f"+{self.heading.spec}"

    def level(self, name: str) -> float:
        return self.scored.outcomes[name].metrics[self.study.options.metric]

    @property
    def best_baseline(self) -> str:
        return min(self.study.baselines, key=self.level)

    @property
    def charted(self) -> list[str]:
        """As many models as one chart can tell apart."""
        return self.verdicts.by_promise[:MOST_DESCRIBED]

    @property
    def style(self) -> Styles:
        return styles(self.charted, self.study.baselines)

    def forecast(self, name: str) -> NDArray[np.float32]:
        """The first seed's, on the rows with an outcome. A mean of seeds would be a better model than any judged."""
        return self.scored.forecasts[name][0, self.scored.known]

    @property
    def target(self) -> NDArray[np.float32]:
        return self.layout.target[self.scored.known]
