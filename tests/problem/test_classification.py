import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp
from sklearn import metrics
from sklearn.calibration import calibration_curve

from outsample.problem.classification import (
    Sweep,
    auc_by_row,
    class_metrics,
    confusion,
    grade_metrics,
    reliability,
)


def binary(seed, digits, rows=300):
    rng = np.random.default_rng(seed)
    probabilities = np.round(rng.uniform(0.06, 0.94, rows), digits)
    return probabilities, (rng.random(rows) < probabilities**2).astype(int)


@given(st.integers(0, 1000), st.sampled_from([1, 2, 9]))
def test_two_classes_match_scikit_learn(seed, digits):
    p, y = binary(seed, digits)
    called = p > 0.5
    observed, predicted = calibration_curve(y, p, n_bins=10, strategy="quantile")
    found = class_metrics(p, y)
    assert found.pop("calibration_error") > 0
    assert found == pytest.approx(
        {
            "log_loss": metrics.log_loss(y, p),
            "brier": metrics.brier_score_loss(y, p),
            "auc": metrics.roc_auc_score(y, p),
            "average_precision": metrics.average_precision_score(y, p),
            "ks": ks_2samp(p[y == 1], p[y == 0], method="asymp").statistic,
            "accuracy": metrics.accuracy_score(y, called),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
            "precision": metrics.precision_score(y, called),
            "recall": metrics.recall_score(y, called),
            "specificity": metrics.recall_score(y, called, pos_label=0),
            "f1": metrics.f1_score(y, called),
        },
        abs=1e-12,
    )
    np.testing.assert_allclose(reliability(p, y)[:2], [predicted, observed])


def test_curves_match_scikit_learn():
    p, y = binary(0, 2)
    sweep = Sweep.of(p, y == 1)
    np.testing.assert_allclose(
        [sweep.false_alarm_rate, sweep.recall, sweep.thresholds], metrics.roc_curve(y, p, drop_intermediate=False)
    )
    np.testing.assert_allclose([sweep.precision[::-1], sweep.recall[::-1]], metrics.precision_recall_curve(y, p)[:2])


def test_many_classes_match_scikit_learn():
    rng = np.random.default_rng(0)
    p = rng.dirichlet([3, 2, 2, 0.9], 400) * [1, 1, 1, 0.01]
    p /= p.sum(axis=1, keepdims=True)
    y = np.where(rng.random(400) < 0.5, p.argmax(axis=1), rng.integers(0, 4, 400))
    called, macro = p.argmax(axis=1), {"average": "macro", "zero_division": 0}
    assert 3 not in called
    negatives = metrics.multilabel_confusion_matrix(y, called)[:, 0]
    expected = {
        "log_loss": metrics.log_loss(y, p),
        "brier": metrics.brier_score_loss(y, p),
        "auc": metrics.roc_auc_score(y, p, multi_class="ovr"),
        "average_precision": metrics.average_precision_score(y, p),
        "accuracy": metrics.accuracy_score(y, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
        "precision": metrics.precision_score(y, called, **macro),
        "recall": metrics.recall_score(y, called, **macro),
        "specificity": np.mean(negatives[:, 0] / negatives.sum(axis=1)),
        "f1": metrics.f1_score(y, called, **macro),
    }
    found = class_metrics(p, y.astype(np.float32))
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-12)
    counts = confusion(y, called, 4)
    np.testing.assert_array_equal(counts, metrics.confusion_matrix(y, called))
    assert grade_metrics(counts) == pytest.approx(
        {
            "grade_error": metrics.mean_absolute_error(y, called),
            "within_one_grade": np.mean(np.abs(y - called) <= 1),
            "kappa": metrics.cohen_kappa_score(y, called, weights="quadratic"),
        }
    )


def test_reviews_and_costs_by_hand():
    sweep = Sweep.of(np.array([9, 5, 5, 5, 5, 1.0]), np.array([1, 1, 0, 0, 0, 1]) == 1)
    assert sweep.caught_within([1, 3, 6]).tolist() == [1, 1.5, 3]
    assert sweep.costs(false_alarm=1, miss=5).tolist() == [15, 10, 8, 3]


@pytest.mark.filterwarnings("error")
def test_one_class_has_no_auc():
    assert np.isnan(class_metrics(np.array([0.2, 0.4]), np.zeros(2))["auc"])


def test_rows_of_the_auc_have_its_mean_and_its_sampling_error():
    samples = [binary(seed, 1) for seed in range(300)]
    rows = [auc_by_row(p, y == 1) for p, y in samples]
    assert rows[0].mean() == pytest.approx(metrics.roc_auc_score(*samples[0][::-1]))
    assert np.mean([each.std() / 300**0.5 for each in rows]) == pytest.approx(np.mean(rows, axis=1).std(), rel=0.1)
