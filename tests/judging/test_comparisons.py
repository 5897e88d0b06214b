from itertools import combinations

import numpy as np
import pytest
from arch.bootstrap import MCS, SPA, CircularBlockBootstrap, StepM
from scipy.special import ndtr

from outsample.judging.bootstrap import Bootstrap
from outsample.judging.comparisons import model_confidence_set, overfitting_probability, superior_predictive_ability
from outsample.judging.evidence import Evidence
from outsample.judging.verdict import judge

DAYS, BLOCK = 1500, 5
ARCH = {"block_size": BLOCK, "bootstrap": "circular", "seed": 0}


def returns_with_t(ts, seed=0):
    rng = np.random.default_rng(seed)
    noise = (rng.normal(size=(len(ts), DAYS)) + rng.normal(size=DAYS)) * rng.uniform(0.5, 2, (len(ts), 1))
    return noise - noise.mean(axis=1, keepdims=True) + np.c_[ts] * noise.std(axis=1, keepdims=True) / np.sqrt(DAYS)


def own_errors(returns):
    bootstrap = Bootstrap.of_blocks(DAYS, BLOCK)
    return bootstrap.errors(bootstrap.pieces(returns - returns.mean(axis=1, keepdims=True))) / DAYS


@pytest.mark.parametrize("ts", [[2, 1, 0, 0, -1], [1.5, -6, -6, -6, -6, -6], [0.5, 0.2, 0]])
def test_spa_agrees_with_arch(ts):
    returns = returns_with_t(ts)
    oracle = SPA(np.zeros(DAYS), -returns.T, reps=2000, **ARCH)
    oracle.compute()
    found = superior_predictive_ability(returns.mean(axis=1), own_errors(returns), DAYS)
    assert found == pytest.approx(oracle.pvalues["consistent"], abs=0.03)


def test_confidence_set_equals_archs_on_the_same_draws():
    returns = returns_with_t(np.linspace(-2, 2, 8))
    oracle = MCS(-returns.T, 0.1, reps=300, **ARCH)
    oracle.compute()
    means = returns.mean(axis=1)
    draws = CircularBlockBootstrap(BLOCK, returns.T, seed=0).apply(lambda sample: sample.mean(axis=0), 300)
    expected = oracle.pvalues.sort_index().to_numpy().ravel()
    assert model_confidence_set(means, (draws - means).T) == pytest.approx(expected)
    assert model_confidence_set(means, own_errors(returns)) == pytest.approx(expected, abs=0.08)


def test_identical_entries_stay_in_the_set_together():
    returns = returns_with_t([4, 0])[[0, 0, 1]]
    assert list(model_confidence_set(returns.mean(axis=1), own_errors(returns)) > 0.1) == [True, True, False]


def test_step_down_picks_the_models_that_arch_does():
    returns = returns_with_t([6, 4, 3, 1.5, 1, 0, -1])
    oracle = StepM(np.zeros(DAYS), -returns.T, reps=500, **ARCH)
    oracle.compute()
    values = {"cash": np.zeros((1, DAYS))} | {str(place): row[None] for place, row in enumerate(returns)}
    entries = judge(Evidence("net_mean", values, ("cash",), np.arange(DAYS))).entries
    assert [int(name) for name, entry in entries.items() if entry.verdict == "beats"] == oracle.superior_models
    assert entries["4"].p_beats > ndtr(-1)


def test_overfitting_probability_equals_a_plain_loop():
    values = np.random.default_rng(0).normal(size=(6, 160)) + np.linspace(0, 0.1, 6)[:, None]
    slices = values.reshape(6, 16, 10).sum(axis=2)
    below = []
    for half in combinations(range(16), 8):
        inside = slices[:, half].sum(axis=1)
        outside = slices.sum(axis=1) - inside
        below.append(outside[inside.argmax()] < np.median(outside))
    assert overfitting_probability(values) == pytest.approx(np.mean(below))


def test_overfitting_needs_a_choice():
    assert overfitting_probability(np.ones((1, 100))) is None
    assert overfitting_probability(np.ones((3, 100))) == 0.5
