import json
from pathlib import Path

import polars as pl

from outsample.cli.main import main


def test_the_demo_runs_a_real_study_and_a_labelled_simulation(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "--out", "demo"]) == 0
    printed = capsys.readouterr().out
    assert "simulated" in printed
    reports = [line.removeprefix("Report: ") for line in printed.splitlines() if line.startswith("Report: ")]
    real, simulated = (json.loads(Path(each).with_name("summary.json").read_text()) for each in reports)

    assert (real["task"], real["data"]["simulated"], real["data"]["first_date"]) == ("volatility", False, "1999-01-04")
    assert real["entries"]["har"]["metrics"]["rmse"] < real["entries"]["persistence"]["metrics"]["rmse"]

    assert simulated["entries"]["forest"]["skill"] == "beats"
    ic = pl.read_parquet("demo/evidence.parquet").filter(entry="forest", seed=0)["rank_ic"]
    assert ic.head(400).mean() > ic.tail(400).mean()
