import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import tomli_w

import outsample
from outsample import InputError
from outsample.cli.main import main
from outsample.tasks.learns import learns

STUDY = {
    "task": "rank",
    "prices": "prices.parquet",
    "models": ["boosting"],
    "params": {"boosting": {"n_estimators": 30}},
    "features": ["week = cs_zscore(pct_change(close, 5))", "quarter = cs_zscore(pct_change(close, 60))"],
    "min_history": 60,
    "top": 3,
    "seeds": 1,
    "progress": False,
}


@pytest.fixture(scope="module")
def study_of(tmp_path_factory, long_frame):
    def write(panel, **options):
        folder = tmp_path_factory.mktemp("study")
        long_frame(panel, close=panel.close).write_parquet(folder / "prices.parquet")
        (folder / "study.toml").write_text(tomli_w.dumps({**STUDY, **options}))
        return folder / "study.toml"

    return write


@pytest.fixture(scope="module")
def planted():
    return outsample.simulate_market(assets=50, days=900, edge=0.2, seed=0)


@pytest.fixture(scope="module")
def study(study_of, planted):
    return study_of(planted)


def test_a_planted_edge_is_learned_and_no_trial_is_recorded(study):
    learned = learns(study, seeds=2, steps=4)
    entry = learned.summary["entries"]["boosting"]
    assert learned.answers == {"boosting": "yes"}
    assert entry["gain"] == pytest.approx(entry["scores"][-1] - entry["scores"][0])
    assert [each["periods"] for each in learned.summary["histories"]] == [10, 41, 165, 669]
    assert "Learns: boosting." in repr(learned)
    assert (
        outsample.rank(study.parent / "prices.parquet", models="linear", train=100, top=3).summary["ledger"]["run"] == 1
    )


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_not_learned(study_of, seed):
    noise = study_of(outsample.simulate_market(assets=50, days=900, seed=seed))
    assert "yes" not in learns(noise, steps=2, models="boosting,linear").answers.values()


def test_the_longest_history_scores_as_rank_does_on_the_same_window(study):
    dates = {"start": "2012-06-01", "end": "2012-09-28", "horizon": 3}
    learned = learns(study, longest=196, steps=2, **dates).summary
    ranked = outsample.run(study, train=199, trade=500, **dates).summary
    assert (learned["tested"]["first_date"], learned["tested"]["last_date"]) == ("2012-06-01", "2012-09-28")
    for name in "boosting", "momentum":
        expected = ranked["entries"][name]["metrics"]["rank_ic"]
        assert learned["entries"][name]["metrics"]["rank_ic"] == pytest.approx(expected, abs=1e-12)


def test_a_sealed_period_is_never_read(study, study_of, planted):
    outsample.run(study, train=100, seal="2012-10-01")
    sealed = learns(study, steps=2).summary
    assert sealed["tested"]["last_date"] < "2012-10-01"
    assert "sealed" in sealed["cautions"][-1]
    later = (planted.dates >= np.datetime64("2012-10-01"))[:, None]
    changed = replace(planted, close=np.where(later, planted.close * np.linspace(0.9, 1.1, 50), planted.close))
    assert learns(study_of(changed), steps=2).summary["entries"] == sealed["entries"]
    with pytest.raises(InputError, match="cannot open a seal"):
        learns(study, open_seal=True)


def test_each_option_changes_the_test(study):
    summary = learns(study, test=40, steps=3, shortest=20, longest=80).summary
    assert (summary["tested"]["dates"], [each["periods"] for each in summary["histories"]]) == (40, [20, 40, 80])
    flat = {"models": "linear", "params": {}, "steps": 2, "shortest": 600}
    assert learns(study, worthwhile=0.5, **flat).answers != learns(study, worthwhile=1e-6, **flat).answers


def test_the_command_writes_a_report_once(study, tmp_path, capsys):
    arguments = ["learns", str(study), "--steps", "2", "--models", "boosting,<b>=linear", "--out", str(tmp_path)]
    assert main(arguments) == 0
    assert "Learns: boosting" in capsys.readouterr().out
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;: Rank IC" in page
    assert json.loads((tmp_path / "summary.json").read_text())["task"] == "learns"
    assert main(arguments) == 2
    assert (tmp_path / "report.html").read_text("utf-8") == page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": 835}, "Too little history"),
        ({"end": "2010-02-01"}, "Too little history"),
        ({"start": "2030-01-01"}, "Start earlier"),
        ({"longest": 10}, "more than the shortest"),
        ({"stepz": 3}, "Unknown option"),
    ],
)
def test_bad_input_is_named(study, options, message):
    with pytest.raises(InputError, match=message):
        learns(study, **options)


def test_a_signal_alone_cannot_learn(study):
    signal = pl.read_parquet(study.parent / "prices.parquet").rename({"close": "mine"})
    with pytest.raises(InputError, match="cannot be retrained"):
        learns(study, signal=signal, models=(), params={})


@pytest.mark.parametrize("horizon", [1, 5, 20])
def test_the_shortest_history_leaves_room_to_tune_a_model_that_validates_too(study, horizon):
    learned = learns(study, models="elastic_net", params={}, tune=2, steps=2, longest=100, horizon=horizon)
    assert learned.summary["histories"][0]["periods"] == 3 * horizon + 7
