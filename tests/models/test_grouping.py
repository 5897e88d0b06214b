from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans as TheirKMeans
from sklearn.metrics import adjusted_rand_score, silhouette_samples

from outsample.models import grouping
from outsample.models.clusterings import Hierarchical, KMeans, RowScale

POINTS = np.random.default_rng(0).normal(size=(60, 8)) + np.repeat(np.eye(8)[:3] * 2.5, 20, axis=0)
DISTANCES = ("correlation", "euclidean", "manhattan")


def dissimilar(distance, points=POINTS):
    return grouping.dissimilarities(grouping.placed(points, distance), distance)


@pytest.mark.parametrize(
    ("distance", "expected"),
    [
        ("correlation", np.sqrt(np.maximum(2 - 2 * np.corrcoef(POINTS), 0))),
        ("euclidean", cdist(POINTS, POINTS)),
        ("manhattan", cdist(POINTS, POINTS, "cityblock")),
    ],
)
def test_distances(distance, expected):
    np.testing.assert_allclose(grouping.distances(dissimilar(distance), distance), expected, atol=1e-7)


@given(st.lists(st.integers(0, 6), min_size=12, max_size=12).filter(lambda labels: len(set(labels)) > 1))
def test_silhouettes_are_scikit_learns(labels):
    apart, both = cdist(POINTS[:12], POINTS[:12]), [np.array(labels), np.arange(12) % 2]
    expected = [silhouette_samples(apart, each, metric="precomputed") for each in both]
    np.testing.assert_allclose(grouping.silhouettes(apart, both), expected, atol=1e-12)


def test_points_in_no_group_or_in_the_only_one_score_zero():
    apart = cdist(*[np.array([[0.0], [1], [10], [11], [0.5]])] * 2)
    scores = grouping.silhouettes(apart, [np.array([0, 0, 1, 1, -1]), np.zeros(5, int), np.full(5, -1)])
    np.testing.assert_allclose(scores, [[9.5 / 10.5, 8.5 / 9.5, 8.5 / 9.5, 9.5 / 10.5, 0], [0] * 5, [0] * 5])


@pytest.mark.parametrize("count", [2, 3, 7])
def test_k_means_is_at_least_as_tight_as_scikit_learns(count):
    groups = KMeans(random_state=0).fit(dissimilar("euclidean"), "euclidean", [count]).groupings_[0]
    squares = sum(((POINTS[groups == k] - POINTS[groups == k].mean(axis=0)) ** 2).sum() for k in range(count))
    assert grouping.within(dissimilar("euclidean"), groups).sum() == pytest.approx(squares)
    assert squares <= TheirKMeans(count, n_init=10, random_state=0).fit(POINTS).inertia_ * (1 + 1e-9)


@pytest.mark.parametrize("distance", DISTANCES)
def test_k_means_finds_the_best_of_all_groupings(distance):
    matrix = dissimilar(distance, POINTS[::7])
    every = (np.array([0, *rest]) for rest in product((0, 1), repeat=len(matrix) - 1) if any(rest))
    found = KMeans().fit(matrix, distance, [2]).groupings_[0]
    assert grouping.within(matrix, found).sum() == pytest.approx(min(grouping.within(matrix, x).sum() for x in every))


@given(st.lists(st.integers(0, 2), min_size=6, max_size=14), st.integers(2, 5))
def test_tied_points_still_give_as_many_groups_as_asked(places, count):
    matrix = dissimilar("euclidean", np.array(places, float)[:, None] / 3)
    for method in (KMeans(), Hierarchical()):
        assert len(set(method.fit(matrix, "euclidean", [count]).groupings_[0])) == count


@pytest.mark.parametrize(
    ("distance", "method", "metric"),
    [
        ("euclidean", "ward", "euclidean"),
        ("manhattan", "average", "cityblock"),
        ("correlation", "complete", "correlation"),
    ],
)
def test_the_hierarchy_is_scipys(distance, method, metric):
    groups = Hierarchical(linkage=method).fit(dissimilar(distance), distance, [5]).groupings_[0]
    assert adjusted_rand_score(groups, fcluster(linkage(POINTS, method, metric), 5, "maxclust")) == 1


def test_the_elbow_and_the_numbering():
    assert grouping.elbow([1, 2, 3, 4, 5, 6], [100, 60, 20, 18, 16, 14]) == 3
    assert grouping.by_size(np.array([7, 3, 3, -1, 5, 3, 5, 7])).tolist() == [1, 0, 0, -1, 2, 0, 2, 1]


def test_clipping_leaves_ordinary_columns_alone_and_pulls_in_an_outlier():
    values = POINTS.copy()
    values[0, 7] = 1e6
    clipped, plain = (RowScale(values, scale).points(values, "euclidean") for scale in ("clipped", "zscore"))
    np.testing.assert_allclose(clipped[:, :7], plain[:, :7])
    assert plain[1:, 7].std() < 1e-4
    assert clipped[1:, 7].std() > 0.7
