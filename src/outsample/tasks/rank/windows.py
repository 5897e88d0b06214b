"""What the sequence and chart networks read of each ranked name."""

import numpy as np

from outsample.data.panel import Mask
from outsample.features.compute import feature_matrix
from outsample.features.images import PANEL_GRIDS, Charts
from outsample.features.sequences import Sequences
from outsample.problem.problem import Columns
from outsample.tasks.rank.study import Study


def window_inputs(study: Study, rows: Mask) -> dict[str, Columns]:
    """Those that some model of the study reads."""
    inputs = {}
    if study.readers("sequences"):
        inputs["sequences"] = Columns(_sequences(study, rows), tuple(each.name for each in study.channels))
    if study.readers("charts"):
        inputs["charts"] = Columns(charts_of(study, rows), Charts.NAMES)
    return inputs


def charts_of(study: Study, rows: Mask) -> Charts:
    panel, bars = study.panel, study.options.chart_bars
    # The first bar's moving average reaches back as far again.
    dates = _reach(rows, 2 * bars)
    grids = {name: grid[dates] for name in PANEL_GRIDS if (grid := getattr(panel, name)) is not None}
    return Charts.of_prices(rows[dates], **grids, bars=bars)


def _sequences(study: Study, rows: Mask) -> Sequences:
    options, length = study.options, study.options.lookback or 1
    dates = _reach(rows, length)
    cells = np.zeros(rows.shape, bool)
    cells[dates] = study.panel.has_bar[dates] & rows.any(axis=0)
    grids = np.full((*rows[dates].shape, len(study.channels)), np.nan, np.float32)
    grids[cells[dates]] = feature_matrix(study.panel, study.channels, cells, scale=options.scale, jobs=options.jobs)
    return Sequences.of(list(np.moveaxis(grids, 2, 0)), rows[dates], length)


def _reach(rows: Mask, bars: int) -> slice:
    """The dates that windows of this many bars cover."""
    days = np.flatnonzero(rows.any(axis=1))
    return slice(max(int(days[0]) + 1 - bars, 0), int(days[-1]) + 1)
