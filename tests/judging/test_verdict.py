import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from threadpoolctl import threadpool_limits

from outsample.errors import InputError
from outsample.judging.evidence import Evidence
from outsample.judging.multiplicity import History
from outsample.judging.verdict import judge

UNITS = 400


def series(t, seed, units=UNITS):
    """Noise whose sample t statistic is exactly `t`."""
    noise = np.random.default_rng(seed).normal(size=(1, units))
    return (noise - noise.mean()) / noise.std(ddof=1) + t / np.sqrt(units)


def versus_cash(units=UNITS, settings=(), **values):
    values = {**values, "cash": np.zeros((1, units))}
    baselines = tuple(name for name in values if name in ("cash", "rival"))
    return Evidence("net_mean", values, baselines, np.arange(units), **{"resample": "rows", **dict(settings)})


def noise_trials(count, first_seed=100):
    return versus_cash(**{f"trial{number}": series(0, first_seed + number) for number in range(count)})


def test_the_three_verdicts():
    entries = judge(versus_cash(good=series(5, 0), bad=series(-5, 1), middling=series(1, 2))).entries
    assert [entry.verdict for entry in entries.values()] == ["beats", "loses", "inconclusive"]
    assert entries["bad"].loses_to == ("cash",)
    assert not any(letter.isdigit() for entry in entries.values() for letter in entry.reason)


def test_one_model_on_normal_rows_is_a_t_test():
    values = series(2, 0)
    entry = judge(versus_cash(model=values)).entries["model"]
    oracle = stats.ttest_1samp(values[0], 0, alternative="greater")
    assert entry.edge_t == pytest.approx(oracle.statistic)
    assert entry.p_beats == pytest.approx(oracle.pvalue, abs=0.006)
    assert entry.p_beats == pytest.approx(entry.p_beats_alone, abs=0.006)
    assert entry.edge_interval == pytest.approx(stats.ttest_1samp(values[0], 0).confidence_interval(0.9), abs=0.005)
    assert entry.detectable_edge == pytest.approx((1.645 + 0.842) / np.sqrt(UNITS), rel=0.06)


def test_beating_takes_every_baseline_even_one_that_is_behind_but_noisy():
    entry = judge(versus_cash(model=series(5, 0), rival=10 * series(-0.1, 1))).entries["model"]
    assert (entry.verdict, entry.best_baseline) == ("inconclusive", "cash")
    assert "rival" in entry.reason
    assert entry.baselines["cash"].p_beats < 0.001 < 0.05 < entry.p_beats
    assert entry.detectable_edge > 1


def test_pairing_removes_what_model_and_baseline_share():
    market = 50 * series(30, 1)
    assert judge(versus_cash(model=market + series(4, 0), rival=market)).entries["model"].verdict == "beats"


def test_losses_are_judged_as_gains_with_the_sign_turned():
    gains = versus_cash(model=series(3, 0), rival=series(-1, 1))
    losses = replace(gains, values={name: -each for name, each in gains.values.items()}, higher_is_better=False)
    assert judge(losses) == judge(gains)


def test_independent_rivals_cost_what_sidak_says_and_copies_cost_nothing():
    model = series(2.5, 0)
    alone = judge(versus_cash(model=model)).entries["model"]
    copies = judge(versus_cash(model=model, **{f"copy{n}": model - 0.01 for n in range(19)})).entries["model"]
    crowd = judge(versus_cash(model=model, **{f"other{n}": series(0, n + 1) for n in range(19)})).entries["model"]
    assert copies.verdict == "beats"
    assert copies.p_beats == pytest.approx(alone.p_beats, abs=0.004)
    assert crowd.p_beats == pytest.approx(1 - (1 - alone.p_beats_alone) ** 20, abs=0.025)
    assert "had nothing else been tried" in crowd.reason
    assert crowd.detectable_edge > 1.3 * alone.detectable_edge


def test_models_that_plainly_beat_step_out_of_the_way():
    strong = {f"strong{n}": series(8, n + 1) for n in range(19)}
    assert judge(versus_cash(model=series(2.2, 0), **strong)).entries["model"].verdict == "beats"


def test_losing_allows_for_every_pair():
    others = {f"other{n}": series(0, n + 1) for n in range(19)}
    assert judge(versus_cash(model=series(-2.2, 0))).entries["model"].verdict == "loses"
    assert judge(versus_cash(model=series(-2.2, 0), **others)).entries["model"].verdict == "inconclusive"


def test_another_models_outlier_does_not_bury_a_good_model():
    wild = series(0, 1) / 100
    wild[0, 7] = -1e6
    assert judge(versus_cash(model=series(3, 0), wild=wild)).entries["model"].verdict == "beats"


