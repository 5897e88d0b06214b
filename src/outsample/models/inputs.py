"""What the estimators share: checks of parameters and data, the held-out rows, and the shape of their outputs."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from outsample.errors import InputError
from outsample.models.binning import BinnedTable, Bins

Floats = NDArray[np.float64]
Validation = tuple[ArrayLike, ArrayLike]
"""Positions in X of the rows to train on, and of the later rows held out to choose a setting."""


class Estimator(BaseEstimator):
    """Takes missing values, and checks its parameters by name."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments, untouched, under their own names."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _refuse(self, name: str, expected: str) -> InputError:
        return InputError(f"{type(self).__name__}'s {name} must be {expected}, not {getattr(self, name)!r}.")

    def _whole(self, name: str, least: int = 1) -> int:
        value: Any = getattr(self, name)
        if not isinstance(value, Integral) or int(value) < least:
            raise self._refuse(name, f"a whole number of at least {least}")
        return int(value)

    def _number(self, name: str, most: float = np.inf, *, positive: bool = False) -> float:
        value: Any = getattr(self, name)
        if not isinstance(value, Real) or not 0 <= float(value) <= most or (positive and float(value) == 0):
            lowest = "above 0" if positive else "of at least 0"
            raise self._refuse(name, f"a number {lowest}" + (f" and at most {most:g}" if most < np.inf else ""))
        return float(value)

    def _choice(self, name: str, choices: Collection[Any]) -> Any:
        if getattr(self, name) not in list(choices):
            raise self._refuse(name, "one of " + ", ".join(map(repr, choices)))
        return getattr(self, name)

    def _directions(self, n_features: int) -> NDArray[np.int64]:
        """`monotonic_cst`: for each feature 1 if the output may only rise with it, -1 if only fall, and 0 if either."""
        given = getattr(self, "monotonic_cst", None)
        directions = np.zeros(n_features) if given is None else np.asarray(given)
        if directions.shape != (n_features,) or not np.isin(directions, (-1, 0, 1)).all():
            raise self._refuse("monotonic_cst", f"-1, 0 or 1 for each of the {n_features} features")
        if directions.any() and len(getattr(self, "classes_", ())) > 2:
            raise self._refuse("monotonic_cst", "None where there are more than two classes")
        return directions.astype(np.int64)

    def _table(self, X: Any, *, fitting: bool, dtype: Any = np.float32) -> NDArray[Any]:
        if not fitting:
            check_is_fitted(self)
        return validate_data(self, X, reset=fitting, dtype=dtype, ensure_all_finite="allow-nan")

    def _target(self, y: ArrayLike | None, X: Any) -> NDArray[Any]:
        """Numbers, or for a classifier positions in `classes_`, which this sets."""
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        classifies = is_classifier(self)
        target = check_array(y, ensure_2d=False, dtype=None if classifies else np.float64, input_name="y")
        target = column_or_1d(target, warn=True)
        check_consistent_length(X, target)
        if not classifies:
            return target
        self.classes_ = np.unique(target)
        # Two classes are judged by their values alone, which saves sorting every row a second time.
        check_classification_targets(self.classes_ if len(self.classes_) <= 2 else target)
        return np.searchsorted(self.classes_, target).astype(np.int32)


class Classifier(ClassifierMixin):
    """All that follows from `predict_proba`."""

    def predict_log_proba(self, X: Any) -> Floats:
        return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class BinnedEstimator(Estimator):
    """Works on codes. Given a `BinnedTable` it uses that table's bins; given an array it learns its own."""

    bins_: Bins

    def _binned_to_fit(
        self, X: Any, sample_weight: ArrayLike | None, *, keep_bins: bool = False
    ) -> tuple[BinnedTable, Floats | None]:
        if keep_bins:
            binned = self._binned(X)
            return binned, checked_weights(sample_weight, len(binned))
        if isinstance(X, BinnedTable):
            validate_data(self, X.codes, reset=True)
            self.bins_ = X.bins
            return X, checked_weights(sample_weight, len(X))
        table = self._table(X, fitting=True)
        weights = checked_weights(sample_weight, len(table))
        self.bins_ = Bins.learn(table if weights is None or weights.all() else table[weights > 0])
        return self.bins_.apply(table), weights

    def _codes(self, X: Any) -> NDArray[np.uint8]:
        return self._binned(X).codes

    def _binned(self, X: Any) -> BinnedTable:
        check_is_fitted(self)
        if not isinstance(X, BinnedTable):
            return self.bins_.apply(self._table(X, fitting=False))
        if not X.bins.same_as(self.bins_):
            raise InputError("X was binned with other bins than the model was fitted on. Use `model.bins_.apply(X)`.")
        return X


def checked_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows. Give one weight a row.")
    if weights.min() < 0:
        raise InputError(f"sample_weight is negative in row {weights.argmin()}. Weights must be zero or more.")
    if not weights.any():
        raise InputError("Every sample weight is zero. At least one must be a non-zero number.")
    return weights


def held_out(validation: Validation | None, n_rows: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows to train on and those to choose a setting by: as given, or else the last fifth, never a random draw."""
    if validation is None:
        first_held = n_rows - max(1, n_rows // 5)
        validation = np.arange(first_held), np.arange(first_held, n_rows)
    train, held = (np.arange(n_rows)[np.asarray(rows)] if np.size(rows) else np.arange(0) for rows in validation)
    if not len(train) or not len(held):
        raise InputError(
            f"Choosing a setting needs rows to train on and rows held out, but {n_rows} sample(s) gave "
            f"{len(train)} and {len(held)}. Give more rows, or fix the setting."
        )
    if np.isin(held, train).any():
        raise InputError("The held-out rows of `validation` overlap its training rows. Give two separate sets of rows.")
    return train, held


def shares(amounts: Floats) -> Floats:
    """Scaled to sum to one, unless all are zero."""
    return amounts / amounts.sum() if amounts.any() else amounts


def both_classes(means: Floats, n_classes: int) -> Floats:
    """Class probabilities, given that for two classes only the second's is kept."""
    return np.column_stack([1 - means[:, 0], means[:, 0]]) if n_classes == 2 else means


def probabilities(scores: Floats, n_classes: int) -> Floats:
    """From log odds: one column for two classes, else one a class."""
    return both_classes(expit(scores), 2) if n_classes == 2 else softmax(scores, axis=1)
