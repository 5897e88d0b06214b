"""scikit-learn splitters for dated rows. The purge follows from each row's two times, so there is none to set.

A row's outcome unfolds from `known_at` to `label_known_at`. No training row's span overlaps a test row's, and no date
is on both sides. Rows may come in any order, many to a date. A row whose label is never known (NaT) never trains.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import BaseCrossValidator

from outsample.errors import InputError
from outsample.problem.problem import Columns, Problem, RowIndex
from outsample.problem.splits import Schedule, walk_forward

Split = tuple[RowIndex, RowIndex]

MOST_SPLITS = 100_000
_EMBARGO_SHARE = 0.01


class Timeline:
    """Rows in date order, as a problem with no inputs, and the way back to the caller's order."""

    def __init__(self, known_at: ArrayLike, label_known_at: ArrayLike) -> None:
        known, label = _times(known_at, "known_at"), _times(label_known_at, "label_known_at")
        if known.ndim != 1 or not known.size or known.shape != label.shape:
            raise InputError(f"known_at has shape {known.shape} and label_known_at {label.shape}. Give one time a row.")
        if known.dtype.kind != label.dtype.kind:
            raise InputError("One of known_at and label_known_at holds dates and the other numbers. Use one kind.")
        for row in np.flatnonzero(np.isnan(known)):
            raise InputError(f"known_at is missing in row {row}. Give every row the time its inputs were known.")
        for row in np.flatnonzero(label < known):
            raise InputError(
                f"Row {row} has its label known ({label[row]}) before its inputs ({known[row]}). "
                "Are known_at and label_known_at swapped?"
            )
        self.order = np.argsort(known, kind="stable")
        self.known_at, self.label_known_at = known[self.order], label[self.order]
        self.dates = np.unique(self.known_at)
        self.problem = Problem({"": Columns(np.empty((len(known), 0)), ())}, {}, self.known_at, self.label_known_at)

    def given(self, rows: NDArray[Any]) -> RowIndex:
        return np.sort(self.order[rows])


class _Splitter(BaseCrossValidator):
    _rows: int

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """The positions of each split's training and test rows."""
        if X is not None and (rows := X.shape[0] if hasattr(X, "shape") else len(X)) != self._rows:
            raise InputError(f"X has {rows:,} rows, but {type(self).__name__} expects {self._rows:,}. {self._remedy}")
        return self._splits()

    _remedy = "Build it from the times of these very rows."

    def _splits(self) -> Iterator[Split]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._rows:,} rows, {self.get_n_splits():,} splits)"


class DateSplit(_Splitter):
    """`train`, `validation` and `test` rows, each purged of labels that reach into the next.

    As `cv=` it splits `X[split.before_test]` into train and validation. It refuses the whole of X, on which a search
    would refit its winner, test rows and all.
    """

    _remedy = "Pass X[split.before_test] and y[split.before_test], so that no refit learns from the test rows."

    def __init__(
        self, known_at: ArrayLike, label_known_at: ArrayLike, *, validation_start: Any, test_start: Any
    ) -> None:
        line = Timeline(known_at, label_known_at)
        starts = _times([validation_start, test_start], "validation_start and test_start")
        if starts.dtype.kind != line.dates.dtype.kind:
            raise InputError("validation_start and test_start must be dates if known_at is, and numbers if it is.")
        opens, tested = np.searchsorted(line.known_at, starts)
        rows = np.arange(len(line.order))
        if not 0 < opens < tested < len(rows):
            raise InputError(
                f"Validating from {validation_start} and testing from {test_start} leaves a part with no rows. "
                f"The dates run from {line.dates[0]} to {line.dates[-1]}; choose two rising dates between them."
            )
        before_test = rows[line.problem.known_before(rows, rows[tested:])]
        validation = before_test[before_test >= opens]
        train = before_test[line.problem.known_before(before_test, validation)] if len(validation) else validation
        if not len(train):
            raise InputError("No label is known in time to train or validate on. Move the two dates further apart.")
        self.train, self.validation, self.test, self.before_test = map(
            line.given, (train, validation, rows[tested:], before_test)
        )
        self._rows = len(before_test)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return 1

    def _splits(self) -> Iterator[Split]:
        yield np.searchsorted(self.before_test, self.train), np.searchsorted(self.before_test, self.validation)


class WalkForward(_Splitter):
    """Train on `train` dates (or on all earlier ones, if `expanding`), test on the next `test`, and step forward."""

    def __init__(
        self, known_at: ArrayLike, label_known_at: ArrayLike, *, train: int, test: int, expanding: bool = False
    ) -> None:
        self._line = line = Timeline(known_at, label_known_at)
        schedule = Schedule(whole("train", train, 1, len(line.dates) - 1), whole("test", test, 1), expanding)
        self._rows, self._folds = len(line.order), walk_forward(line.problem, schedule)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self._folds)

    def _splits(self) -> Iterator[Split]:
        return ((self._line.given(fold.train), self._line.given(fold.test)) for fold in self._folds)


