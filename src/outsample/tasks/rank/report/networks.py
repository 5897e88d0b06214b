"""The networks' loss curves, and the charts that a chart network scored highest and lowest."""

import numpy as np

from outsample.display import show
from outsample.results.content import Block, Section
from outsample.tasks.frame.loss_curves import chart_images, loss_curves
from outsample.tasks.rank.run import Run
from outsample.tasks.rank.windows import charts_of

_SHOWN_A_SIDE = 3


def networks(run: Run) -> Section:
    trained = loss_curves(run.fitted)
    readers = [name for name in run.by_promise if name in run.study.readers("charts")]
    return Section(trained.title, [*trained.blocks, *(_charts(run, readers[0]) if readers else ())])


def _charts(run: Run, name: str) -> list[Block]:
    panel, day = run.study.panel, run.layout.dates.stop - 1
    assets = np.flatnonzero(run.layout.predicted[day])
    order = np.argsort(-run.fitted[name].outputs[0, -len(assets) :], kind="stable")
    places = sorted({*range(len(order))[:_SHOWN_A_SIDE], *range(len(order))[-_SHOWN_A_SIDE:]})
    rows = np.zeros(panel.shape, bool)
    rows[day, assets] = True
    captions = [f"{panel.tickers[assets[order[place]]]}, {place + 1} of {len(order)}" for place in places]
    return [
        *chart_images(charts_of(run.study, rows)[order[places]], captions),
        f"These are the names that {name} ranked highest and lowest on {show(panel.dates[day])}.",
    ]
