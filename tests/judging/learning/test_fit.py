import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from outsample.judging.learning.fit import Estimate, check_fit, in_sample_auc, out_of_sample_auc


def about(value, margin=0.003):
    return Estimate(value, value - margin, value + margin)


@pytest.mark.parametrize(
    ("seen", "unseen", "diagnosis", "words"),
    [
        (about(0.60), about(0.508), "mostly fits noise", "under half of its lead"),
        (about(0.60), about(0.508, 0.01), "overfits", "could be chance"),
        (about(0.60), about(0.48), "overfits", "backwards"),
        (about(0.52), about(0.517), "generalises", "has skill"),
        (about(0.60), about(0.58), "generalises", "has skill"),
        (about(0.501), about(0.499), "finds nothing", "too rigid, or the features hold none"),
        (about(0.508), about(0.504, 0.01), "cannot tell", "faint pattern"),
        (about(0.60), about(0.55, np.nan), "cannot tell", "too few"),
    ],
)
def test_each_diagnosis(seen, unseen, diagnosis, words):
    check = check_fit({"model": seen}, {"model": unseen})["model"]
    assert (check.diagnosis, words in check.reading) == (diagnosis, True), check.reading


def test_a_model_underfits_when_another_finds_more():
    checks = check_fit({"line": about(0.51), "forest": about(0.56)}, {"line": about(0.509), "forest": about(0.55)})
    assert checks["line"].diagnosis == "underfits"
    assert "forest finds more" in checks["line"].reading


def test_a_suspect_model_is_neither_praised_nor_held_up_to_the_others():
    inside, outside = {"line": about(0.51), "leaky": about(0.9)}, {"line": about(0.509), "leaky": about(0.9)}
    checks = check_fit(inside, outside, ["leaky"])
    assert [each.diagnosis for each in checks.values()] == ["generalises", "cannot tell"]
    assert checks["line"].carried_over == pytest.approx(0.9)


def test_the_in_sample_interval_matches_the_spread_of_samples():
    rng = np.random.default_rng(0)
    samples = [[(rng.random(500), rng.integers(2, size=500)) for _ in range(3)] for _ in range(300)]
    found = [in_sample_auc(folds) for folds in samples]
    assert found[0].value == pytest.approx(np.mean([roc_auc_score(y, x) for x, y in samples[0]]))
    assert 0.85 < np.mean([each.low < 0.5 < each.high for each in found]) < 0.95


def test_the_unseen_interval_allows_for_luck_that_a_date_shares():
    def covers(seed):
        rng = np.random.default_rng(seed)
        scores = rng.normal(size=(120, 100))
        labels = (scores * rng.normal(0, 0.5, (120, 1)) + rng.normal(size=scores.shape) > 0).ravel()
        found = out_of_sample_auc(roc_auc_score(labels, scores.ravel()), scores.ravel(), labels, np.full(120, 100), 1)
        return found.low < 0.5 < found.high

    # Counting rows as independent would cover about a third of the time.
    assert 0.8 <= np.mean([covers(seed) for seed in range(60)]) < 1
