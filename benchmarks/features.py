"""Alpha158 beside Qlib and KunQuant: time, memory and agreement; and how soon a new expression answers.

By default on 500 simulated assets over 5,000 days; with --real on the S&P 500 panel, which takes about twice as long.
Every tool has all cores and its data already in its own layout; compilation is left out.
"""

import argparse
import json
import runpy
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import HERE, SP500, best_of, measure, peer_python
from numba.core import event
from qlib_layout import QLIB_ENV, qlib_fields, qlib_python, write_qlib

from outsample.data.panel import Panel, Source
from outsample.data.prices import read_prices
from outsample.data.simulate import simulate_market
from outsample.features.compute import compute_features, feature_matrix
from outsample.features.sets import resolve

BARS = ("open", "high", "low", "close", "volume")
CHECKED_ASSETS = 8
FULL_WINDOW_BARS = 61
SEEN_EXPRESSION = "cs_rank(ts_corr(close, volume, 5) / ts_mean(returns, 3))"
NEW_EXPRESSION = "cs_rank(close / ts_mean(close, 37)) - ts_corr(returns, delta(volume, 2), 90)"


def load(folder):
    grids = {name: np.load(folder / f"{name}.npy") for name in BARS}
    tickers = tuple(str(asset) for asset in range(grids["close"].shape[1]))
    everyone = np.ones(grids["close"].shape, bool)
    return Panel(np.load(folder / "dates.npy"), tickers, member=everyone, source=Source("grids"), **grids)


def time_alpha158(folder):
    panel = load(folder)
    seconds = best_of(lambda: feature_matrix(panel, "alpha158", panel.listed))
    return {"seconds": seconds, "rows": int(panel.listed.sum())}


def time_new_expression(folder):
    """In a fresh process, so that loading the stored kernels counts."""
    panel, started = load(folder), time.perf_counter()
    with event.install_recorder("numba:compile") as compiled:
        compute_features(panel, NEW_EXPRESSION)
    return {"seconds": time.perf_counter() - started, "compiled": len(compiled.buffer) // 2}


def sample(panel, assets, dtype):
    """A few assets, their bars rounded as a tool stores them, and our Alpha158 of them."""
    bars = {name: getattr(panel, name)[:, assets].astype(dtype).astype(float) for name in BARS}
    few = Panel(panel.dates, tuple(map(str, assets)), member=panel.member[:, assets], source=panel.source, **bars)
    return few, feature_matrix(few, "alpha158", np.ones(few.shape, bool)).reshape(*few.shape, -1)


def against_exact(panel, assets, names):
    few, ours = sample(panel, assets, np.float64)
    exact_alpha158 = runpy.run_path(HERE.parent / "tests" / "features" / "exact_alpha158.py")["exact_alpha158"]
    by_name = exact_alpha158(*(getattr(few, name) for name in BARS))
    exact = np.dstack([by_name[name] for name in names])
    # Beyond 1 the error is relative: float32 cannot hold a volume ratio of 1,000 to five decimals.
    error = np.abs(ours - exact) / np.maximum(np.abs(exact), 1)
    return (
        f"Against an exact reference: largest error {np.nanmax(error):.1e} (target 1e-5) "
        f"in {np.isfinite(error).sum():,} values; {np.sum(np.isnan(ours) != np.isnan(exact))} missing on one side only."
    )


def against_qlib(panel, assets, names, folder):
    few, ours = sample(panel, assets, np.float32)
    saved = np.load(folder / "qlib_sample.npz")
    if saved["names"].tolist() != names:
        raise SystemExit("Qlib's names or their order differ from ours.")
    # We differ on purpose in windows that hold a gap or a day without volume, and while a window fills.
    faults = np.cumsum(~(few.volume > 0), axis=0)
    clean = np.zeros(few.shape, bool)
    clean[FULL_WINDOW_BARS:] = faults[FULL_WINDOW_BARS:] == faults[:-FULL_WINDOW_BARS]
    agree = np.isclose(ours[clean], saved["values"][clean], rtol=1e-4, atol=1e-4, equal_nan=True).mean(axis=0)
    return (
        f"Against Qlib, on full windows: {agree.mean():.3%} of {clean.sum() * len(names):,} values within 1e-4; "
        f"least for {names[agree.argmin()]}, {agree.min():.2%}."
    )


def compare(real, folder):
    panel = read_prices(SP500) if real else simulate_market(assets=500, days=5000)
    for name, grid in {"dates": panel.dates, **qlib_fields(panel)}.items():
        np.save(folder / f"{name}.npy", grid)
    write_qlib(panel, folder / "qlib")
    names = [each.name for each in resolve("alpha158", panel)]
    assets = np.linspace(0, len(panel.tickers) - 1, CHECKED_ASSETS).astype(int)
    exactness = against_exact(panel, assets, names)
    compute_features(sample(panel, assets, np.float64)[0], SEEN_EXPRESSION)

    ours, new = (measure([sys.executable, __file__, "--part", part, folder]) for part in PARTS)
    kunquant = measure([peer_python("kunquant", "KunQuant==0.1.12", "numpy"), HERE / "features_kunquant.py", folder])
    qlib = measure([qlib_python(), HERE / "features_qlib.py", folder, *np.take(panel.tickers, assets)], QLIB_ENV)

    output_gb = ours["rows"] * len(names) * 4 / 1e9
    print(f"Alpha158 on {panel.source.name}: {len(panel.tickers)} assets, {ours['rows']:,} rows, {output_gb:.2f} GB")
    print(f"{'':20}{'seconds':>9}{'peak GB':>9}{'x ours':>8}{'target':>8}")
    for name, run, target in (("Outsample", ours, ""), ("KunQuant, float64", kunquant, 2), ("Qlib", qlib, 15)):
        print(f"{name:20}{run['seconds']:9.2f}{run['peak_gb']:9.2f}{run['seconds'] / ours['seconds']:8.1f}{target:>8}")
    print(f"Our whole process peaks at {ours['peak_gb'] / output_gb:.2f} times the output (target 1.5).")
    print(exactness, against_qlib(panel, assets, names, folder), sep="\n")
    print(f"A new expression, in a fresh process: {new['seconds']:.2f} s, {new['compiled']} kernels compiled.")


PARTS = {"alpha158": time_alpha158, "new_expression": time_new_expression}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true", help="use the S&P 500 panel in ../shared/data")
    parser.add_argument("--part", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.part:
        print(json.dumps(PARTS[arguments.part[0]](Path(arguments.part[1]))))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(arguments.real, Path(scratch))
