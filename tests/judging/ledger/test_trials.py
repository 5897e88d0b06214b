import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from outsample.data.simulate import simulate_market
from outsample.errors import InputError
from outsample.judging.evidence import Evidence
from outsample.judging.ledger import stored_evidence
from outsample.judging.ledger.file import ledger_path
from outsample.judging.ledger.fingerprint import fingerprint_panel
from outsample.judging.ledger.options import LedgerOptions
from outsample.judging.ledger.trials import Ledger
from outsample.judging.multiplicity import History
from outsample.judging.verdict import judge

MARKET, OTHER_MARKET = simulate_market(10, 400), simulate_market(10, 400, seed=1)
SEAL = date(2011, 1, 3)


def evidence_of(seeds, dates=MARKET.dates, metric="net_mean"):
    values = {f"m{seed}": np.random.default_rng(seed).normal(0.1, 1, (2, len(dates))) for seed in seeds}
    return Evidence(metric, {**values, "cash": np.zeros((1, len(dates)))}, ("cash",), dates)


def open_ledger(panel=MARKET, **options):
    return Ledger(fingerprint_panel(panel), LedgerOptions.parse(**options))


def record(ledger, *evidence, cost=5):
    described = {name: {"model": name, "cost_bps": cost} for name in evidence[0].models}
    return ledger.record(described, *evidence, task="rank", source="prices.csv")


def run(*seeds, panel=MARKET, cost=5, **options):
    ledger = open_ledger(panel, **options)
    return record(ledger, evidence_of(seeds, panel.dates[panel.dates <= ledger.last_date(panel.dates)]), cost=cost)


def execute(statement):
    with closing(sqlite3.connect(ledger_path())) as db, db:
        return db.execute(statement).fetchall()


def test_stored_trials_judge_as_they_did_in_memory():
    run(1, 2)
    run(3)
    stored = judge(evidence_of([4]), history=run(4).history["net_mean"])
    held = judge(evidence_of([4]), history=History((evidence_of([1, 2, 3]),)))
    assert stored.entries["m4"].p_beats == pytest.approx(held.entries["m4"].p_beats, abs=0.003)
    assert stored.entries["m4"].p_beats > 2 * judge(evidence_of([4])).entries["m4"].p_beats
    assert (stored.earlier_trials, stored.counted_trials) == (3, 0)


def test_an_exact_rerun_is_no_new_trial_and_gets_the_same_verdict():
    run(1)
    first, again = run(2, 3), run(2, 3)
    assert (first.state["new_trials"], again.state["new_trials"], again.state["earlier_trials"]) == (2, 0, 1)
    assert first.state["earlier_trials_hash"] == again.state["earlier_trials_hash"]
    assert (
        len({json.dumps(judge(evidence_of([2, 3]), history=r.history["net_mean"]).as_dict()) for r in (first, again)})
        == 1
    )
    run(4)
    assert run(2, 3).state["earlier_trials"] == 2


def test_other_costs_or_another_period_make_a_new_trial():
    run(1)
    assert run(1, cost=6).state["earlier_trials"] == 1
    assert run(1, panel=MARKET.until(MARKET.dates[300])).state["earlier_trials"] == 2


def test_the_same_words_with_another_result_are_a_new_trial_but_rounding_is_not():
    run(1)
    evidence = evidence_of([1])
    rounded = replace(evidence, values={name: each.round(3) for name, each in evidence.values.items()})
    edited = replace(evidence, values={**evidence.values, "m1": evidence_of([2]).values["m2"]})
    assert [record(open_ledger(), each).state["new_trials"] for each in (rounded, edited)] == [0, 1]


def test_trials_follow_the_data_and_no_further():
    run(1, panel=MARKET.until(MARKET.dates[200]))
    assert run(2, panel=replace(MARKET, close=MARKET.close[:, ::-1].round(2))).state["earlier_trials"] == 1
    assert run(3, panel=OTHER_MARKET).state["earlier_trials"] == 0
    assert run(4).notes == ("The verdicts allow for 2 earlier trials on this data.",)
    assert execute("SELECT COUNT(*) FROM data") == [(3,)]


def test_data_too_short_for_likeness_is_known_when_identical():
    short = MARKET.until(MARKET.dates[10])
    run(1, panel=short)
    assert run(2, panel=short).state["earlier_trials"] == 1


def test_two_metrics_are_one_trial_and_a_third_counts_it():
    record(open_ledger(), evidence_of([1]), evidence_of([1], metric="rank_ic"))
    history = record(open_ledger(), *(evidence_of([2], metric=name) for name in ("auc", "rank_ic"))).history
    assert {name: (each.trials, each.counted) for name, each in history.items()} == {"auc": (1, 1), "rank_ic": (1, 0)}


def test_groups_named_by_text_are_stored_without_pickle():
    grouped = {"resample": "groups", "groups": np.array([f"firm {n % 40}" for n in range(400)], dtype=object)}
    record(open_ledger(), replace(evidence_of([1]), **grouped))
    later = replace(evidence_of([2]), **grouped)
    judgement = judge(later, history=record(open_ledger(), later).history["net_mean"])
    assert (judgement.earlier_trials, judgement.counted_trials) == (1, 0)


@pytest.mark.parametrize(
    ("limit", "value", "counted"),
    [("_MOST_TRIALS_RECALLED", 2, 1), ("_MOST_BYTES_RECALLED", 1, 2), ("_MOST_VALUES_KEPT", 9, 3)],
)
def test_trials_past_a_limit_still_count(monkeypatch, limit, value, counted):
    monkeypatch.setattr(stored_evidence, limit, value)
    run(1, 2, 3)
    history = run(4).history["net_mean"]
    assert (history.trials, history.counted) == (3, counted)


