"""`outsample volatility` beside a plain pandas, statsmodels and arch script, on the same yearly walk-forward.

Both make persistence, EWMA, HAR, GARCH and har_plus forecasts and score them by QLIKE. Outsample also checks the data,
tests the verdict and writes a report. `whole` is the process, `work` leaves out the imports, and `again` is a second
study in the same process, as in a notebook, by when numba has started and loaded its kernels.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from harness import HERE, SHARED_DATA, SP500, best_of, measure

NAMES, FEW_NAMES = 100, 20
ENTRIES = ("har_plus", "har", "garch", "ewma")


def ours(path):
    from outsample.tasks.volatility.task import volatility

    def study():
        return volatility(path, models="har_plus", splits="keep", progress=False).summary["entries"]

    started = time.perf_counter()
    losses = {name: each["metrics"]["qlike"] for name, each in study().items()}
    print(json.dumps({"work_s": time.perf_counter() - started, "again_s": best_of(study, 1), **losses}))


def write_samples(folder):
    """SPY, and the first names by alphabet that have every date."""
    import polars as pl

    spy = pl.read_csv(SHARED_DATA / "market" / "SPY_1993_2026_adjusted.csv", try_parse_dates=True)
    spy.rename(str.lower).select("date", "high", "low", "close", ticker=pl.lit("SPY")).write_parquet(
        folder / "1.parquet"
    )
    panel = pl.read_parquet(SP500).filter(pl.len().over("ticker") == pl.col("date").n_unique())
    panel = panel.select("date", "ticker", pl.col("high", "low", "close") * pl.col("adj_close") / pl.col("close"))
    for names in (FEW_NAMES, NAMES):
        panel.filter(pl.col("ticker").rank("dense") <= names).write_parquet(folder / f"{names}.parquet")


def main():
    cases = ((1, "each", "SPY"), (NAMES, "pooled", f"{NAMES} names"), (FEW_NAMES, "each", f"{FEW_NAMES}, a GARCH each"))
    print(f"{'':18}{'':10}{'whole s':>9}{'work s':>9}{'again s':>9}", *(f"{name:>9}" for name in ENTRIES))
    with tempfile.TemporaryDirectory() as scratch:
        write_samples(Path(scratch))
        # Both sides are timed with their bytecode and kernels compiled.
        home = {"OUTSAMPLE_HOME": scratch, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{scratch}/bytecode"}
        for script in (__file__, HERE / "volatility_plain.py"):
            measure([sys.executable, script, Path(scratch, "1.parquet"), "each"], home)
        for names, garch, title in cases:
            path = Path(scratch, f"{names}.parquet")
            plain = measure([sys.executable, HERE / "volatility_plain.py", path, garch], home)
            own = measure([sys.executable, __file__, path], home)
            # The script has nothing to load, so its second study would take as long as its first.
            times = {
                "plain": (plain["wall_s"], plain["work_s"], plain["work_s"]),
                "Outsample": (own["wall_s"] - own["again_s"], own["work_s"], own["again_s"]),
            }
            for (who, seconds), each in zip(times.items(), (plain, own), strict=True):
                figures = "".join(f"{one:9.2f}" for one in seconds)
                print(f"{title:18}{who:10}{figures}", *(f"{each[name]:9.4f}" for name in ENTRIES))
            print(f"{'':18}{'ratio':10}" + "".join(f"{a / b:8.1f}x" for a, b in zip(*times.values(), strict=True)))
    print("The last columns are QLIKE. Outsample fits one GARCH to a whole panel.")


if __name__ == "__main__":
    ours(sys.argv[1]) if sys.argv[1:] else main()
