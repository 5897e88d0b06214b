import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression

from outsample.models.calibration import Calibration, Costs, Grading, class_shares


def both(chances):
    return np.column_stack([1 - chances, chances])


def test_with_many_rows_it_is_platts_scaling():
    rng = np.random.default_rng(0)
    odds = rng.normal(-1, 1, 40_000)
    labels, claimed = (rng.random(len(odds)) < expit(odds)).astype(int), expit(2 * odds + 1.5)
    found = Calibration.learn(both(claimed), labels, class_shares(labels, 2), 10**16).apply(both(claimed))
    platt = LogisticRegression(C=np.inf, tol=1e-9).fit(logit(claimed)[:, None], labels)
    np.testing.assert_allclose(found, platt.predict_proba(logit(claimed)[:, None]), atol=2e-3)


def test_overconfidence_in_three_classes_is_undone():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 3))
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    claimed = softmax(2 * scores + [1, 0, 0], axis=1)
    found = Calibration.learn(claimed, labels, class_shares(labels, 3), 10**16).apply(claimed)
    assert np.abs(found - softmax(scores, axis=1)).max() < 0.02


def test_a_backward_model_is_not_turned_round_and_nothing_is_certain():
    claimed = both(np.linspace(0, 1, 200))
    found = Calibration.learn(claimed, (np.arange(200) < 100) * 1, np.array([0.5, 0.5]), 800).apply(claimed)[:, 1]
    assert (np.diff(found) > 0).all()
    assert 0.4 < found.min() < found.max() < 0.6


def test_grading_recovers_an_ordered_logit_and_leaves_room_for_an_unseen_grade():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=20_000)
    labels = np.digitize(2 * scores + rng.logistic(size=len(scores)), [-2, 0, 1])
    grading = Grading.learn(scores, labels, class_shares(labels, 5), len(labels))
    np.testing.assert_allclose([grading.slope, *grading.cuts[:3]], [2, -2, 0, 1], atol=0.06)
    assert grading.apply(scores).min() > 0
    np.testing.assert_allclose(grading.apply(scores).sum(axis=1), 1)


def test_the_threshold_leaves_break_even_only_on_clear_evidence():
    rng = np.random.default_rng(0)
    chances = rng.random(5000)
    costs, draws = Costs(false_alarm=1, miss=4), rng.random(5000)
    assert costs.threshold(chances, draws < chances) == 0.2
    assert costs.threshold(chances, draws < chances**3) == pytest.approx(0.2 ** (1 / 3), abs=0.05)
    assert costs.threshold(chances[:6], draws[:6] < chances[:6] ** 3) == 0.2
