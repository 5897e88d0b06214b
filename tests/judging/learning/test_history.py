import numpy as np
import pytest

from outsample.judging.learning.history import judge_learning

DATES = np.datetime64("2020-01-01") + np.arange(500)


def scores(levels, *, shared=0.1, own=0.02, seed=0, dates=500):
    """Histories by one seed by dates: every history meets the same lucky and unlucky dates."""
    rng = np.random.default_rng(seed)
    return np.array(levels)[:, None, None] + rng.normal(0, shared, dates) + rng.normal(0, own, (len(levels), 1, dates))


def judged(series, worthwhile=0.01):
    return judge_learning({"model": series}, DATES[: series.shape[-1]], overlap=1, worthwhile=worthwhile)["model"]


@pytest.mark.parametrize(
    ("series", "answer", "reason"),
    [
        (scores([0, 0.02, 0.04]), "yes", "beats no skill"),
        (scores([0.05, 0.05, 0.05]), "no", "had it from the start"),
        (scores([0.05, 0.05], own=0), "no", "whatever it is trained on"),
        (scores([0.05, 0.02]), "no", "does worse"),
        (scores([0, 0], shared=0.01), "no", "shows no skill"),
        (scores([-0.05, 0.005], shared=0.3), "cannot tell", "could still be no skill"),
        (scores([0.1, 0.1], own=0.3, seed=3), "cannot tell", "gain over the shortest could be chance"),
        (scores([0, 0], own=0.3, seed=3), "cannot tell", "not ruled out"),
        (scores([0, 0.5], dates=12), "cannot tell", "too few independent dates"),
    ],
)
def test_each_answer_has_its_reason(series, answer, reason):
    found = judged(series)
    assert (found.answer, reason in found.reason) == (answer, True), found.reason


def test_the_gain_is_paired_so_luck_that_histories_share_cancels():
    series = scores([0.03, 0.035])
    found = judged(series)
    assert found.answer == "yes"
    assert found.scores == pytest.approx(series.mean(axis=(1, 2)))
    assert np.ptp(found.gain_interval) == pytest.approx(2 * 1.645 * 0.02 * (2 / 500) ** 0.5, rel=0.35)
    assert np.ptp(found.intervals[0]) > 2.5 * np.ptp(found.gain_interval)


def test_a_gain_that_one_seed_makes_is_not_a_yes():
    series = np.repeat(scores([0.03, 0.03]), 3, axis=1)
    series[1, 0] += 0.06
    assert judged(series).answer == "cannot tell"


def test_among_five_skilled_models_that_gain_nothing_a_yes_is_rare():
    def any_yes(seed):
        models = {str(at): scores([0.1, 0.1], seed=[seed, at], dates=200) for at in range(5)}
        return any(
            each.answer == "yes" for each in judge_learning(models, DATES[:200], overlap=1, worthwhile=0.01).values()
        )

    # Without the allowance for five models this would be 23%.
    assert np.mean([any_yes(seed) for seed in range(60)]) <= 0.1
