import numpy as np
import pytest

from outsample.data.simulate import simulate_market
from outsample.errors import InputError
from outsample.judging.evidence import Evidence
from outsample.judging.ledger.file import ledger_path
from outsample.judging.ledger.fingerprint import fingerprint_panel
from outsample.judging.ledger.options import LedgerOptions
from outsample.judging.ledger.trials import Ledger
from outsample.judging.verdict import judge
from outsample.tasks.trials import trials


@pytest.fixture
def _three_runs():
    market = simulate_market(5, 300)
    returns = np.random.default_rng(0).normal(0.5, 1, (1, 300))
    for cost, options in [(0, {}), (1, {}), (1, {"seal": "2030-01-01"})]:
        ledger = Ledger(fingerprint_panel(market), LedgerOptions.parse(**options))
        evidence = Evidence("net_mean", {"[bold]a": returns - cost, "cash": 0 * returns}, ("cash",), market.dates)
        described = {"[bold]a": {"model": "forest", "book": {"cost_bps": cost, "top": 10}}}
        recorded = ledger.record(described, evidence, task="rank", source="[/red].csv")
        ledger.conclude(recorded, judge(evidence, history=recorded.history["net_mean"]))


def test_no_ledger_is_not_created_by_looking():
    assert "No runs" in repr(trials())
    assert not ledger_path().exists()
    with pytest.raises(InputError, match="no ledger"):
        trials([1])


@pytest.mark.usefixtures("_three_runs")
def test_listing():
    listed = trials()
    assert [(run.outcomes[0].verdict, run.outcomes[0].rerun, run.earlier_trials) for run in listed.runs] == [
        ("beats", False, 0),
        ("loses", False, 1),
        ("loses", True, 1),
    ]
    for text in [
        "beats: [bold]a",
        "rank [/red].csv",
        "Distinct trials: 2",
        "from 2030-01-01 by run 3, and is still shut",
    ]:
        assert text in repr(listed)
    assert [run.number for run in trials(last=2).runs] == [2, 3]


@pytest.mark.usefixtures("_three_runs")
def test_comparing_shows_results_and_only_the_settings_that_differ():
    compared = repr(trials("1,2"))
    assert "book.cost_bps" in compared
    assert "book.top" not in compared
    assert f"{trials([1]).runs[0].outcomes[0].edge:+.3g}" in compared
    assert "book.top" in repr(trials([1]))


@pytest.mark.usefixtures("_three_runs")
def test_an_unknown_run_and_a_damaged_ledger_are_explained():
    with pytest.raises(InputError, match="no run 9"):
        trials([9])
    ledger_path().write_bytes(b"junk" * 100)
    with pytest.raises(InputError, match="damaged"):
        trials()
