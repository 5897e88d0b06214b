import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from outsample.errors import InputError
from outsample.fitting.entry import Entry
from outsample.fitting.runner import run
from outsample.fitting.space import Range, points, space_of
from outsample.models import ForestRegressor
from outsample.models.baselines import Average
from outsample.problem.problem import Columns, Problem
from outsample.problem.splits import Schedule, k_fold, walk_forward

NAMES, DAYS, HORIZON = 8, 100, 4
SCHEDULE = Schedule(60, 20)


def problem_of(X, y):
    known_at = np.datetime64("2020-01-01") + np.repeat(np.arange(len(y) // NAMES), NAMES)
    features = Columns(X.astype(np.float32), tuple(map(str, range(X.shape[1]))))
    return Problem({"features": features}, {"y": y.astype(np.float32)}, known_at, known_at + HORIZON)


def sample(seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(NAMES * DAYS, 3)).astype(np.float32)
    return X, (np.sign(X[:, 0]) * np.sign(X[:, 1] - 0.5) + rng.normal(size=len(X))).astype(np.float32)


def tuned(estimator, trials, form="table", **space):
    return Entry("model", estimator, form=form, label="y", space=space_of("model", estimator, space), trials=trials)


def fitted(problem, entry, folds=None, **options):
    return run(problem, folds or walk_forward(problem, SCHEDULE), [entry], **{"seeds": 1, "jobs": 1, **options})[
        "model"
    ]


def test_the_best_setting_on_the_purged_validation_block_is_refitted_on_the_whole_window():
    X, y = sample()
    depths = [1, 2, 3, 6, 12]
    result = fitted(problem_of(X, y), tuned(DecisionTreeRegressor(max_depth=12), 5, max_depth=depths))

    def tree(depth, days):
        return DecisionTreeRegressor(max_depth=depth, random_state=0).fit(X[: days * NAMES], y[: days * NAMES])

    # Days 0-56 have labels by day 60; the last fifth, 45-56, validates; days 0-41 have labels by day 45.
    held = slice(45 * NAMES, 57 * NAMES)
    no_skill = np.mean((y[held] - y[: 42 * NAMES].mean()) ** 2)
    losses = [np.mean((tree(depth, 42).predict(X[held]) - y[held]) ** 2) / no_skill for depth in depths]
    choice, best = result.chosen[0], depths[np.argmin(losses)]
    assert (choice.values, choice.tried) == ({"max_depth": best}, 5)
    assert (choice.loss, choice.untuned_loss) == pytest.approx((min(losses), losses[-1]), rel=1e-5)
    assert best != 12
    assert result.outputs[0, : 20 * NAMES] == pytest.approx(tree(best, 57).predict(X[60 * NAMES : 80 * NAMES]))


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.sampled_from([0, 1]))
def test_nothing_in_or_after_the_test_block_changes_a_choice(seed, fold):
    X, y = sample(seed)
    entry = tuned(ForestRegressor(3), 7, "binned", max_depth="1..8", min_samples_leaf="1..60 log")
    before = fitted(problem_of(X, y), entry).chosen
    opens, (other_X, other_y) = (60 + 20 * fold) * NAMES, sample(seed + 1)
    unknown = opens - (HORIZON - 1) * NAMES
    X[opens:], y[unknown:] = 50 * other_X[opens:], other_y[unknown:]
    assert fitted(problem_of(X, y), entry).chosen[: fold + 1] == before[: fold + 1]
    y[unknown - 1] += 1
    assert fitted(problem_of(X, y), entry).chosen[fold].loss != before[fold].loss


def test_choices_do_not_depend_on_jobs_or_processes(tmp_path):
    problem = problem_of(*sample())
    entry = tuned(make_pipeline(StandardScaler(), Ridge()), 8, ridge__alpha="0.1..1e5 log")
    folds = walk_forward(problem, SCHEDULE)
    alone, threads = fitted(problem, entry), fitted(problem, entry, jobs=3)
    with joblib.parallel_config("loky"):
        processes = fitted(problem.store(tmp_path / "problem"), entry, folds, jobs=2)
    assert alone.chosen == threads.chosen == processes.chosen
    assert np.array_equal(alone.outputs, processes.outputs)
    assert alone.chosen[0].loss < alone.chosen[0].untuned_loss


def test_one_trial_is_the_model_as_given_and_a_choice_never_leaves_the_space():
    problem, forest = problem_of(*sample()), ForestRegressor(3, max_depth=5)
    plain = fitted(problem, Entry("model", forest, label="y"), seeds=2)
    assert np.array_equal(fitted(problem, tuned(forest, 1, max_depth="1..9"), seeds=2).outputs, plain.outputs)
    choice = fitted(problem, tuned(forest, 4, max_depth=[1])).chosen[0]
    assert (choice.values, choice.untuned_loss, choice.tried) == ({"max_depth": 1}, None, 1)


def test_a_few_trials_reach_both_ends_of_a_range():
    X, _ = sample()
    turning = np.where(np.arange(len(X)) < 45 * NAMES, X[:, 0], -X[:, 0])
    entry = tuned(Ridge(1e-9), 5, alpha="1e-6..1e4 log")
    assert fitted(problem_of(X, X[:, 0]), entry).chosen[0].values["alpha"] <= 1e-5
    assert fitted(problem_of(X, turning), entry).chosen[0].values["alpha"] >= 1e3


def test_undated_groups_stay_on_one_side_of_the_inner_split():
    class Spy(RegressorMixin, BaseEstimator):
        def __init__(self, level=0):
            self.level = level

        def fit(self, X, y):
            self.seen_ = X[:, 0]
            return self

        def predict(self, X):
            return np.isin(X[:, 0], self.seen_) + np.full(len(X), self.level)

    groups = np.arange(200) % 40
    problem = Problem({"features": Columns(groups[:, None], ("group",))}, {"y": np.full(200, 2.0)}, groups=groups)
    result = fitted(problem, tuned(Spy(), 3, level=[0, 1, 2]), k_fold(problem, 2))
    assert [choice.values for choice in result.chosen] == [{"level": 2}] * 2


def test_in_sample_outputs_are_of_training_rows_and_ensembles_average_them():
    X = np.random.default_rng(0).normal(size=(NAMES * 500, 3))
    problem = problem_of(X, np.random.default_rng(1).normal(size=len(X)))
    entries = [
        Entry("memory", DecisionTreeRegressor(), label="y"),
        Entry("ridge", Ridge(), label="y"),
        Entry("both", Average(), depends_on=("memory", "ridge")),
    ]
    memory, ridge, both = run(problem, walk_forward(problem, Schedule(400, 50)), entries, seeds=2, jobs=1).values()
    assert [len(fold.outputs) for fold in memory.in_sample] == [2000, 2000]
    assert all(fold.outputs == pytest.approx(fold.labels["y"]) for fold in memory.in_sample)
    assert both.in_sample[1].outputs == pytest.approx((memory.in_sample[1].outputs + ridge.in_sample[1].outputs) / 2)


def test_a_setting_that_fails_is_named():
    with pytest.raises(InputError, match=r"Trying model\.alpha=-1"):
        fitted(problem_of(*sample()), tuned(Ridge(), 2, alpha=[1.0, -1]))


def test_a_window_too_short_to_validate_in_is_refused():
    problem = problem_of(*sample())
    with pytest.raises(InputError, match="too short to hold out"):
        fitted(problem, tuned(Ridge(), 2, alpha=[1, 2]), walk_forward(problem, Schedule(6, 50)))


@pytest.mark.parametrize(
    ("written", "dimension", "spread"),
    [
        ("1..3", Range(1, 3), (1, 2, 3)),
        (" 1E-3 .. 100 LOG", Range(0.001, 100, log=True), (0.001, 0.01, 0.1, 1, 10, 100)),
        (range(2, 4), (2, 3), (2, 3)),
        ([None, "a"], (None, "a"), (None, "a")),
    ],
)
def test_values_are_lists_or_ranges(written, dimension, spread):
    assert space_of("ridge", Ridge(), {"alpha": written}) == {"alpha": dimension}
    assert points(dimension) == spread


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"alfa": [1]}, "Did you mean 'alpha'"),
        ({"alpha": "5..1"}, "must rise"),
        ({"alpha": "0..1 log"}, "above zero"),
        ({"alpha": 3}, "Write a list"),
        ({"alpha": []}, "0 values"),
        ({"alpha": range(10**9)}, "Give from 1 to 1,000"),
    ],
)
def test_a_bad_space_is_named(space, message):
    with pytest.raises(InputError, match=message):
        space_of("ridge", Ridge(), space)
