"""Alpha158 for 5,000 simulated assets over 5,000 days, beside a tenth of that. Needs 16 GB of free disk."""

import json
import sys
import time

import numpy as np
from harness import measure

from outsample.data.simulate import simulate_market
from outsample.features.compute import feature_matrix

DAYS = 5000
FOLD_DAYS = 1000


def run(assets):
    panel = simulate_market(assets=assets, days=DAYS)
    rows = np.ones(panel.shape, bool)
    last_days = rows & (np.arange(DAYS) >= DAYS - 5)[:, None]
    expected = feature_matrix(panel, "alpha158", last_days)
    started = time.perf_counter()
    matrix = feature_matrix(panel, "alpha158", rows)
    seconds = time.perf_counter() - started
    # A fold is read as the runner reads it, so that its pages count toward the peak.
    np.fmax.reduce(matrix[-FOLD_DAYS * assets :], axis=0)
    if matrix[-len(expected) :].tobytes() != expected.tobytes():
        raise SystemExit("The stored rows differ from the same rows computed alone.")
    return {"seconds": seconds, "output_gb": matrix.nbytes / 1e9, "mapped": isinstance(matrix, np.memmap)}


def main():
    print(f"Alpha158 on {DAYS:,} simulated days. The peak includes the panel and reading {FOLD_DAYS:,} days back.")
    print(f"{'assets':>7}{'output GB':>11}{'held in':>9}{'seconds':>9}{'peak GB':>9}{'peak / output':>15}")
    for assets in (500, 5000):
        result = measure([sys.executable, __file__, assets])
        print(
            f"{assets:7,}{result['output_gb']:11.1f}{'a file' if result['mapped'] else 'memory':>9}"
            f"{result['seconds']:9.1f}{result['peak_gb']:9.1f}{result['peak_gb'] / result['output_gb']:15.2f}"
        )
    print("Target: a peak under 12 GB at 5,000 assets.")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(run(int(sys.argv[1]))))
    else:
        main()
