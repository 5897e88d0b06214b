import numpy as np
import pytest
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from outsample.errors import InputError
from outsample.tasks.validation_curve import validation_curve

RNG = np.random.default_rng(0)
DAYS = np.repeat(np.arange(301), 10)
X = RNG.normal(size=(len(DAYS), 3))
NOISE = RNG.normal(size=len(DAYS))
Y = 2 * (X[:, 0] > 0) + (X[:, 1] > 0) + NOISE
TIMES = {"known_at": DAYS, "label_known_at": DAYS + 2, "jobs": 1}


def test_a_shallow_tree_underfits_and_a_deep_one_overfits():
    curve = validation_curve(DecisionTreeRegressor(), X, Y, parameter="max_depth", values=[1, 2, 12], **TIMES)
    assert (curve.best, curve.standings) == (2, ("underfits", "best", "overfits"))
    assert "At 1 it underfits (bias)" in curve.reading
    assert "At 12 it overfits (variance)" in " ".join(repr(curve).split())
    train, held = DAYS <= 237, (DAYS >= 239) & (DAYS <= 298)
    tree = DecisionTreeRegressor(max_depth=2).fit(X[train], Y[train])
    assert curve.training[1] == pytest.approx(1 - tree.score(X[train], Y[train]))
    no_skill = np.mean((Y[held] - Y[train].mean()) ** 2)
    assert curve.validation[1] == pytest.approx(np.mean((tree.predict(X[held]) - Y[held]) ** 2) / no_skill)
    assert curve.intervals[1][0] < curve.validation[1] < curve.intervals[1][1]


def test_the_reading_follows_flexibility_whichever_way_the_parameter_runs():
    classes = np.array(["down", "flat", "up"])[np.digitize(Y, [1, 2])]
    curve = validation_curve(
        DecisionTreeClassifier(), X, classes, parameter="min_samples_leaf", values=[1, 150, 900], train=150, **TIMES
    )
    assert (curve.loss, curve.windows, curve.standings) == ("log loss", 2, ("overfits", "best", "underfits"))


def test_noise_shows_no_skill_at_any_value():
    curve = validation_curve(DecisionTreeRegressor(), X, NOISE, parameter="max_depth", values="1..6", **TIMES)
    assert "not clearly better" in curve.reading


def test_scores_are_judged_by_rank_and_rows_may_come_in_any_order():
    order = np.argsort(np.arange(len(DAYS)) % 10, kind="stable")
    asked = {"parameter": "C", "values": [1e-6, 1]}
    curve = validation_curve(LinearSVC(), X, Y > 1.5, **asked, **TIMES)
    times = {"known_at": DAYS[order], "label_known_at": DAYS[order] + 2}
    assert curve == validation_curve(LinearSVC(), X[order], Y[order] > 1.5, **asked, **times)
    assert (curve.loss, max(curve.validation) < 0.7) == ("rank loss", True)


def test_bad_input_is_named():
    with pytest.raises(InputError, match="Match them"):
        validation_curve(DecisionTreeRegressor(), X[1:], Y, parameter="max_depth", values=[1, 2], **TIMES)
    with pytest.raises(InputError, match="two or more"):
        validation_curve(DecisionTreeRegressor(), X, Y, parameter="max_depth", values=[1], **TIMES)
