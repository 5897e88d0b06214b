import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata, spearmanr
from sklearn.metrics import roc_auc_score

from outsample.problem.ranking import Ordering, auc, grouped_rank_ic, quantile_returns, rank_ic

nan = np.nan
seeds, levels = st.integers(0, 2**32), st.sampled_from([2, 5, 10**6])


def grids(seed, levels, shape=(6, 25)):
    rng = np.random.default_rng(seed)
    return [np.where(rng.random(shape) < 0.2, nan, rng.integers(0, levels, shape) - 1.0) for _ in range(2)]


def spearman(first, second, among=True):
    both = ~np.isnan(first + second) & among
    if both.sum() < 3:
        return nan
    return spearmanr(first[both], second[both])[0] if np.ptp(first[both]) and np.ptp(second[both]) else 0


@given(seeds, levels)
def test_rank_ic_is_spearman_on_the_common_names(seed, levels):
    scores, returns = grids(seed, levels)
    np.testing.assert_allclose(rank_ic(scores, returns), list(map(spearman, scores, returns)), atol=1e-12)


@given(seeds, levels)
def test_groups_are_ranked_apart(seed, levels):
    scores, returns = grids(seed, levels, (3, 25))
    groups = np.random.default_rng(seed).integers(-1, 3, scores.shape)
    expected = [
        [spearman(*row[:2], row[2] == code) for code in range(3)] for row in zip(scores, returns, groups, strict=True)
    ]
    np.testing.assert_allclose(grouped_rank_ic(scores, returns, groups, 3), expected, atol=1e-12)


def test_rank_ic_of_constant_scores_is_zero_and_of_too_few_unknown():
    scores = np.array([[1, 1, 1], [1, 2, nan], [nan] * 3])
    np.testing.assert_array_equal(rank_ic(scores, np.tile([1.0, 2, 3], (3, 1))), [0, nan, nan])


def test_grids_of_different_shapes_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        rank_ic(np.ones((2, 3)), np.ones((3, 3)))


@given(seeds, levels)
def test_centred_ranks(seed, levels):
    scores, _ = grids(seed, levels)
    count = (~np.isnan(scores)).sum(axis=1, keepdims=True)
    expected = (2 * rankdata(scores, axis=1, nan_policy="omit") - 1) / count - 1
    np.testing.assert_allclose(Ordering.of(scores).centred, expected, atol=1e-6)


@given(seeds, levels, st.integers(1, 30))
def test_quantile_returns_match_splitting_every_name_into_pieces(seed, levels, quantiles):
    scores, returns = grids(seed, levels)
    returns = np.nan_to_num(returns)
    for row, earned, result in zip(scores, returns, quantile_returns(scores, returns, quantiles), strict=True):
        pooled = [earned[row == score].mean() for score in np.sort(row[~np.isnan(row)])]
        np.testing.assert_allclose(result, np.repeat(pooled, quantiles).reshape(quantiles, -1).mean(axis=1), atol=1e-6)


def test_a_missing_return_moves_no_other_name():
    means = quantile_returns(np.array([[1.0, 2, 3, 4], [nan] * 4]), np.array([[1, 3, 5, nan]] * 2), 2)
    np.testing.assert_array_equal(means, [[2, 5], [nan, nan]])


@given(seeds, levels)
def test_auc_matches_scikit_learn(seed, levels):
    scores, labels = (grid[0] for grid in grids(seed, levels, (1, 200)))
    labels %= 2
    both = ~np.isnan(scores + labels)
    expected = roc_auc_score(labels[both], scores[both])
    assert auc(scores.astype(np.float32), labels) == pytest.approx(expected)
    assert auc(scores[both], labels[both] == 1) == pytest.approx(expected)


def test_auc_of_one_class_is_unknown():
    assert np.isnan(auc(np.array([0.1, 0.2]), np.array([1, 1])))
