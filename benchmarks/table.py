"""`outsample table` on a million simulated rows, beside a plain scikit-learn script with the same models and folds.

Both sides read the CSV, fit three folds of each entry on four fifths of the training rows, calibrate on the other
fifth, score and save their predictions. Ours also audits, judges, explains and writes the report. The models are the
defaults for this size with a fifth of the trees and rounds, so that the script finishes, and with no pruning or early
stopping, so that both sides grow the same trees.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import HERE, measure
from scipy.special import expit

SIZES = {
    "tree": {"max_depth": 8, "min_samples_leaf": 150, "prune": False},
    "forest": {"n_estimators": 10, "max_depth": 16, "min_samples_leaf": 50},
    "boosting": {"n_estimators": 60, "learning_rate": 0.1, "max_leaf_nodes": 63, "min_samples_leaf": 150},
}
FOLDS = 3


def loans(rows: int) -> pl.DataFrame:
    """Eighteen columns of numbers, one with gaps, and two of categories; about one row in six defaults."""
    rng = np.random.default_rng(0)
    x, region, product = rng.normal(size=(18, rows)).round(4), rng.integers(0, 6, rows), rng.integers(0, 4, rows)
    odds = x[0] - 0.5 * x[1] + 0.5 * x[2] * x[3] + np.sin(2 * x[4]) + 0.2 * x[5:12].sum(axis=0) + (region == 2) - 2.5
    x[5, rng.random(rows) < 0.1] = np.nan
    columns = {f"x{number}": each for number, each in enumerate(x)}
    names = {"region": pl.format("r{}", pl.Series(region)), "product": pl.format("p{}", pl.Series(product))}
    return pl.DataFrame(columns, nan_to_null=True).with_columns(**names, default=1 * (rng.random(rows) < expit(odds)))


def ours(file: Path, out: Path) -> dict:
    sizes = [f"{model}.{name}={value}" for model, own in SIZES.items() for name, value in own.items()]
    options = ["--folds", FOLDS, "--seeds", 1, "--params", ",".join([*sizes, "boosting.patience=None"])]
    command = [sys.executable, "-m", "outsample", "table", file, "--target", "default", *options, "--no-progress"]
    measured = measure([*command, "--out", out], {"OUTSAMPLE_HOME": f"{out}_home"})
    entries = json.loads((out / "summary.json").read_text())["entries"]
    return measured | {"auc": {name: each["metrics"]["auc"] for name, each in entries.items()}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, count in (("warm.csv", 1000), ("loans.csv", rows)):
            loans(count).write_csv(folder / file)
        ours(folder / "warm.csv", folder / "warm")
        own = ours(folder / "loans.csv", folder / "run")
        folds = pl.read_parquet(folder / "run" / "exports" / "decisions.parquet", columns=["fold"])
        np.save(folder / "folds.npy", folds["fold"].to_numpy())
        # A whole fit to each core is the script's fastest way too.
        peer = measure([sys.executable, HERE / "table_plain.py", folder, json.dumps(SIZES)], {"OMP_NUM_THREADS": "1"})
    print(f"{rows:,} simulated rows, 20 columns, {FOLDS} folds")
    print(f"{'':14}{'wall s':>9}{'CPU s':>9}{'peak GB':>9}" + "".join(f"{f'AUC {each}':>14}" for each in peer["auc"]))
    for title, each in (("scikit-learn", peer), ("outsample", own)):
        aucs = "".join(f"{each['auc'][entry]:14.4f}" for entry in peer["auc"])
        print(f"{title:14}{each['wall_s']:9.1f}{each['cpu_s']:9.1f}{each['peak_gb']:9.2f}{aucs}")
    print(f"{'ratio':14}" + "".join(f"{peer[key] / own[key]:8.1f}x" for key in ("wall_s", "cpu_s", "peak_gb")))
    print("Target: at least 3x in wall time.")


if __name__ == "__main__":
    main()
