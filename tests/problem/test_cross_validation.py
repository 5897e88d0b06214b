import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsRegressor

from outsample.errors import InputError
from outsample.problem.cross_validation import CombinatorialPurgedCV, DateSplit, PurgedKFold, WalkForward

DAY_ZERO = np.datetime64("2020-01-01")


@st.composite
def timed_rows(draw):
    """Shuffled rows, several to a date, on an uneven calendar, with labels of any length and some never known."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    days = np.repeat(np.cumsum(rng.integers(1, 4, 36)), rng.integers(1, 4, 36))
    spans = rng.choice([0, 1, 2, 5, 20, np.nan], len(days), p=[0.1, 0.45, 0.25, 0.12, 0.03, 0.05])
    order = rng.permutation(len(days))
    return days[order].astype(float), (days + spans)[order]


def as_dates(days):
    return DAY_ZERO + days.astype("timedelta64[D]")


def clashes(row, test, known, label):
    """Whether a row shares a date, or any stretch of its outcome, with some test row."""
    return any(
        known[row] == known[other] or (known[row] < np.fmax(label[other], known[other]) and known[other] < label[row])
        for other in test
    )


def usable(rows, test, known, label):
    return [row for row in rows if not np.isnan(label[row]) and not clashes(row, test, known, label)]


@given(timed_rows(), st.integers(4, 7), st.integers(1, 2), st.integers(0, 3))
def test_combinatorial_training_overlaps_no_test_row_and_loses_nothing_else(rows, groups, tested, embargo):
    known, label = rows
    calendar = np.unique(known)
    cv = CombinatorialPurgedCV(as_dates(known), as_dates(label), n_groups=groups, n_test_groups=tested, embargo=embargo)
    try:
        splits = list(cv.split(known))
    except InputError:
        assume(False)
    for train, test in splits:
        embargoed = set()
        for other in test:
            later = calendar[(calendar >= np.fmax(label[other], known[other])) & (calendar > known[other])]
            embargoed.update(later[:embargo])
        expected = [row for row in usable(range(len(known)), test, known, label) if known[row] not in embargoed]
        assert train.tolist() == expected
    assert len(splits) == cv.get_n_splits()
    assert (np.bincount(np.concatenate([test for _, test in splits])) == len(cv.path_splits)).all()


@given(timed_rows(), st.integers(8, 20), st.integers(1, 9), st.booleans())
def test_walking_forward_trains_on_all_that_was_known_in_its_window(rows, window, step, expanding):
    known, label = rows
    calendar = np.unique(known)
    cv = WalkForward(as_dates(known), as_dates(label), train=window, test=step, expanding=expanding)
    for opens, (train, test) in zip(range(window, len(calendar), step), cv.split(known), strict=True):
        assert test.tolist() == np.flatnonzero(np.isin(known, calendar[opens : opens + step])).tolist()
        earlier = np.flatnonzero(np.isin(known, calendar[0 if expanding else opens - window : opens]))
        assert train.tolist() == usable(earlier, test, known, label)


@given(timed_rows())
def test_a_date_split_purges_both_boundaries(rows):
    known, label = rows
    first, second = np.unique(known)[[15, 27]]
    split = DateSplit(known, label, validation_start=first, test_start=second)
    assert split.test.tolist() == np.flatnonzero(known >= second).tolist()
    assert split.before_test.tolist() == usable(np.flatnonzero(known < second), split.test, known, label)
    assert split.validation.tolist() == [row for row in split.before_test if known[row] >= first]
    assert split.train.tolist() == usable(np.flatnonzero(known < first), [*split.validation, *split.test], known, label)
    [(train, validation)] = split.split(known[split.before_test])
    assert split.before_test[train].tolist() == split.train.tolist()
    assert split.before_test[validation].tolist() == split.validation.tolist()


def test_one_long_label_in_mid_fold_purges_all_it_reaches():
    known = np.arange(30)
    label = np.where(known == 14, 25, known + 1)
    train, test = list(PurgedKFold(known, label, n_splits=3, embargo=0).split())[1]
    assert (test.tolist(), train.tolist()) == ([*range(10, 20)], [*range(10), *range(25, 30)])


def test_rows_between_two_test_groups_are_kept():
    known = np.arange(60)
    train, test = list(CombinatorialPurgedCV(known, known + 2, embargo=1).split())[1]
    assert test.tolist() == [*range(10), *range(20, 30)]
    assert train.tolist() == [*range(12, 19), *range(32, 60)]


def test_the_embargo_is_one_date_in_a_hundred_unless_given():
    known = np.repeat(np.arange(500), 2)
    train, _ = next(PurgedKFold(known, known + 1).split())
    assert known[train[0]] == 105


def test_six_groups_with_two_tested_make_fifteen_splits_and_five_paths():
    known = np.random.default_rng(0).permutation(np.repeat(np.arange(60), 3))
    cv = CombinatorialPurgedCV(known, known + 1)
    assert (cv.get_n_splits(), cv.path_splits.shape) == (15, (5, 6))
    assert cv.path_splits[[0, -1]].tolist() == [[0, 0, 1, 2, 3, 4], [4, 8, 11, 13, 14, 14]]
    paths = cv.paths(1000 * number + test for number, (_, test) in enumerate(cv.split()))
    assert (paths % 1000 == np.arange(180)).all()
    assert (paths // 1000 == cv.path_splits[:, known // 10]).all()


@pytest.fixture(scope="module")
def overlapping():
    """Noise summed over the next 20 days, beside a feature that only tells the time."""
    days = np.arange(600)
    y = np.convolve(np.random.default_rng(0).normal(size=619), np.ones(20), "valid")
    return days[:, None].astype(float), y, as_dates(days), as_dates(days + 20)


def test_purging_removes_the_skill_that_overlapping_labels_fake(overlapping):
    X, y, known, label = overlapping
    model = KNeighborsRegressor(2)
    assert cross_val_score(model, X, y, cv=KFold(10, shuffle=True, random_state=0)).mean() > 0.8
    assert cross_val_score(model, X, y, cv=PurgedKFold(known, label, n_splits=10)).mean() < 0
    assert cross_val_predict(model, X, y, cv=PurgedKFold(known, label)).shape == y.shape


def test_every_splitter_serves_a_grid_search(overlapping):
    X, y, known, label = overlapping
    for cv in WalkForward(known, label, train=200, test=100), CombinatorialPurgedCV(known, label):
        assert GridSearchCV(Ridge(), {"alpha": [1, 10]}, cv=cv).fit(X, y).n_splits_ == cv.get_n_splits() > 1
    split = DateSplit(known, label, validation_start="2020-10-01", test_start="2021-03-01")
    search = GridSearchCV(Ridge(), {"alpha": [1, 10]}, cv=split)
    assert search.fit(X[split.before_test], y[split.before_test]).n_splits_ == 1
    with pytest.raises(InputError, match="no refit learns from the test rows"):
        search.fit(X, y)


@pytest.mark.parametrize(
    "convert",
    [
        pd.Series,
        pl.Series,
        lambda d: pd.Series(d).dt.tz_localize("Asia/Tokyo"),
        np.ndarray.tolist,
        lambda d: d.astype(str),
    ],
)
def test_times_may_come_from_any_library(convert):
    known = as_dates(np.arange(40))
    label = np.where(np.arange(40) < 37, known + 3, np.datetime64("NaT", "D"))
    expected, found = (PurgedKFold(*times).split() for times in ((known, label), (convert(known), convert(label))))
    assert [train.tolist() for train, _ in found] == [train.tolist() for train, _ in expected]


DAYS = np.arange(30.0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: PurgedKFold(DAYS + 1, DAYS), "swapped"),
        (lambda: PurgedKFold(DAYS, DAYS[1:]), "one time a row"),
        (lambda: PurgedKFold(DAYS, as_dates(DAYS)), "one kind"),
        (lambda: PurgedKFold(np.where(DAYS == 4, np.nan, DAYS), DAYS), "missing in row 4"),
        (lambda: PurgedKFold(["soon"], ["later"]), "cannot be read as times"),
        (lambda: PurgedKFold(DAYS, DAYS, n_splits=31), "from 2 to 30"),
        (lambda: PurgedKFold(DAYS, DAYS, embargo=0.01), "embargo must be a whole number"),
        (lambda: PurgedKFold(DAYS, DAYS).split(DAYS[1:]), "X has 29 rows"),
        (lambda: list(PurgedKFold(DAYS, DAYS + 40).split()), "no row to train on"),
        (lambda: CombinatorialPurgedCV(DAYS, DAYS, n_groups=30, n_test_groups=15), "Use fewer"),
        (lambda: CombinatorialPurgedCV(DAYS, DAYS).paths([[1]] * 15), "Split 0 has 10 test rows"),
        (lambda: WalkForward(DAYS, DAYS, train=30, test=5), "train must be"),
        (lambda: DateSplit(DAYS, DAYS, validation_start=20, test_start=10), "two rising dates"),
        (lambda: DateSplit(DAYS, DAYS + 9, validation_start=10, test_start=15), "further apart"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
