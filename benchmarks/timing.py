"""`timing` beside plain expanding-window scripts, which are handed finished features and give no verdict or report."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl
from harness import HERE, SHARED_DATA, best_of, measure

import outsample
from outsample.tasks.timing.forecasts import forecast
from outsample.tasks.timing.options import TimingOptions
from outsample.tasks.timing.pose import pose
from outsample.tasks.timing.study import Study

CASES = {
    "Welch-Goyal, 15 regressions refitted monthly": (
        ("each_predictor", "dp"),
        {"prices": SHARED_DATA / "factors/PredictorData2024.xlsx", "preset": "welch_goyal", "frequency": "monthly"},
    ),
    "SPY, a lasso of 50 signals refitted yearly": (
        ("lasso", "lasso"),
        {"prices": SHARED_DATA / "market/SPY_1993_2026_adjusted.csv", "preset": "lasso50", "trade": 250},
    ),
}


def main() -> None:
    print(f"{'':46}{'plain s':>8}{'fits s':>8}{'ratio':>7}{'whole task s':>14}{'ratio':>7}   R2, plain and ours")
    for title, ((work, entry), options) in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["OUTSAMPLE_HOME"] = scratch
            study = Study.of(TimingOptions.parse(**options, progress=False))
            posed, table = pose(study), Path(scratch) / "features.parquet"
            frame = pl.DataFrame(posed.features.values.astype(float), list(posed.features.names), orient="row")
            frame.with_columns(target=posed.target).write_parquet(table)
            plain = measure([sys.executable, HERE / "timing_plain.py", work, table, study.options.train])
            task = partial(outsample.timing, **options, progress=False)
            r2 = task().summary["entries"][entry]["metrics"]["r2_oos"]
            peer, fits, whole = plain["seconds"], best_of(partial(forecast, study, posed)), best_of(task)
        times = f"{peer:8.2f}{fits:8.2f}{peer / fits:7.1f}{whole:14.2f}{peer / whole:7.1f}"
        print(f"{title:46}{times}   {plain['r2']:+.3%} {r2:+.3%}")


if __name__ == "__main__":
    main()
