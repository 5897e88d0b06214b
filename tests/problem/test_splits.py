import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outsample.errors import InputError
from outsample.problem.problem import Columns, Problem
from outsample.problem.splits import Fold, Schedule, k_fold, keep_apart, walk_forward

FIRST = np.datetime64("2020-01-01")


def dated(days, per_day=2, delay=1):
    known_at = FIRST + np.repeat(np.arange(days), per_day)
    return Problem({"features": Columns(np.zeros((len(known_at), 1)), ("x",))}, {}, known_at, known_at + delay)


def days_of(problem, rows):
    return np.unique((problem.known_at[rows] - FIRST).astype(int)).tolist()


def test_rolling_folds_by_hand():
    problem = dated(12, delay=2)
    folds = walk_forward(problem, Schedule(train=5, trade=3))
    assert [days_of(problem, fold.test) for fold in folds] == [[5, 6, 7], [8, 9, 10], [11]]
    # The label of day 4 is known on day 6, after scoring has begun.
    assert [days_of(problem, fold.train) for fold in folds] == [[0, 1, 2, 3], [3, 4, 5, 6], [6, 7, 8, 9]]
    assert [days_of(problem, fold.validation) for fold in folds] == [[3], [6], [9]]


def test_expanding_folds_keep_the_first_day():
    problem = dated(12)
    assert days_of(problem, walk_forward(problem, Schedule(5, 3, expanding=True))[-1].train) == list(range(11))


def test_the_first_fold_opens_at_the_start():
    problem = dated(20)
    first = walk_forward(problem, Schedule(5, 4, start=FIRST + 9))[0]
    assert days_of(problem, first.test) == [9, 10, 11, 12]
    assert days_of(problem, first.train) == [4, 5, 6, 7, 8]


@given(st.lists(st.integers(1, 6) | st.none(), min_size=60, max_size=60), st.integers(1, 7))
def test_training_takes_exactly_the_labels_already_known(delays, trade):
    delay = np.array([1 if row % 2 else each for row, each in enumerate(delays)], "timedelta64[D]")
    problem = dated(30, delay=delay)
    for fold in walk_forward(problem, Schedule(10, trade)):
        opens = problem.known_at[fold.test[0]]
        window = [row for row in range(60) if opens - 10 <= problem.known_at[row] < opens]
        assert fold.train.tolist() == [row for row in window if problem.label_known_at[row] <= opens]


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        (Schedule(20, 5), "Too little history: 20 dates.*--train"),
        (Schedule(10, 5, start=FIRST + 4), "Start on 2020-01-11 or later"),
        (Schedule(10, 5, start=FIRST + 40), "after the last usable date, 2020-01-20"),
        (Schedule(2, 5), "No outcome is known"),
    ],
)
def test_impossible_schedules_name_the_remedy(schedule, message):
    with pytest.raises(InputError, match=message):
        walk_forward(dated(20, delay=3), schedule)


def test_k_fold_scores_each_row_once_and_keeps_groups_together():
    groups = np.random.default_rng(0).integers(0, 30, 200)
    folds = k_fold(Problem({"features": Columns(np.zeros((200, 1)), ("x",))}, groups=groups), 4)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(200))
    for fold in folds:
        assert not set(groups[fold.train]) & set(groups[fold.test])
        assert not set(groups[np.setdiff1d(fold.train, fold.validation)]) & set(groups[fold.validation])
        assert 0 < len(fold.validation) < len(fold.train) / 2


def test_dated_rows_are_never_shuffled():
    with pytest.raises(InputError, match="train on the future"):
        k_fold(dated(20), 4)


def undated(rows, groups=None):
    return Problem({"features": Columns(np.zeros((rows, 1)), ("x",))}, groups=groups)


@given(st.lists(st.integers(1, 60), min_size=2, max_size=5), st.integers(2, 6))
def test_each_class_is_spread_evenly_and_trains_wherever_it_can(sizes, count):
    classes = np.repeat([np.nan, *range(len(sizes))], [20, *sizes])
    folds = k_fold(undated(len(classes)), count, classes=classes)
    for label in range(len(sizes)):
        assert np.ptp([np.sum(classes[fold.test] == label) for fold in folds]) <= 1
        for fold in folds:
            assert (label in classes[np.setdiff1d(fold.train, fold.validation)]) == (label in classes[fold.train])


def test_groups_that_hold_a_rare_class_reach_every_fold():
    groups = np.repeat(np.arange(100), 4)
    classes = (groups % 20 == 0) & (np.arange(400) % 4 == 0)
    for fold in k_fold(undated(400, groups), 5, classes=classes):
        assert (len(fold.test), classes[fold.test].sum()) == (80, 1)
        assert not set(groups[fold.train]) & set(groups[fold.test])


def test_copies_are_kept_apart_by_hand():
    copies = np.array([0, 1, 2, 1, 3, 4, 4, 0, 5])
    fold = keep_apart(Fold(np.arange(6), np.arange(3, 6), np.arange(6, 9)), copies)
    assert (fold.train.tolist(), fold.validation.tolist(), fold.test.tolist()) == ([1, 2, 4], [4], [6, 7, 8])
