"""From a CSV to Alpha158, one LightGBM fit, a long-only backtest and IC, beside Qlib at the same settings.

By default on 500 simulated assets over 5,000 days; with --real on the S&P 500 panel. Qlib starts from its own binary
layout, written untimed, while our time includes reading the CSV. `the same steps` does what Qlib does and no more;
`outsample rank` adds five baselines, the verdict, the leak audit, the report and the run folder.
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from harness import HERE, SP500, measure

SIZES = {"n_estimators": 100, "max_leaf_nodes": 31, "max_depth": None, "max_features": None, "max_bins": 255}
TOP, TRAINING_SHARE, WARM_UP = 50, 0.62, 60


def timed_fits() -> list[float]:
    """The seconds of each later fit, from the binned table to the trees."""
    from outsample.models.boosting import BoostingRegressor

    seconds, boost = [], BoostingRegressor._boost

    def timed(*arguments, **keywords):
        started = time.perf_counter()
        boost(*arguments, **keywords)
        seconds.append(time.perf_counter() - started)

    BoostingRegressor._boost = timed
    return seconds


def our_run(folder: Path, train: int, whole: bool, rounds: int) -> dict:
    import numpy as np

    from outsample import rank
    from outsample.portfolio.backtest import backtest
    from outsample.portfolio.market import Market
    from outsample.problem.ranking import rank_ic
    from outsample.tasks.rank.options import RankOptions
    from outsample.tasks.rank.pipeline import fit
    from outsample.tasks.rank.pose import pose
    from outsample.tasks.rank.study import Study

    fits = timed_fits()
    options = {
        "prices": folder / "prices.csv",
        "features": "alpha158",
        "target": "rank",
        "models": "boosting",
        "params": {"boosting": {**SIZES, "n_estimators": rounds, "n_jobs": os.cpu_count()}},
        "seeds": 1,
        "min_history": WARM_UP,
        "train": train,
        "trade": 100_000,
        "long_only": True,
        "top": TOP,
        "progress": False,
    }
    if whole:
        with tempfile.TemporaryDirectory(dir=folder) as out:
            ic = rank(**options, out=out).summary["entries"]["boosting"]["metrics"]["rank_ic"]
    else:
        study = Study.of(RankOptions.parse(**options))
        posed = pose(study)
        layout = posed.layout
        scores = layout.grid(fit(study, posed)["boosting"].outputs[0])
        del posed
        backtest(Market.of(study.panel, study.options), scores, study.options, slice(layout.fold_starts[0], None))
        ic = np.nanmean(rank_ic(scores, layout.returns))
    return {"fit_s": sum(fits), "ic": ic}


def compare(real: bool, folder: Path) -> None:
    from qlib_layout import QLIB_ENV, qlib_python, write_qlib

    import outsample
    from outsample.data.export import export_prices

    panel = outsample.read_prices(SP500) if real else outsample.simulate_market(500, 5000, edge=0.05)
    export_prices(panel, folder / "prices.csv")
    write_qlib(panel, folder / "qlib")
    train = int(len(panel.dates) * TRAINING_SHARE)
    dates = panel.dates[[WARM_UP, WARM_UP + train - 2, WARM_UP + train, -3]]

    def ours(part: str, rounds: int = SIZES["n_estimators"]) -> dict:
        command = [sys.executable, __file__, "--part", part, folder, train, rounds]
        return measure(command, {"OUTSAMPLE_HOME": str(folder / "home")})

    ours("whole", rounds=1)
    runs = {"the same steps": ours("steps"), "outsample rank": ours("whole")}
    # Qlib records its runs in the folder that it starts in.
    with contextlib.chdir(folder):
        qlib = measure([qlib_python(), HERE / "pipeline_qlib.py", folder, *dates, TOP], QLIB_ENV)
    print(f"{panel.source.name}: {panel.has_bar.sum():,} rows. Ratios to Qlib have targets of 3, 15 and 2.")
    print(f"{'':16}  seconds    fit  other  peak GB  rank IC  overall  other  memory")
    for name, run in {**runs, "Qlib": qlib}.items():
        other, their_other = run["wall_s"] - run["fit_s"], qlib["wall_s"] - qlib["fit_s"]
        print(
            f"{name:16}{run['wall_s']:9.1f}{run['fit_s']:7.1f}{other:7.1f}{run['peak_gb']:9.2f}{run['ic']:9.4f}"
            f"{qlib['wall_s'] / run['wall_s']:9.1f}{their_other / other:7.1f}{qlib['peak_gb'] / run['peak_gb']:8.1f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true", help="use the S&P 500 panel in ../shared/data")
    parser.add_argument("--part", nargs=4, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.part:
        part, where, train, rounds = arguments.part
        print(json.dumps(our_run(Path(where), int(train), part == "whole", int(rounds))))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(arguments.real, Path(scratch))
