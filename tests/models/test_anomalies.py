import numpy as np
import pytest
from scipy.stats import median_abs_deviation
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.mixture import GaussianMixture

from outsample.models.anomalies import Density, Isolation, Reconstruction, RobustZ


@pytest.fixture
def rows():
    """Simulated: six columns that follow two factors, and the same as robust z-scores."""
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(1000, 2)).repeat(3, axis=1) + 0.1 * rng.normal(size=(1000, 6))).astype(np.float32)
    exact = X.astype(float)
    return X, (exact - np.median(exact, axis=0)) / (1.4826 * median_abs_deviation(exact))


def test_each_score_matches_a_library(rows):
    X, z = rows
    tamed = 3 * np.arcsinh(z / 3)
    pca = PCA(2).fit(tamed)
    mixture = GaussianMixture(4, reg_covar=1e-2, tol=1e-2, init_params="k-means++", random_state=1).fit(tamed)
    expected = {
        RobustZ(): np.abs(z).max(axis=1),
        Isolation(20, random_state=1): -IsolationForest(n_estimators=20, random_state=1).fit(z).score_samples(z),
        Density(random_state=1): -mixture.score_samples(tamed),
        Reconstruction(): np.sum((tamed - pca.inverse_transform(pca.transform(tamed))) ** 2, axis=1),
    }
    for detector, scores in expected.items():
        np.testing.assert_allclose(detector.fit(X).predict(X), scores, atol=1e-8)


def test_a_broken_relation_is_found_though_no_value_is_extreme(rows):
    X, _ = rows
    odd = np.vstack([X, np.quantile(X, 0.8, axis=0) * [1, -1, 1, 1, -1, -1]])
    for detector, found in ((RobustZ(), False), (Density(random_state=0), True), (Reconstruction(), True)):
        scores = detector.fit(X).predict(odd)
        assert (scores[-1] > np.quantile(scores, 0.99)) == found


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("detector", [RobustZ(), Isolation(5), Density(), Reconstruction()], ids=repr)
def test_gaps_and_constant_columns_give_finite_scores(rows, detector):
    X = rows[0].copy()
    X[:, 0], X[:, 1], X[::3, 2], X[5:, 3] = np.nan, 7, np.nan, 0
    assert np.isfinite(detector.fit(X).predict(X)).all()