class CombinatorialPurgedCV(_Splitter):
    """Cut the dates into `n_groups`, and test on every choice of `n_test_groups` (López de Prado 2018, chapter 12).

    Training also leaves out `embargo` dates after a test group's last label is known, since their inputs still echo
    it. The default is 1% of the dates.
    """

    def __init__(
        self,
        known_at: ArrayLike,
        label_known_at: ArrayLike,
        *,
        n_groups: int = 6,
        n_test_groups: int = 2,
        embargo: int | None = None,
    ) -> None:
        self._line = line = Timeline(known_at, label_known_at)
        self._rows, dates = len(line.order), len(line.dates)
        self.n_groups = whole("The number of groups or folds", n_groups, 2, dates)
        self.n_test_groups = whole("n_test_groups", n_test_groups, 1, n_groups - 1)
        self.embargo = math.ceil(_EMBARGO_SHARE * dates) if embargo is None else whole("embargo", embargo, 0)
        if self.get_n_splits() > MOST_SPLITS:
            raise InputError(f"{n_test_groups} of {n_groups} groups make over {MOST_SPLITS:,} splits. Use fewer.")
        day_of_row = np.searchsorted(line.dates, line.known_at)
        self._day, self._group = day_of_row, day_of_row * n_groups // dates

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return math.comb(self.n_groups, self.n_test_groups)

    @property
    def path_splits(self) -> NDArray[np.intp]:
        """Backtest paths by groups: the split that predicts that group on that path."""
        tested = np.array(list(self._tested()))
        return np.array([np.flatnonzero((tested == group).any(axis=1)) for group in range(self.n_groups)]).T

    def paths(self, predictions: Iterable[ArrayLike]) -> NDArray[Any]:
        """Paths by rows, from each split's predictions for its test rows. Each path predicts every row once."""
        by_split = [np.asarray(each) for each in predictions]
        if len(by_split) != self.get_n_splits():
            raise InputError(f"There are {self.get_n_splits()} splits, but predictions for {len(by_split)}.")
        group, path_splits = self._group[np.argsort(self._line.order)], self.path_splits
        paths = np.empty((len(path_splits), self._rows, *by_split[0].shape[1:]), np.result_type(*by_split))
        for split, (tested, values) in enumerate(zip(self._tested(), by_split, strict=True)):
            test = np.flatnonzero(np.isin(group, tested))
            if len(values) != len(test):
                raise InputError(f"Split {split} has {len(test):,} test rows, but {len(values):,} predictions.")
            paths[np.argmax(path_splits == split, axis=0)[group[test]], test] = values
        return paths

    def _tested(self) -> Iterator[Sequence[int]]:
        return combinations(range(self.n_groups), self.n_test_groups)

    def _splits(self) -> Iterator[Split]:
        line = self._line
        for tested in self._tested():
            # Group by group, so that rows between two test groups are kept.
            train = ~np.isnan(line.label_known_at) & np.logical_and.reduce([self._clear_of(each) for each in tested])
            if not train.any():
                raise InputError(
                    f"Testing groups {list(tested)} leaves no row to train on. "
                    "Use more groups, a smaller embargo or labels that span fewer dates."
                )
            yield line.given(train), line.given(np.isin(self._group, tested))

    def _clear_of(self, group: int) -> NDArray[np.bool_]:
        line, test = self._line, np.flatnonzero(self._group == group)
        # The longest label may lie anywhere in the group, not only on its last date.
        reach = np.fmax.reduce(line.label_known_at[test], initial=line.known_at[test[-1]])
        resumes = max(np.searchsorted(line.dates, reach), self._day[test[-1]] + 1) + self.embargo
        return line.problem.known_before(np.arange(self._rows), test) | (self._day >= resumes)


class PurgedKFold(CombinatorialPurgedCV):
    """Test on each of `n_splits` runs of dates in turn, and train on the rest, purged and embargoed."""

    def __init__(
        self, known_at: ArrayLike, label_known_at: ArrayLike, *, n_splits: int = 5, embargo: int | None = None
    ) -> None:
        super().__init__(known_at, label_known_at, n_groups=n_splits, n_test_groups=1, embargo=embargo)


def whole(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most:,} on these dates"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r}.")
    return int(value)


def _times(values: Any, name: str) -> NDArray[Any]:
    """Dates of any library in one unit, or plain numbers such as bar counts."""
    times = np.asarray(values)
    if times.dtype.kind in "iuf":
        return times.astype(np.float64)
    try:
        return np.asarray(values, "datetime64[ns]")
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} cannot be read as times: {error}. Give dates, ISO text or numbers.") from None
