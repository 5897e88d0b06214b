"""From a source to folds, each with the series that a person would have had at the time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np

from outsample.data.health import implausible_ticks
from outsample.data.moves import Moves, read_moves
from outsample.data.panel import Mask, Panel
from outsample.data.survivorship import ENOUGH_COVERAGE, well_covered
from outsample.display import counted, listed
from outsample.errors import InputError
from outsample.judging.ledger.fingerprint import Fingerprint, SeriesFingerprint, fingerprint_panel
from outsample.judging.ledger.row_fingerprint import RowFingerprint
from outsample.judging.ledger.trials import Ledger
from outsample.options import day_after, flag
from outsample.problem.problem import Columns, Problem, RowIndex
from outsample.problem.splits import Fold, Schedule, dated_fold, k_fold, walk_forward
from outsample.problem.windows import marked, seasoned, varies
from outsample.tasks.lineup import Contender
from outsample.tasks.moves.options import MovesOptions
from outsample.tasks.recording import study_values

AnyOptions = TypeVar("AnyOptions", bound=MovesOptions)

WITHOUT_TICKS = "with implausible ticks left out"
WELL_COVERED = f"on the years in which {ENOUGH_COVERAGE:.0%} of members have prices"
COVERAGE = {"curve": 0.8, "levels": 0.8, "table": 0.5}
"""The share of a window on which a series needs a value."""
BILL_YEARS = 0.24
_OPENING_DATES, _CLOSING_DATES, _FEWEST_ROWS = 20, 5, 10


@dataclass(frozen=True, eq=False)
class Study(Generic[AnyOptions]):
    """The data up to the last date that may be seen, and the options with the schedule resolved."""

    options: AnyOptions
    moves: Moves
    ledger: Ledger
    folds: Sequence[Fold]

    @classmethod
    def of(cls, options: AnyOptions, windows: Mapping[str, tuple[int, int]]) -> Self:
        """`windows` gives the default dates to train on and to score, by frequency."""
        moves = read_moves(options.data, options, options.kind, options.series, options.exclude)
        ledger = Ledger(_fingerprint(moves), options)
        options = options.model_copy(update={"kind": moves.kind, "seal": ledger.seal})
        if len(moves.values) < _FEWEST_ROWS:
            raise InputError(f"{moves.name} gives {counted(len(moves.values), 'row')} to study. Give 10 or more.")
        if moves.dates is None:
            for name in ("train", "trade", "window", "split", "start", "end", "seal"):
                if getattr(options, name) is not None:
                    raise InputError(
                        f"{flag(name)} needs dates, and {moves.name} has none. Drop it, or name the column of dates "
                        "with --columns date=NAME."
                    )
            options = options.model_copy(update={"folds": options.folds or 5})
            return cls(options, moves, ledger, k_fold(_rows(moves), options.folds or 0))
        if options.folds:
            raise InputError(
                f"{moves.name} has dates, and shuffled --folds would train on the future. Drop it to walk forward."
            )
        last = ledger.last_date(moves.dates)
        moves = moves.until(
            min(last, np.datetime64(day_after(options.end)) - np.timedelta64(1, "us")) if options.end else last
        )
        if len(moves.values) < _FEWEST_ROWS:
            raise InputError(f"Too little of {moves.name} comes before --end or the seal. Choose a later date.")
        options = _resolved(options, moves, ledger, windows)
        return cls(options, moves, ledger, _dated_folds(options, moves))

    def present(self, rows: RowIndex, *, insist: bool = False) -> Mask:
        """The series that these training rows can teach. `insist` takes any that the user named, however gappy."""
        moves = self.moves
        values = moves.values[rows[0] : rows[-1] + 1] if moves.dates is not None else moves.values[rows]
        standing = moves.standing[rows[-_CLOSING_DATES:]].any(axis=0)
        if moves.are_returns:
            return standing & seasoned(values)
        if insist and self.options.series:
            return varies(values)
        covered = np.mean(~np.isnan(values), axis=0) >= COVERAGE[moves.kind]
        return standing & covered & varies(values) & ~self.late_bills

    @property
    def late_bills(self) -> Mask:
        """Tenors under three months that join later. They move on their own, and would change what each factor is."""
        moves = self.moves
        if moves.maturities_years is None or self.options.series:
            return np.zeros(len(moves.series), bool)
        return (moves.maturities_years < BILL_YEARS) & ~moves.standing[:_OPENING_DATES].any(axis=0)

    def offers(self, series: int) -> bool:
        """Whether some fold has so many series."""
        return any(self.present(fold.train).sum() >= series for fold in self.folds)

    def usable(self, fewest: int, why: str) -> list[tuple[Fold, Mask]]:
        """The folds that have `fewest` series, with those series. `why` says what needs so many, and the remedy."""
        found = [(fold, self.present(fold.train)) for fold in self.folds]
        fullest = max((chosen for _, chosen in found), key=np.count_nonzero)
        if fullest.sum() < fewest:
            names = [self.moves.series[at] for at in np.flatnonzero(fullest)]
            raise InputError(
                f"{self.moves.name} has {len(names):,} series with enough values in a training window"
                f"{f' ({listed(names)})' if names else ''}, and {why}"
            )
        return [(fold, chosen) for fold, chosen in found if chosen.sum() >= fewest]

    def problem(self, folds: Sequence[tuple[Fold, Mask]]) -> tuple[Problem, list[Fold]]:
        marks = [np.where(chosen, 0.0, np.nan) for _, chosen in folds]
        return marked(self.moves.values, self.moves.series, self.moves.dates, [fold for fold, _ in folds], marks)

    def ticks(self) -> Mask | None:
        """The returns that hindsight doubts, if there are any."""
        panel = self.moves.origin
        ticks = self.moves.from_panel(implausible_ticks(panel)) if isinstance(panel, Panel) else None
        return ticks if ticks is not None and ticks.any() else None

    def covered(self, rows: RowIndex) -> Mask:
        """Which of these rows fall in years when nearly every member has prices."""
        panel = self.moves.origin
        return well_covered(panel)[1:][rows] if isinstance(panel, Panel) else np.ones(len(rows), bool)

    def recorded(self, contenders: Sequence[Contender]) -> dict[str, Any]:
        panel = self.moves.origin
        return study_values(self.options, contenders, panel if isinstance(panel, Panel) else None)

    def chosen(self, *names: str) -> dict[str, Any]:
        """For the ledger: these options, and all that says which data was used and how."""
        shared = ("kind", "series", "exclude", "train", "trade", "window", "split", "folds", "start", "end")
        return {name: str(getattr(self.options, name)) for name in (*shared, *names)}


def _fingerprint(moves: Moves) -> Fingerprint:
    if isinstance(moves.origin, Panel):
        return fingerprint_panel(moves.origin)
    if moves.dates is None or moves.kind == "table":
        return RowFingerprint.of(moves.origin.frame)
    levels = np.nancumsum(moves.values, axis=0)
    return SeriesFingerprint.of(moves.dates, np.where(np.isnan(moves.values), np.nan, levels))


def _rows(moves: Moves) -> Problem:
    return Problem({"features": Columns(moves.values, moves.series)}, known_at=moves.dates)


def _resolved(options: AnyOptions, moves: Moves, ledger: Ledger, windows: Mapping[str, tuple[int, int]]) -> AnyOptions:
    start, dates = options.start or (ledger.seal if options.open_seal else None), moves.calendar.dates
    if start and np.datetime64(start) > dates[-1] and ledger.seal and not options.open_seal:
        raise InputError(f"--start {start} is in the period sealed from {ledger.seal}. Start earlier, or --open-seal.")
    if options.split:
        return options.model_copy(update={"start": start})
    train, trade = windows[moves.calendar.frequency]
    earlier = max(int(np.searchsorted(dates, np.datetime64(start))), _FEWEST_ROWS) if start else len(dates) // 2
    defaults = {"train": max(min(train, earlier), 1), "trade": trade, "window": "rolling"}
    return options.model_copy(
        update={"start": start} | {name: getattr(options, name) or value for name, value in defaults.items()}
    )


def _dated_folds(options: MovesOptions, moves: Moves) -> list[Fold]:
    assert moves.dates is not None
    start = np.datetime64(options.start) if options.start else None
    if not options.split:
        schedule = Schedule(options.train or 0, options.trade or 0, options.window == "expanding", start)
        return walk_forward(_rows(moves), schedule)
    earlier = moves.dates < np.datetime64(day_after(options.split))
    later = ~earlier if start is None else ~earlier & (moves.dates >= start)
    if earlier.sum() < _FEWEST_ROWS or not later.any():
        raise InputError(
            f"--split {options.split} leaves {earlier.sum():,} rows to train on and {later.sum():,} to score. Choose a "
            f"date well inside {moves.dates[0]} to {moves.dates[-1]}."
        )
    if options.train:
        earlier &= moves.dates >= np.unique(moves.dates[earlier])[-options.train :][0]
    return [dated_fold(_rows(moves), np.flatnonzero(earlier), np.flatnonzero(later))]
