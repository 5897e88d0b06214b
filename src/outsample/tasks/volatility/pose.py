"""From a study to a problem and its folds: which bars get a forecast, from what, and with what outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outsample.data.health import after_holes
from outsample.data.panel import Grid, Mask
from outsample.data.spans import Positions
from outsample.display import counted, show
from outsample.errors import InputError
from outsample.features.compute import feature_matrix
from outsample.features.images import PANEL_GRIDS, Charts
from outsample.features.sequences import Sequences
from outsample.fitting.runner import scored_rows
from outsample.options import day_after
from outsample.problem.problem import Columns, Problem
from outsample.problem.splits import Fold, Schedule, dated_fold, walk_forward
from outsample.tasks.frame.vix import VIX
from outsample.tasks.volatility.floors import floors
from outsample.tasks.volatility.measures import measurable
from outsample.tasks.volatility.options import WINDOWS
from outsample.tasks.volatility.study import CHART_BARS, HAR_PLUS, LABEL, Study

_FEWEST_TO_TRAIN = 20
_GARCH_BARS = 1000
"""Even at a beta of 0.99, a bar this old has a 20,000th of the weight of the newest."""


@dataclass(frozen=True, eq=False)
class Layout:
    """For each of the runner's outputs, its cell in the panel, its outcome and the least that it may be."""

    bar: Positions
    asset: Positions
    target: NDArray[np.float32]
    """NaN where the horizon runs past the data, or across a hole in the calendar."""
    floor: NDArray[np.float32]
    fold_starts: tuple[int, ...]
    """The bar on which each fold opens."""

    def forecasts(self, outputs: NDArray[np.float32]) -> NDArray[np.float32]:
        """Outputs as they are judged and saved. QLIKE has no bound as a forecast nears zero."""
        return np.maximum(outputs, self.floor)


@dataclass(frozen=True, eq=False)
class Posed:
    """What the runner needs, and how to read its outputs."""

    problem: Problem
    rows: Mask
    """The cells that are the problem's rows. The last bars are among them, though they have no label yet."""
    month: Grid
    """Each row's volatility over HAR's long window, and NaN in other cells."""
    year_bars: int

    def layout(self, folds: Sequence[Fold]) -> Layout:
        bar, asset = np.nonzero(self.rows)
        least = [
            floors(self.month[bar[fold.train[0]] : bar[fold.train[-1]] + 1], self.year_bars)[asset[fold.test]]
            for fold in folds
        ]
        tested, starts = scored_rows(folds), tuple(int(bar[fold.test[0]]) for fold in folds)
        return Layout(bar[tested], asset[tested], self.problem.labels[LABEL][tested], np.concatenate(least), starts)


def pose(study: Study) -> Posed:
    """Choose the rows by what each date knew, then compute inputs and labels for those alone."""
    panel, measures, horizon = study.panel, study.measures, study.measures.horizon
    month, move, span, ewma = _grids(study, measures.month, measures.move, measures.trailing(horizon), measures.ewma)
    rows = _choose_rows(study, month, move, span, ewma)

    outcomes = np.full(panel.shape, np.nan, np.float32)
    outcomes[:-horizon] = span[horizon:]
    holes = np.cumsum(after_holes(panel))
    outcomes[:-horizon][holes[horizon:] > holes[:-horizon]] = np.nan
    label, per_date = outcomes[rows], rows.sum(axis=1)
    ends = np.append(panel.dates[horizon:], np.full(horizon, np.datetime64("NaT"), panel.dates.dtype))
    label_known_at = np.repeat(ends[: len(panel.dates)], per_date)
    label_known_at[np.isnan(label)] = np.datetime64("NaT")
    problem = Problem(
        _inputs(study, rows, move),
        {LABEL: label},
        known_at=np.repeat(panel.dates, per_date),
        label_known_at=label_known_at,
    )
    return Posed(problem, rows, np.where(rows, month, np.nan), WINDOWS[panel.frequency].year)


def _grids(study: Study, *expressions: str) -> list[Grid]:
    every, named = np.ones(study.panel.shape, bool), {f"grid_{at}": each for at, each in enumerate(expressions)}
    values = feature_matrix(measurable(study.panel), named, every, jobs=study.options.jobs)
    return [each.reshape(every.shape) for each in values.T]


def _choose_rows(study: Study, month: Grid, move: Grid, *needed: Grid) -> Mask:
    """Members for which every baseline has a forecast. A price that stood still for a month is not trading."""
    panel, name = study.panel, study.panel.source.name
    # Rounding leaves a steadily rising price a trace of spread.
    if np.isfinite(move).sum() > 1 and np.nanmax(move) - np.nanmin(move) <= 1e-6 * np.nanmax(move):
        what = "never moves" if not np.nanmax(move) else "moves by the same amount on every bar"
        raise InputError(f"{name} is constant: it {what}, so there is no volatility to forecast. Check the file.")
    rows = panel.member & panel.has_bar & (month > 0)
    for grid in (move, *needed, *[panel.characteristics[key] for key in panel.characteristics.keys() & {VIX}]):
        rows &= ~np.isnan(grid)
    if not rows.any():
        bars = max(study.measures.har_bars[-1], study.measures.horizon)
        raise InputError(
            f"Too little history: no member in {name} has the {bars:,} bars, four fifths of them present, that a "
            f"forecast looks back over (there are {counted(len(panel.dates), 'date')}). Use a longer file or a shorter "
            "--horizon."
        )
    return rows


