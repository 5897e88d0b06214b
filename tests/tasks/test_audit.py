"""`outsample audit`, on simulated markets."""

import json

import numpy as np
import pytest

import outsample
from outsample.cli.main import main
from outsample.data.export import export_prices
from outsample.problem.problem import Problem
from outsample.tasks.rank import audit_rerun

PANEL = outsample.simulate_market(30, 500, seed=1)
STUDY = """task = "rank"
prices = "prices.csv"
models = ["linear"]
features = ["returns", "cs_rank(pct_change(close, 5))"]
train = 150
trade = 100
min_history = 30
top = 3
jobs = 1
progress = false
"""
WHOLE = "Whole study on cut-off data"


@pytest.fixture
def study(tmp_path):
    export_prices(PANEL, tmp_path / "prices.csv")
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def rerun_of(audit):
    return next(check for check in audit.checks if check.name == WHOLE)


@pytest.mark.parametrize(
    "options",
    [
        {"models": "tree,ensemble", "params": "forest.n_estimators=3,boosting.n_estimators=5", "scale": "rank"},
        {"entry": "next_open", "horizon": 5, "target": "excess", "window": "expanding", "neutral": "beta"},
        {"entry": "same_close", "cost_aware": True, "target": "rank"},
        {"book": "score", "smoothing": 2, "rebalance": 3},
    ],
)
def test_an_honest_study_is_the_same_at_every_cut(study, options):
    audit = outsample.audit(study, **options)
    assert not audit.suspects
    assert rerun_of(audit).status == "passed"


def test_cuts_sets_how_many_reruns_there_are(study):
    assert [rerun_of(outsample.audit(study, cuts)).detail.count("201") for cuts in (1, 2)] == [1, 2]


def test_training_on_labels_that_were_not_yet_known_is_caught(study, monkeypatch):
    monkeypatch.setattr(Problem, "known_before", lambda self, rows, scored: ~np.isin(rows, scored))
    assert "leaks into the scores of 'linear'" in outsample.audit(study, cuts=1, horizon=5).suspects["linear"]


def test_a_book_that_avoids_later_delistings_is_caught(study, monkeypatch):
    honest = audit_rerun.plan

    def plan(market, scores, *rest):
        return honest(market, np.where(market.panel.has_bar[-1], scores, np.nan), *rest)

    monkeypatch.setattr(audit_rerun, "plan", plan)
    assert "leaks into the book of 'linear'" in outsample.audit(study, cuts=1).suspects["linear"]


def test_the_command_names_a_leak_exits_zero_and_records_nothing(study, capsys):
    (study.parent / "leaky_features.py").write_text("def ahead(panel):\n    return panel.close / panel.close[-1]\n")
    assert main(["audit", str(study), "--features", "leaky_features:ahead", "--cuts", "1"]) == 0
    shown = capsys.readouterr().out
    assert "suspect: linear" in shown
    assert "Feature 'ahead' reads the future" in shown
    assert "linear" not in repr(outsample.trials())


def test_a_sealed_period_stays_shut(study):
    seen = []

    def watching(panel):
        seen.append(panel.dates[-1])
        return panel.high / panel.low

    study.write_text(STUDY + "seal = 2011-09-01\nopen_seal = true\nstart = 2011-09-01\n")
    audit = outsample.audit(study, cuts=1, features=watching)
    assert max(seen) == np.datetime64("2011-08-31")
    assert "sealed from 2011-09-01" in json.loads(json.dumps(audit.as_dict()))["scope"]


@pytest.mark.parametrize("flags", [["--open-seal"], ["--out", "runs/x"], ["--cuts", "0"]])
def test_options_that_an_audit_cannot_honour_are_refused(study, flags, capsys):
    assert main(["audit", str(study), *flags]) == 2
    assert flags[0] in capsys.readouterr().err
