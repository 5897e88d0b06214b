"""Five seeds of the LSTM on SPY's volatility, against a plain PyTorch script of 400 full-batch steps.

Both read 40 absolute returns with 48 units, learn the next ten days' volatility on the same rows from 2006-09 to
2021-09, use every core, and are scored on the same purged validation block. The script's work is the same for every
seed, so by default one is run and its time counted five times; `python benchmarks/lstm.py 5` runs them all.

The script overfits, and Outsample keeps its best epoch on that very block, so the loss that the script ends on is an
easy mark. Its best step is shown too, and so are the years after 2021-09, on which neither side chose anything.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import torch
from harness import SHARED_DATA
from numpy.lib.stride_tricks import sliding_window_view

from outsample.features.sequences import Sequences
from outsample.models import LSTMRegressor

SEEDS, STEPS, LENGTH, HORIZON = 5, 400, 40, 10


def study():
    """Windows, targets, and the rows that train, that validate, and that come later than both."""
    spy = pl.read_csv(SHARED_DATA / "market" / "SPY_1993_2026_adjusted.csv").rename(str.lower)
    dates = spy["date"].str.head(10).str.to_date().to_numpy()[1:-HORIZON]
    returns = np.diff(np.log(spy["close"].to_numpy()))
    ahead = sliding_window_view(returns[1:], HORIZON).std(axis=1, ddof=1) * np.sqrt(252)
    rows = dates >= np.datetime64("2006-09-01")
    fitted = np.count_nonzero(dates[rows] <= np.datetime64("2021-09-07"))
    first_held = fitted * 4 // 5
    split = np.arange(first_held - HORIZON), np.arange(first_held, fitted), np.arange(fitted + HORIZON, rows.sum())
    return Sequences.of([np.abs(returns[:-HORIZON])], rows, LENGTH), ahead[rows], split


def plain(windows, y, split, seed):
    """For every tenth step: the seconds so far, the validation loss and the later loss. Checking is not timed."""
    train, held, later = split
    torch.manual_seed(seed)
    x = windows.batch()
    x = torch.tensor((x - x[train].mean()) / x[train].std())
    target = torch.tensor((y - y[train].mean()) / y[train].std(), dtype=torch.float32)
    cells, head = torch.nn.LSTM(1, 48, batch_first=True), torch.nn.Linear(48, 1)
    optimizer = torch.optim.Adam([*cells.parameters(), *head.parameters()], lr=0.01)

    def loss(inputs, labels):
        return torch.nn.functional.mse_loss(head(cells(inputs)[0][:, -1])[:, 0], labels)

    seconds, record, inputs, labels = 0.0, [], x[train], target[train]
    for step in range(1, STEPS + 1):
        started = time.perf_counter()
        optimizer.zero_grad()
        loss(inputs, labels).backward()
        optimizer.step()
        seconds += time.perf_counter() - started
        if step % 10 == 0:
            with torch.no_grad():
                record.append([seconds, *(loss(x[rows], target[rows]).item() for rows in (held, later))])
    return np.array(record)


def ours(windows, y, split):
    """Seconds for all seeds to stop by themselves, and each one's validation and later loss in the script's units."""
    train, held, later = split

    def fit(seed):
        return LSTMRegressor(device="cpu", random_state=seed).fit(windows, y, validation=(train, held))

    started = time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        models = list(pool.map(fit, range(SEEDS)))
    seconds = time.perf_counter() - started
    errors = [[np.mean((each.predict(windows[rows]) - y[rows]) ** 2) for each in models] for rows in (held, later)]
    return seconds, *np.array(errors) / y[train].var()


if __name__ == "__main__":
    data = study()
    LSTMRegressor(epochs=1, device="cpu").fit(data[0][:100], data[1][:100])
    seconds, losses, later = ours(*data)
    runs = [plain(*data, seed) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 1)]
    marks = {
        f"script, {STEPS} steps": np.mean([run[-1] for run in runs], axis=0),
        "script, its best step": np.mean([run[run[:, 1].argmin()] for run in runs], axis=0),
    }
    print(f"{f'{SEEDS} seeds':24}{'seconds':>9}{'validation':>12}{'later':>8}{'ratio':>8}  our seeds that reach it")
    print(f"{'Outsample':24}{seconds:9.1f}{losses.mean():12.3f}{later.mean():8.3f}")
    for name, (each, held, after) in marks.items():
        figures = f"{each * SEEDS:9.1f}{held:12.3f}{after:8.3f}{each * SEEDS / seconds:7.1f}x"
        print(f"{name:24}{figures}  {np.count_nonzero(losses <= held)} of {SEEDS}")
    print(f"Our seeds: {', '.join(f'{loss:.3f}' for loss in losses)}. The script ran with {len(runs)} of its seeds.")