def test_earlier_trials_count_as_they_would_in_one_run():
    model, trials = series(2.5, 0), noise_trials(19)
    together = judge(replace(trials, values={"model": model, **trials.values}))
    later = judge(versus_cash(model=model), history=History((trials,)))
    assert later.entries["model"].p_beats == pytest.approx(together.entries["model"].p_beats)
    assert (later.trials, later.earlier_trials, later.counted_trials) == (20, 19, 0)


@pytest.mark.parametrize("shift", [UNITS // 2, 5 * UNITS], ids=["overlapping", "disjoint"])
def test_trials_on_another_period_keep_their_correlation_with_one_another(shift):
    evidence = versus_cash(settings={"resample": "blocks"}, model=series(2.5, 0))
    distinct = replace(noise_trials(30), units=np.arange(UNITS) + shift, resample="blocks")
    alike = replace(distinct, values=distinct.values | dict.fromkeys(distinct.models, series(0, 9)))
    alone = judge(evidence).entries["model"].p_beats_alone
    assert judge(evidence, history=History((alike,))).entries["model"].p_beats < 3 * alone
    assert judge(evidence, history=History((distinct,))).entries["model"].p_beats > 15 * alone


def test_trials_against_other_baselines_still_enter():
    trials = noise_trials(19)
    renamed = replace(
        trials, values={n.replace("cash", "zero"): v for n, v in trials.values.items()}, baselines=("zero",)
    )
    evidence = versus_cash(model=series(2.5, 0))
    assert judge(evidence, history=History((renamed,))) == judge(evidence, history=History((trials,)))


@pytest.mark.parametrize(
    "earlier",
    [
        {"prior_trials": 19},
        {"history": History(counted=19)},
        {"history": History((replace(noise_trials(19), metric="auc"),))},
        {"history": History((replace(noise_trials(19), units=np.arange(UNITS).astype("datetime64[D]")),))},
    ],
)
def test_trials_that_cannot_be_aligned_are_taken_as_independent(earlier):
    evidence = versus_cash(model=series(2.5, 0))
    judgement = judge(evidence, **earlier)
    alone = judge(evidence).entries["model"].p_beats
    assert judgement.entries["model"].p_beats == pytest.approx(1 - (1 - alone) ** 20)
    assert judgement.counted_trials == 19


def test_a_real_edge_survives_more_trials_than_there_are_draws():
    assert judge(versus_cash(model=series(8, 0)), prior_trials=10**6).entries["model"].verdict == "beats"


def test_a_lucky_seed_does_not_win():
    lucky = np.concatenate([series(15, 0), series(0.5, 1), series(0.5, 2)])
    assert judge(versus_cash(model=lucky.mean(axis=0, keepdims=True))).entries["model"].verdict == "beats"
    entry = judge(versus_cash(model=lucky)).entries["model"]
    assert entry.verdict == "inconclusive"
    assert "depends on the seed" in entry.reason
    assert entry.seed_edges == pytest.approx(lucky.mean(axis=1))


def test_many_seeds_do_not_hide_that_one_in_four_fails():
    seeds = np.concatenate([series(20 if seed % 4 else -10, seed) for seed in range(40)])
    assert judge(versus_cash(model=seeds)).entries["model"].verdict == "inconclusive"


def test_seeds_that_agree_cost_nothing():
    model = series(2.2, 0)
    once, thrice = (judge(versus_cash(model=np.repeat(model, seeds, axis=0))).entries["model"] for seeds in (1, 3))
    assert thrice.p_beats == pytest.approx(once.p_beats)


def test_sharpe_is_that_of_a_seed_and_not_of_the_blend():
    seeds = np.concatenate([series(4, seed) for seed in range(3)])
    settings = {"statistic": "sharpe", "periods_per_year": 252}
    entry = judge(versus_cash(settings=settings, model=seeds)).entries["model"]
    assert entry.edge == pytest.approx(4 / np.sqrt(UNITS) * np.sqrt(252))


def test_leverage_wins_on_the_mean_but_not_on_sharpe():
    rival = series(6, 0)
    evidence = versus_cash(model=2 * rival, rival=rival)
    assert judge(evidence).entries["model"].verdict == "beats"
    assert "same as those of rival" in judge(replace(evidence, statistic="sharpe")).entries["model"].reason


@pytest.mark.parametrize(
    ("statistic", "plain"),
    [
        ("sharpe", lambda x: x.mean() / x.std(ddof=1)),
        ("rms", lambda x: np.sqrt(np.mean(x**2))),
        ("cvar", lambda x: np.sort(x)[: len(x) // 20].mean()),
    ],
)
def test_other_statistics_have_their_value_and_their_resampled_error(statistic, plain):
    values = np.random.default_rng(0).gamma(4, size=(1, 2000)) - 2
    entry = judge(versus_cash(2000, {"statistic": statistic}, model=values)).entries["model"]
    resampled = [plain(draw) for draw in np.random.default_rng(1).choice(values[0], (500, 2000))]
    assert entry.edge == pytest.approx(plain(values[0]))
    assert entry.edge / entry.edge_t == pytest.approx(np.std(resampled), rel=0.15)


@pytest.mark.parametrize("settings", [{"resample": "blocks"}, {"resample": "groups", "groups": np.arange(2000) // 10}])
def test_repeating_each_observation_adds_no_evidence(settings):
    repeated = np.repeat(series(1, 0, 200), 10, axis=1)
    assert judge(versus_cash(2000, model=repeated)).entries["model"].verdict == "beats"
    entry = judge(versus_cash(2000, settings, model=repeated)).entries["model"]
    assert entry.verdict == "inconclusive"
    assert entry.effective_units == pytest.approx(200, rel=0.3)


def test_rows_of_one_date_stay_together_in_any_order():
    by_date = versus_cash(settings={"resample": "blocks"}, model=series(2, 0))
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(UNITS), 5))
    by_row = replace(by_date, units=rows, values={name: each[:, rows] for name, each in by_date.values.items()})
    assert judge(by_row).entries["model"].edge_t == pytest.approx(judge(by_date).entries["model"].edge_t)


def test_overlap_lengthens_the_blocks():
    evidence = versus_cash(settings={"resample": "blocks"}, model=series(2, 0))
    assert judge(replace(evidence, overlap=10)).block_length >= 40 > 2 * judge(evidence).block_length


@pytest.mark.parametrize(
    ("units", "settings"),
    [
        (12, {}),
        (252, {"resample": "blocks", "overlap": 21}),
        (400, {"resample": "groups", "groups": np.arange(400) % 5}),
        (400, {"resample": "groups", "groups": np.maximum(np.arange(400), 300)}),
    ],
)
@pytest.mark.parametrize("t", [30, -30])
def test_too_few_independent_units_decide_nothing(units, settings, t):
    entry = judge(versus_cash(units, settings, model=series(t, 0, units))).entries["model"]
    assert entry.verdict == "inconclusive"
    assert "too few" in entry.reason


def test_a_wandering_difference_is_too_few_units_even_if_no_overlap_is_declared():
    walk = np.cumsum(series(0, 0), axis=1) + 100
    assert not judge(versus_cash(settings={"resample": "blocks"}, model=walk)).entries["model"].enough_units


def test_a_copy_of_a_baseline_with_rounding_error_does_not_beat_it():
    rival = series(9, 0)
    entry = judge(versus_cash(model=rival + 1e-15, rival=rival)).entries["model"]
    assert (entry.verdict, entry.edge, entry.edge_t) == ("inconclusive", 0, None)


def test_a_lead_on_every_unit_beats_though_it_never_varies():
    rival = series(9, 0)
    entries = judge(versus_cash(model=rival + 0.01, worse=rival - 0.01, rival=rival)).entries
    assert [entry.verdict for entry in entries.values()] == ["beats", "loses"]


def test_a_lead_on_four_units_alone_is_not_enough():
    model = np.zeros((1, UNITS))
    model[0, ::100] = 1
    assert judge(versus_cash(model=model)).entries["model"].p_beats >= 1 / 16


def test_very_many_rows_sorted_by_outcome_keep_the_error_of_their_mean():
    rows = 200_000
    entry = judge(versus_cash(rows, model=np.sort(series(4, 0, rows)))).entries["model"]
    assert entry.edge_t == pytest.approx(4, rel=0.07)


@pytest.mark.parametrize("t", [5, -5])
def test_a_verdict_must_survive_each_stress(t):
    evidence = versus_cash(model=series(t, 0))
    assert judge(evidence, stress={"without ticks": evidence}).entries["model"].verdict != "inconclusive"
    stress = {
        "without ticks": evidence,
        "with harsh delistings": versus_cash(model=series(0, 0)),
        "on covered years": versus_cash(0, model=np.zeros((1, 0))),
        "on one week": versus_cash(5, model=series(t, 0, 5)),
    }
    entry = judge(evidence, stress=stress).entries["model"]
    assert (entry.verdict, entry.loses_to) == ("inconclusive", ())
    assert "does not hold with harsh delistings" in entry.reason
    assert entry.reason.count("too little data") == 2
    assert "ticks" not in entry.reason
    assert [each.verdict == "inconclusive" for each in entry.stress.values()] == [False, True, True, True]


def test_a_stress_faces_the_earlier_trials_too():
    evidence, stress = versus_cash(model=series(8, 0)), {"under stress": versus_cash(model=series(2.5, 0))}
    assert judge(evidence, stress=stress).entries["model"].verdict == "beats"
    assert judge(evidence, stress=stress, prior_trials=100).entries["model"].verdict == "inconclusive"


def test_suspect_overrides_any_verdict():
    entries = judge(versus_cash(leaky=series(50, 0), fair=series(5, 1)), suspect={"leaky": "It sees tomorrow."}).entries
    assert (entries["leaky"].verdict, entries["leaky"].reason) == ("suspect", "It sees tomorrow.")
    assert entries["fair"].verdict == "beats"


def test_run_statistics():
    judgement = judge(versus_cash(good=series(6, 0), close=series(5.5, 1), bad=series(-3, 2)))
    assert judgement.confidence_set == ("good", "close")
    assert judgement.spa_p_value < 0.001
    assert judge(noise_trials(5)).spa_p_value > 0.5
    assert judge(versus_cash(good=series(9, 0), bad=series(0, 1))).overfitting_probability == 0


def test_baselines_alone_get_no_verdict():
    assert judge(versus_cash(rival=series(1, 0))).entries == {}


def test_a_value_that_is_not_finite_is_refused_by_name():
    values = series(1, 0)
    values[0, 17] = np.inf
    with pytest.raises(InputError, match="'model' is missing or infinite at 17"):
        judge(versus_cash(model=values))


def test_the_result_depends_on_neither_threads_nor_the_order_of_entries():
    seeded = {f"m{n}": np.concatenate([series(n / 5 + seed, 3 * n + seed) for seed in range(3)]) for n in range(12)}
    with threadpool_limits(1):
        one = judge(versus_cash(**seeded))
    with threadpool_limits(2):
        assert judge(versus_cash(**dict(reversed(seeded.items())))).entries == one.entries


@pytest.mark.filterwarnings("error")
@given(
    data=st.data(),
    units=st.sampled_from([0, 1, 2, 9, 25, 60]),
    resample=st.sampled_from(["blocks", "groups", "rows"]),
    statistic=st.sampled_from(["mean", "sharpe", "rms", "cvar"]),
)
def test_any_finite_evidence_gives_plain_json(data, units, resample, statistic):
    numbers = st.sampled_from([0.0, 1.0, -1.0, 0.1, 1e-12, 1e9])
    values = {
        name: data.draw(arrays(float, (seeds, units), elements=numbers))
        for name, seeds in [("model", 3), ("other", 1), ("rival", 2)]
    }
    settings = {"resample": resample, "statistic": statistic, "groups": np.arange(units) // 2}
    evidence = versus_cash(units, settings, **values)
    plain = judge(evidence, stress={"again": evidence}, history=History((evidence,))).as_dict()
    assert json.loads(json.dumps(plain, allow_nan=False)) == plain
    assert all(0 <= entry[p] <= 1 for entry in plain["entries"].values() for p in ("p_beats", "p_loses"))


def test_a_tie_on_overlapping_fat_tailed_labels_rarely_beats():
    rng = np.random.default_rng(0)
    sums = [np.convolve(rng.standard_t(4, 409), np.ones(10), "valid")[None] for _ in range(200)]
    blocks = {"resample": "blocks", "overlap": 10}
    wins = sum(judge(versus_cash(settings=blocks, model=each)).entries["model"].verdict == "beats" for each in sums)
    assert 3 <= wins <= 17


def test_diebold_mariano_is_reported_for_each_pair_that_differs():
    mine, rival = series(3, 1), series(1, 2)
    judged = judge(versus_cash(settings={"resample": "blocks"}, mine=mine, twin=rival, rival=rival))
    tests = json.loads(json.dumps(judged.as_dict(), allow_nan=False))["diebold_mariano"]
    paired = stats.ttest_rel(mine[0], rival[0], alternative="greater")
    assert tests["mine"]["rival"] == pytest.approx({"statistic": paired.statistic, "p_value": paired.pvalue})
    assert tests["mine"]["cash"]["statistic"] == pytest.approx(3)
    assert list(tests["twin"]) == ["cash"]


def test_a_baseline_without_values_is_named():
    with pytest.raises(InputError, match="Unknown baseline 'csah'"):
        judge(replace(versus_cash(mine=series(1, 0)), baselines=("csah",)))
