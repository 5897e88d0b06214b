import numpy as np
import pytest

from outsample.problem.drift import stability


def test_the_index_by_hand():
    before, after = np.repeat([0.0, 1, np.nan], [500, 300, 200]), np.repeat([0.0, 1, np.nan], [200, 300, 500])
    for categories in (False, True):
        assert stability(before, after, categories=categories) == (pytest.approx(0.6 * np.log(2.5)), True)


def test_a_new_category_is_drift_and_a_small_sample_is_not():
    rng = np.random.default_rng(0)
    assert stability(rng.integers(0, 3, 500) * 1.0, rng.integers(0, 4, 500) * 1.0, categories=True)[1]
    small = [stability(rng.normal(size=1000), rng.normal(size=20)) for _ in range(100)]
    assert np.mean([index for index, _ in small]) > 0.25
    assert sum(shifted for _, shifted in small) <= 1