def test_declared_trials_are_remembered_and_do_not_add_up():
    assert [run(1, prior_trials=n).history["net_mean"].trials for n in (50, 50, 0, 70)] == [50, 50, 50, 70]
    assert run(1).notes == ("The verdicts allow for 70 trials made elsewhere.",)
    assert run(1, panel=OTHER_MARKET).state["prior_trials"] == 0


def test_a_run_that_cannot_be_judged_leaves_nothing():
    evidence = evidence_of([1])
    evidence.values["m1"][0, 0] = np.nan
    with pytest.raises(InputError, match="m1"):
        record(open_ledger(seal=SEAL, prior_trials=9), evidence)
    assert run(2).notes == ()


def test_a_seal_binds_later_runs_on_the_same_data():
    assert "is sealed and was not scored" in run(1, seal=SEAL).notes[-1]
    last = np.datetime64("2010-12-31")
    assert open_ledger().last_date(MARKET.dates) == last
    assert open_ledger(seal="2011-06-01").last_date(MARKET.dates) == last
    assert open_ledger(seal="2010-06-01").last_date(MARKET.dates) == np.datetime64("2010-05-31")
    assert open_ledger(OTHER_MARKET).last_date(MARKET.dates) == MARKET.dates[-1]
    sealed_part = replace(MARKET, dates=MARKET.dates[300:], close=MARKET.close[300:])
    with pytest.raises(InputError, match="sealed from 2011-01-03"):
        open_ledger(sealed_part).last_date(sealed_part.dates)


def test_opening_is_recorded_and_later_verdicts_say_so():
    run(1, seal=SEAL)
    assert open_ledger(open_seal=True).last_date(MARKET.dates) == MARKET.dates[-1]
    assert run(1, open_seal=True).notes[-1].endswith("this run opened it. No run had scored it.")
    assert open_ledger().last_date(MARKET.dates) == MARKET.dates[-1]
    for later in run(2), run(2, seal=SEAL), run(2, open_seal=True):
        assert "by run 2" in later.notes[-1]
        assert "no longer an untouched test" in later.notes[-1]
        assert [seal["opened_by_run"] for seal in json.loads(json.dumps(later.state))["seals"]] == [2]


def test_sealing_dates_that_were_already_scored_says_so():
    run(1)
    assert "1 earlier run had already scored it" in run(2, seal=SEAL).notes[-1]


def test_a_seal_made_while_another_run_trains():
    slow = open_ledger()
    run(1, seal=SEAL)
    assert "this run scored it" in record(slow, evidence_of([2])).notes[-1]
    assert "not an untouched test" in run(1, open_seal=True).notes[-1]


def test_opening_nothing_is_refused():
    with pytest.raises(InputError, match="no sealed period"):
        open_ledger(open_seal=True)


def flip_stored_value(content):
    place = content.index(evidence_of([1]).values["m1"][0, :2].tobytes())
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-1],
        lambda content: b"",
        lambda content: b"date,ticker,close\n" * 500,
        lambda content: content[: len(content) // 2],
        lambda content: content[:4096] + bytes(len(content) - 4096),
        flip_stored_value,
        "DROP TABLE seals",
        "DELETE FROM runs",
        "UPDATE data SET fingerprint = 'text'",
        "PRAGMA application_id = 0",
    ],
)
def test_a_damaged_ledger_is_reported_and_left_as_it_is(damage):
    run(1)
    path = ledger_path()
    if callable(damage):
        path.write_bytes(damage(path.read_bytes()))
    else:
        execute(damage)
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    with pytest.raises(InputError, match=r"ledger\.sqlite is damaged.*backup"):
        open_ledger()
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_a_newer_ledger_is_refused():
    run(1)
    execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="Upgrade Outsample"):
        open_ledger()


def test_a_home_that_cannot_be_made_is_not_called_damage(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("OUTSAMPLE_HOME", str(tmp_path / "file" / "home"))
    with pytest.raises(InputError, match="cannot be used"):
        open_ledger()


def test_a_home_with_odd_characters(tmp_path, monkeypatch):
    monkeypatch.setenv("OUTSAMPLE_HOME", str(tmp_path / "50% #1 é?mode=ro"))
    run(1)
    assert run(2).state["earlier_trials"] == 1


WORKER = """
import sys
import numpy as np
from outsample.data.simulate import simulate_market
from outsample.judging.evidence import Evidence
from outsample.judging.ledger.fingerprint import fingerprint_panel
from outsample.judging.ledger.trials import Ledger

market = simulate_market(10, 400)
evidence = Evidence("net_mean", {"m": np.ones((1, 400)), "cash": np.zeros((1, 400))}, ("cash",), market.dates)
print(flush=True)
worker = input()
for number in range(8):
    recorded = Ledger(fingerprint_panel(market)).record({"m": [worker, number]}, evidence, task="rank", source="")
    print(recorded.state["earlier_trials"])
"""


def test_processes_that_start_together_each_see_all_trials_before_them():
    command = [sys.executable, "-c", WORKER]
    workers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    for worker in workers:
        worker.stdout.readline()
    for number, worker in enumerate(workers):
        print(number, file=worker.stdin, flush=True)
    seen = [int(line) for worker in workers for line in worker.communicate()[0].split()]
    assert sorted(seen) == list(range(24))
    assert execute("SELECT COUNT(*) FROM data") == [(1,)]


def test_a_run_with_nothing_to_score_is_recorded_once():
    recorded = [record(open_ledger(), evidence_of([1], MARKET.dates[:0])) for _ in range(2)]
    assert [each.state["new_trials"] for each in recorded] == [1, 0]
    assert run(2).history["net_mean"].counted == 1