def _inputs(study: Study, rows: Mask, move: Grid) -> dict[str, Columns]:
    """Only those that some entry reads. Each ends on the row's own bar."""
    panel, measures, options = measurable(study.panel), study.measures, study.options
    wanted, everything = {entry.inputs for entry in study.entries}, options.inputs == "all"

    def table(expressions: Mapping[str, str]) -> Columns:
        return Columns(feature_matrix(panel, expressions, rows, jobs=options.jobs), tuple(expressions))

    def windows(grids: Mapping[str, Grid], length: int) -> Columns:
        view: Any = Sequences.of(list(grids.values()), rows, length=length)
        return Columns(view, tuple(grids))

    # A gap in a chart's longer window must not cost the row, which would change what the other entries are scored on.
    unfitted = {name: f"fill_missing({each}, {measures.ewma})" for name, each in study.unfitted.items()}
    inputs = {"unfitted": table(unfitted), "har": table(measures.har)}
    inputs["history"] = windows({"volatility": move}, _GARCH_BARS)
    if HAR_PLUS in wanted:
        inputs[HAR_PLUS] = table(measures.har | measures.extras)
    if "features" in wanted:
        inputs["features"] = inputs.get(HAR_PLUS, inputs["har"]) if everything else inputs["har"]
    if "sequences" in wanted:
        channels = measures.channels(everything=everything)
        grids = dict(zip(channels, _grids(study, *channels.values()), strict=True))
        inputs["sequences"] = windows(grids, options.lookback or 1)
    if "charts" in wanted:
        fields = {name: getattr(panel, name) for name in PANEL_GRIDS}
        charts: Any = Charts.of_prices(rows, **fields, bars=CHART_BARS)
        inputs["charts"] = Columns(charts, Charts.NAMES)
    return inputs


def folds_of(study: Study, problem: Problem) -> list[Fold]:
    """Walk forward, or train once through --split. No training label reaches into the dates that are scored."""
    options, known_at = study.options, problem.known_at
    assert known_at is not None
    stop = int(np.searchsorted(known_at, np.datetime64(day_after(options.end)))) if options.end else len(problem)
    if not stop:
        raise InputError(
            f"--end {options.end} is before the first usable date, {show(known_at[0])}. Choose a later one."
        )
    if options.split:
        folds = [_frozen(study, problem, stop)]
    else:
        start = np.datetime64(options.start) if options.start else None
        schedule = Schedule(options.train or 0, options.trade or 1, options.window == "expanding", start)
        schedule.openings(np.unique(known_at[:stop]))
        folds = [
            replace(fold, test=fold.test[fold.test < stop])
            for fold in walk_forward(problem, schedule)
            if fold.test[0] < stop
        ]
    for fold in folds:
        first, last = np.searchsorted(study.panel.dates, known_at[fold.train[[0, -1]]])
        if (dates := int(last - first) + 1) < _FEWEST_TO_TRAIN:
            raise InputError(
                f"Too little history: the training window before {show(known_at[fold.test[0]])} has "
                f"{counted(dates, 'date')} whose outcome is known, and at least {_FEWEST_TO_TRAIN} are needed. Use a "
                "larger --train, a later --split or a shorter --horizon."
            )
    return folds


def _frozen(study: Study, problem: Problem, stop: int) -> Fold:
    options, known_at, label_known_at = study.options, problem.known_at, problem.label_known_at
    assert known_at is not None
    assert label_known_at is not None
    assert options.split is not None
    after = np.datetime64(day_after(options.split))
    first = int(np.searchsorted(known_at, max(after, np.datetime64(options.start or options.split))))
    earlier = np.flatnonzero(label_known_at < after).astype(np.int32)
    if first >= stop or not len(earlier):
        raise InputError(
            f"--split {options.split} leaves nothing to {'score' if first >= stop else 'train on'}: the usable dates "
            f"run from {show(known_at[0])} to {show(known_at[stop - 1])}. Choose dates well between them."
        )
    if options.train:
        dates = np.unique(known_at[known_at < after])
        earlier = earlier[known_at[earlier] >= dates[max(len(dates) - options.train, 0)]]
        if not len(earlier):
            raise InputError(f"No outcome is known within --train {options.train}. Make it longer than --horizon.")
    return dated_fold(problem, earlier, np.arange(first, stop, dtype=np.int32))
