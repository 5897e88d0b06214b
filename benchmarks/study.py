"""The default S&P 500 study beside a plain pandas, scikit-learn and XGBoost script of the same study.

Both run the same two folds with all cores, which takes the script several minutes. With --whole, the full command is
timed too, and its peak memory reported.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import polars as pl
from harness import HERE, SP500, SP500_MEMBERS, measure, peer_python

START, END = "2010-01-04", "2011-12-23"


def outsample(scratch: Path, name: str, *arguments: object) -> dict:
    command = [sys.executable, "-m", "outsample", *arguments, "--out", scratch / name, "--no-progress"]
    return measure(command, {"OUTSAMPLE_HOME": str(scratch / f"{name}-home")})


def main(whole: bool, scratch: Path) -> None:
    rank = ("rank", SP500, "--members", SP500_MEMBERS)
    outsample(scratch, "compile", *rank, "--start", START, "--end", "2010-01-29", "--seeds", 1)
    ours = outsample(scratch, "folds", *rank, "--start", START, "--end", END)
    python = peer_python("plain", "pandas==3.1.*", "pyarrow", "scikit-learn==1.9.*", "xgboost-cpu==3.2.*")
    plain = measure([python, HERE / "study_plain.py", SP500, SP500_MEMBERS, START, END])
    evidence = pl.read_parquet(scratch / "folds" / "evidence.parquet")

    print(f"Two folds, {START} to {END}\n{'':14}{'seconds':>9}{'peak GB':>9}{'forest gross':>14}{'boosting gross':>16}")
    gross = {name: evidence.filter(entry=name)["gross"].mean() for name in ("forest", "boosting")}
    for name, run in (("Outsample", ours | gross), ("plain script", plain)):
        print(f"{name:14}{run['wall_s']:9.1f}{run['peak_gb']:9.2f}{run['forest']:14.3%}{run['boosting']:16.3%}")
    print(f"{plain['wall_s'] / ours['wall_s']:.1f} times as fast (target 15)")
    if whole:
        full = outsample(scratch, "whole", *rank)
        print(f"The whole study: {full['wall_s']:.0f} s, {full['peak_gb']:.2f} GB at the peak (target 2)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whole", action="store_true", help="also run the full study")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args().whole, Path(folder))
