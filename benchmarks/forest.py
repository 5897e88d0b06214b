"""The forest against scikit-learn and scikit-learn-intelex, on 375,000 rows of real S&P 500 features.

Times are per tree with binning included. scikit-learn gets fewer trees, to keep the run short; since AUC grows with the
number of trees, each peer's AUC is shown beside ours at that peer's number.
"""

import json
import os
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from harness import HERE, SP500, SP500_MEMBERS, measure, peer_python

TRAINING_ROWS, LATER_ROWS = 375_000, 125_000
TREES, SCIKIT_LEARN_TREES, SEEDS = 60, 8, 5
CASES = [
    ("depth 20", {"max_depth": 20, "n_jobs": 1}),
    ("depth 20", {"max_depth": 20, "n_jobs": os.cpu_count()}),
    ("depth 12, leaf 200", {"max_depth": 12, "min_samples_leaf": 200, "n_jobs": 1}),
]


def returns_and_labels() -> tuple[np.ndarray, np.ndarray]:
    """31 past returns, z-scored per date among members, and whether the next day's beats the median; from mid-2008."""
    price = pl.col("adj_close")
    past = {f"ret_{days}": price / price.shift(days) - 1 for days in (*range(1, 21), *range(40, 241, 20))}
    features, ahead = pl.col(list(past)), pl.col("ahead")
    rows = (
        pl.scan_parquet(SP500)
        .select(pl.col("date").cast(pl.Date), pl.col("ticker").cast(pl.String), price)
        .filter(pl.col("date").is_between(pl.date(2007, 6, 1), pl.date(2013, 6, 1)))
        .sort("ticker", "date")
        .with_columns(*(move.over("ticker").alias(name) for name, move in past.items()))
        .with_columns(ahead=(price.shift(-1) / price - 1).over("ticker"))
        .drop_nulls()
        .join(pl.scan_csv(SP500_MEMBERS, try_parse_dates=True), on="ticker")
        .filter(pl.col("date") >= pl.col("start_date"), (pl.col("date") < pl.col("end_date")).fill_null(True))
        .with_columns(
            ((features - features.mean()) / features.std()).over("date"), (ahead > ahead.median()).over("date")
        )
        .sort("date", "ticker")
        .head(TRAINING_ROWS + LATER_ROWS)
        .collect()
    )
    return rows.select(features.cast(pl.Float32)).to_numpy(order="c"), rows["ahead"].cast(pl.Int32).to_numpy()


def main() -> None:
    intelex = peer_python("intelex", "scikit-learn-intelex==2026.2.*")
    peers = [("scikit-learn", sys.executable, SCIKIT_LEARN_TREES), ("scikit-learn-intelex", intelex, TREES)]
    X, y = returns_and_labels()
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.npz")
        np.savez(data, X=X[:TRAINING_ROWS], y=y[:TRAINING_ROWS], later_X=X[TRAINING_ROWS:], later_y=y[TRAINING_ROWS:])

        @cache
        def run(library: str, python: str, n_trees: int, case: int) -> tuple[float, float, float]:
            parameters = json.dumps(CASES[case][1] | {"n_estimators": n_trees})
            found = measure([python, HERE / "forest_peer.py", library, data, parameters])
            return 1000 * found["fit_s"] / n_trees, 1000 * found["predict_s"] / n_trees, found["auc"]

        print(f"{'':24}{'trees':>6}{'fit ms':>9}{'ratio':>7}{'predict ms':>12}{'ratio':>7}{'AUC':>8}{'our AUC':>9}")
        for case, (shape, parameters) in enumerate(CASES):
            print(f"{shape}; threads: {parameters['n_jobs']}")
            our_fit_ms, our_predict_ms, _ = run("outsample", sys.executable, TREES, case)
            for library, python, n_trees in [("outsample", sys.executable, TREES), *peers]:
                fit_ms, predict_ms, auc = run(library, python, n_trees, case)
                our_auc = run("outsample", sys.executable, n_trees, case)[2]
                print(
                    f"  {library:22}{n_trees:6}{fit_ms:9.1f}{fit_ms / our_fit_ms:6.1f}x"
                    f"{predict_ms:12.2f}{predict_ms / our_predict_ms:6.1f}x{auc:8.4f}{our_auc:9.4f}",
                    flush=True,
                )
        print("One seed's AUC is noisy. At depth 20, by seed:")
        for library, python, _ in [("outsample", sys.executable, TREES), peers[1]]:
            seeded = (json.dumps(CASES[1][1] | {"n_estimators": TREES, "random_state": seed}) for seed in range(SEEDS))
            aucs = [measure([python, HERE / "forest_peer.py", library, data, each])["auc"] for each in seeded]
            print(f"  {library:22}mean {np.mean(aucs):.4f}, from {min(aucs):.4f} to {max(aucs):.4f}")


if __name__ == "__main__":
    main()
