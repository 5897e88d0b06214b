"""The leak audit: one feature beside ml4t-diagnostic, planted leaks, and what the audit adds to the real study.

ml4t-diagnostic needs Python 3.12 or later: set PYTHON312 to one, or have `python3.12` on PATH or in pyenv.
"""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import HERE, SP500, SP500_MEMBERS, best_of, measure, peer_python

from outsample.data.prices import read_prices
from outsample.data.simulate import simulate_market
from outsample.judging.audit.foresight import Foresight
from outsample.judging.audit.functions import FunctionAudit
from outsample.problem.holding import holding_returns
from outsample.tasks.rank.audit import audit_inputs
from outsample.tasks.rank.options import RankOptions
from outsample.tasks.rank.pose import pose
from outsample.tasks.rank.study import Study


def moved(grid, bars):
    """Each date's value from `bars` dates earlier."""
    out = np.roll(grid, bars, axis=0)
    out[slice(bars) if bars > 0 else slice(bars, None)] = np.nan
    return out


FEATURES = {
    "momentum": lambda panel: panel.close / moved(panel.close, 20) - 1,
    "forward_shift": lambda panel: moved(panel.close, -1) / panel.close - 1,
    "row_count": lambda panel: np.broadcast_to(panel.has_bar.sum(axis=0), panel.shape),
}


def alarm(panel, name) -> bool:
    """Every check that a run makes of one function."""
    rows = panel.member & panel.has_bar
    audit = FunctionAudit(panel, {name: FEATURES[name]}, rows)
    earned = holding_returns(panel, "next_close", 1).returns
    forecast = audit.foresight(Foresight(panel, rows, np.arange(len(rows)), earned, 1))[name]
    cut = any(check.status == "failed" for check in audit.cut_off(("model",)))
    return any([forecast, cut, *audit.levels().values()])


def python312() -> str:
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    named = [os.environ.get("PYTHON312"), sys.executable, shutil.which("python3.12")]
    for python in filter(None, [*named, *pyenv.glob("versions/3.12*/bin/python")]):
        recent = [python, "-c", "import sys; sys.exit(sys.version_info < (3, 12))"]
        if not subprocess.run(recent, capture_output=True).returncode:
            return str(python)
    raise SystemExit("ml4t-diagnostic needs Python 3.12. Set PYTHON312 to its interpreter.")


def beside_ml4t(folder: Path) -> None:
    panel = simulate_market(500, 5000, seed=0)
    assets, days = np.nonzero(panel.has_bar.T)
    keys = {"symbol": pl.Series(panel.tickers).gather(assets), "timestamp": panel.dates[days]}
    # The peer corrupts every column it is given, so it gets only the one that the feature reads.
    pl.DataFrame(keys | {"close": panel.close[days, assets]}).write_parquet(folder / "prices.parquet")
    python = peer_python("ml4t", "ml4t-diagnostic==0.2.*", python=python312())
    peer = measure([python, HERE / "peer_ml4t.py", folder / "prices.parquet"])
    alarms, cpu = {name: alarm(panel, name) for name in FEATURES}, time.process_time()
    seconds = best_of(lambda: alarm(panel, "momentum"), 3)
    cpu = (time.process_time() - cpu) / 3
    print(f"{'500 x 5,000, simulated':28}{'Outsample':>10}{'ml4t-diagnostic ' + peer['version']:>24}{'ratio':>8}")
    for work, ours, theirs in [("wall s", seconds, peer["audit_s"]), ("CPU s", cpu, peer["audit_cpu_s"])]:
        print(f"{'one honest feature, ' + work:28}{ours:10.2f}{theirs:24.2f}{theirs / ours:7.1f}x")
    for name in FEATURES:
        print(f"{'alarm on ' + name:28}{alarms[name]!s:>10}{peer['alarms'][name]!s:>24}")


def planted() -> None:
    """The tests' leaky and honest functions, on markets that the tests do not use."""
    cases = runpy.run_path(HERE.parent / "tests" / "tasks" / "rank" / "test_audit.py")
    leaks, honest = cases["LEAKS"], cases["HONEST"]
    print(f"\n{'80 x 800, simulated':28}{'leaks caught':>14}{'false alarms':>14}  mistakes")
    for seed in (11, 12, 13):
        audit = cases["before_training"](simulate_market(80, 800, seed=seed), features=[leaks, honest], models="tree")
        named = {check.detail.split("'")[1] for check in audit.checks if check.status == "failed"}
        caught, false = (f"{len(named & each.keys())} of {len(each)}" for each in (leaks, honest))
        print(f"{f'seed {seed}':28}{caught:>14}{false:>14}  {', '.join(sorted(named ^ leaks.keys())) or 'none'}")


def on_the_real_panel() -> None:
    panel = read_prices(SP500, members=SP500_MEMBERS)
    print(f"\n{'S&P 500, 1995 to 2024':28}{'wall s':>10}{'CPU s':>8}  features named")
    for label, features in {
        "krauss31": "krauss31",
        "core": "core",
        "an honest function": {"momentum": FEATURES["momentum"]},
        "leaks": ["-close", "cs_rank(close)", {"row_count": FEATURES["row_count"]}],
    }.items():
        study = Study.of(RankOptions.parse(prices=panel, features=features))
        posed = pose(study)
        started, cpu = time.perf_counter(), time.process_time()
        checks = audit_inputs(study, posed).checks
        named = ", ".join(check.detail.split()[1] for check in checks if check.status == "failed")
        print(f"{label:28}{time.perf_counter() - started:10.2f}{time.process_time() - cpu:8.2f}  {named or 'none'}")
        del posed


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["OUTSAMPLE_HOME"] = folder
        beside_ml4t(Path(folder))
        planted()
        if SP500.exists():
            on_the_real_panel()


if __name__ == "__main__":
    main()
