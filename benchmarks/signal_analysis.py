"""Signal analysis of 500 names by 5,000 days at three horizons, beside alphalens-reloaded. The market is simulated.

Both sides start from the same pandas objects: a wide frame of prices and a series indexed by date and ticker.
Neither breaks its figures down by sector, which takes alphalens several minutes.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from backtest import market_of
from harness import HERE, best_of, measure, peer_python

from outsample.judging.signals.analysis import analyse_signal

HORIZONS = (1, 5, 10)
TOLERANCE = 0.02
"""Relative. A name on the boundary of two quantiles is in one for alphalens, and shared here."""


def make_inputs() -> dict:
    panel, scores = market_of(500, 5000)
    # alphalens drops the dates that lack its longest horizon.
    scores[-max(HORIZONS) :] = np.nan
    return {
        "dates": panel.dates,
        "tickers": np.array(panel.tickers),
        "close": panel.close,
        "scores": scores.astype(np.float64),
        "horizons": HORIZONS,
    }


def prepare(inputs: dict):
    """Our side of the work, ready to be timed."""
    dates, tickers = pd.DatetimeIndex(inputs["dates"], name="date"), pd.Index(inputs["tickers"], name="ticker")
    prices, scores = (pd.DataFrame(inputs[name], index=dates, columns=tickers) for name in ("close", "scores"))
    signal = scores.stack().dropna().rename("reversal")
    return lambda: analyse_signal(prices, signal, entry="same_close", horizons=HORIZONS, splits="keep")


def main() -> None:
    inputs = make_inputs()
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder) / "inputs.npz", **inputs)
        python = peer_python("alphalens", "alphalens-reloaded==0.5.1")
        peer = measure([python, HERE / "peer_alphalens.py", Path(folder) / "inputs.npz"])
    analyse = prepare(inputs)
    analysis, seconds = analyse(), best_of(analyse)

    print(f"Outsample, every table, frames read and checked: {seconds:.2f} s")
    for work, theirs in [("every table", peer["total_s"]), ("IC, quantiles and turnover alone", peer["core_s"])]:
        print(f"alphalens-reloaded {peer['version']}, {work}: {theirs:.1f} s, {theirs / seconds:.0f}x")
    ours = analysis.summary
    print(f"\n{'at horizons ' + str(HORIZONS):24}{'Outsample':>33}{'alphalens':>33}")
    for figure, theirs in peer["figures"].items():
        print(f"{figure:24}" + "".join(f"{value:11.6f}" for value in [*ours[figure], *theirs]))
    if not all(np.allclose(ours[key], theirs, rtol=TOLERANCE, atol=1e-5) for key, theirs in peer["figures"].items()):
        raise SystemExit("The figures differ, so the times do not compare.")


if __name__ == "__main__":
    main()
