"""Simulated bars from text to a checked panel, beside a bare polars.read_csv and pivot; and the real Parquet file."""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import SP500, SP500_MEMBERS, measure

DAYS = 4000


def bars(first: int, assets: int, days: int = DAYS) -> pl.DataFrame:
    rng = np.random.default_rng(first)
    close = 50 * np.exp(np.cumsum(rng.normal(0, 0.01, (assets, days)), axis=1))
    dividends = np.exp(np.linspace(-0.3, 0, days))
    prices = {"open": close * 1.001, "high": close * 1.01, "low": close * 0.99, "close": close}
    return pl.DataFrame(
        {
            "date": np.tile(np.busday_offset("2000-01-03", np.arange(days)), assets),
            "ticker": pl.Series([f"T{first + n}" for n in range(assets)]).gather(np.repeat(np.arange(assets), days)),
            **{name: grid.ravel().round(4) for name, grid in {**prices, "adj_close": close * dividends}.items()},
            "volume": rng.integers(10_000, 10_000_000, assets * days),
        }
    )


def write_long(path: Path, assets: int) -> None:
    with path.open("wb") as file:
        for first in range(0, assets, 100):
            file.write(bars(first, 100).write_csv(include_header=not first).encode())


def write_small(folder: Path, files: int) -> None:
    folder.mkdir()
    for (ticker,), rows in bars(0, files, days=250).partition_by("ticker", as_dict=True, include_key=False).items():
        rows.write_csv(folder / f"{ticker}.csv")


def ours(*paths: str) -> dict:
    from outsample.data.prices import read_prices

    def work() -> dict:
        panel = read_prices(*paths)
        grids = (panel.open, panel.high, panel.low, panel.close, panel.volume, panel.quoted_close, panel.member)
        return {"panel_gb": sum(grid.nbytes for grid in grids if grid is not None) / 1e9}

    return timed(work)


def bare(path: str) -> dict:
    """One column pivoted, with no dates parsed and nothing checked."""

    def work() -> dict:
        if Path(path).is_dir():
            frame = pl.concat(pl.read_csv(each).with_columns(ticker=pl.lit(each.stem)) for each in Path(path).iterdir())
        else:
            frame = pl.read_csv(path)
        read_s = time.perf_counter()
        frame.pivot(on="ticker", index="date", values="adj_close")
        return {"pivot_s": time.perf_counter() - read_s}

    return timed(work)


def timed(work) -> dict:
    """Imports are left out on both sides."""
    started, cpu = time.perf_counter(), time.process_time()
    return {**work(), "work_s": time.perf_counter() - started, "work_cpu_s": time.process_time() - cpu}


def run(side: str, *paths: Path, repeats: int = 1) -> dict:
    runs = [measure([sys.executable, __file__, side, *paths]) for _ in range(repeats)]
    return min(runs, key=lambda each: each["work_s"])


def main() -> None:
    print(f"{'':26}{'wall s':>8}{'CPU s':>8}{'peak GB':>9}{'x panel':>9}{'bare s':>8}{'(pivot)':>9}{'ours/bare':>11}")

    def row(name: str, mine: dict, peer: dict | None = None) -> None:
        line = f"{name:26}{mine['work_s']:8.2f}{mine['work_cpu_s']:8.2f}{mine['peak_gb']:9.2f}"
        line += f"{mine['peak_gb'] / mine['panel_gb']:9.1f}"
        if peer:
            line += f"{peer['work_s']:8.2f}{peer['pivot_s']:9.2f}{mine['work_s'] / peer['work_s']:11.2f}"
        print(line, flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        path, folder = Path(scratch, "long.csv"), Path(scratch, "small")
        write_long(path, 500)
        usual = run("ours", path, repeats=2)
        row("2 million rows", usual, run("bare", path, repeats=2))
        write_small(folder, 3000)
        row("3,000 files of 250 rows", run("ours", folder), run("bare", folder))
        shutil.rmtree(folder)
        write_long(path, 5000)
        large = run("ours", path)
        row("20 million rows", large)
    if SP500.exists():
        row("S&P 500 Parquet, members", run("ours", SP500, SP500_MEMBERS))
    print(f"Ten times the rows took {large['work_s'] / usual['work_s']:.1f} times as long.")
    print("Targets: at most 2x the bare read at 2 million rows; at 20 million, linear and under 3x the panel.")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps({"ours": ours, "bare": bare}[sys.argv[1]](*sys.argv[2:])))
    else:
        main()
