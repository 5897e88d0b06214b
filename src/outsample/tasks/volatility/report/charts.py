"""Models that read a price chart, beside the trailing volatility that the chart hides."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from outsample.display import counted, show
from outsample.fitting.runner import scored_rows
from outsample.problem.problem import Problem
from outsample.problem.splits import Fold
from outsample.results.content import Block, Section
from outsample.tasks.frame.loss_curves import chart_images
from outsample.tasks.volatility.pose import Layout
from outsample.tasks.volatility.report.forecasts import ladder
from outsample.tasks.volatility.run import Run
from outsample.tasks.volatility.study import CHART_BARS, TRAILING, Study

_SHOWN_QUANTILES = (0.02, 0.35, 0.65, 0.98)


def sample_images(study: Study, problem: Problem, folds: Sequence[Fold], layout: Layout) -> list[Block]:
    """Charts from calm to wild, by their trailing volatility."""
    if "charts" not in problem.inputs:
        return []
    rows, unfitted = scored_rows(folds), problem.inputs["unfitted"]
    trailing = unfitted.values[rows, unfitted.names.index(TRAILING)]
    picked = np.unique((np.array(_SHOWN_QUANTILES) * len(rows)).astype(int))
    picked = np.argpartition(trailing, picked)[picked]
    panel = study.panel
    captions = [
        f"{panel.tickers[layout.asset[at]] * study.is_panel} {show(panel.dates[layout.bar[at]])}: "
        f"{trailing[at]:.0%}".strip()
        for at in picked
    ]
    charts: Any = problem.inputs["charts"].values
    return chart_images(charts[rows[picked]], captions)


def what_the_image_hides(run: Run) -> Section:
    outcomes, title = run.scored.outcomes, "What the chart hides"
    readers = [name for name in outcomes if run.fits[name].entry.inputs == "charts"]
    if not readers:
        return Section(title, [])
    found = "; ".join(f"{name} {show(outcomes[name].metrics['corr'], '.2f')}" for name in (*readers, TRAILING))
    text = (
        f"A calm month and a wild one are drawn equally tall. The baseline {TRAILING}, which the captions give, is the "
        f"figure that this hides: volatility over the chart's own {counted(CHART_BARS, run.study.period)}. "
        f"Correlation with what followed: {found}."
    )
    return Section(
        title, [text, *run.images, ladder(run, [*(each for each in readers if each in run.style), TRAILING])]
    )
