import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import log_loss, mean_squared_error

from outsample.problem.losses import no_skill_outputs, row_losses


def test_losses_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    chances, classes = rng.dirichlet(np.ones(3), 200), rng.integers(3, size=200)
    assert row_losses("log loss", chances, classes).mean() == pytest.approx(log_loss(classes, chances))
    second, binary = chances[:, 1], classes == 1
    assert row_losses("log loss", second, binary).mean() == pytest.approx(log_loss(binary, second))
    assert row_losses("squared error", second, classes).mean() == pytest.approx(mean_squared_error(classes, second))


def test_rank_loss_is_one_less_each_dates_spearman_correlation():
    scores, labels = np.random.default_rng(0).integers(8, size=(2, 4, 25))
    dates = np.repeat(np.arange(4), 25)
    found = row_losses("rank loss", scores.ravel(), labels.ravel(), dates).reshape(4, 25).mean(axis=1)
    assert found == pytest.approx([1 - spearmanr(*pair).statistic for pair in zip(scores, labels, strict=True)])
    one_a_date = row_losses("rank loss", scores[0], labels[0], np.arange(25))
    assert one_a_date.mean() == pytest.approx(found[0])
    assert (row_losses("rank loss", np.zeros(100), labels.ravel(), dates) == 1).all()


def test_no_skill_is_the_training_mean_or_class_shares():
    labels = np.array([0, 2, 2, 2])
    assert no_skill_outputs("squared error", labels, np.empty(2)).tolist() == [1.5, 1.5]
    assert no_skill_outputs("log loss", labels, np.empty((1, 3))).tolist() == [[0.25, 0, 0.75]]
