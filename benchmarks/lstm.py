"""Five seeds of the LSTM on SPY's volatility, against a plain PyTorch script of 400 full-batch steps.

Both read 40 absolute returns with 48 units, learn the next ten days' volatility on the same rows from 2006-09 to
2021-09, use every core, and are scored on the same purged validation block. The script's work is the same for every
seed, so by default one is run and its time counted five times; `python benchmarks/lstm.py 5` runs them all.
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
    spy = pl.read_csv(SHARED_DATA / "market" / "SPY_1993_2026_adjusted.csv").rename(str.lower)
    dates = spy["date"].str.head(10).str.to_date().to_numpy()[1:-HORIZON]
    returns = np.diff(np.log(spy["close"].to_numpy()))
    ahead = sliding_window_view(returns[1:], HORIZON).std(axis=1, ddof=1) * np.sqrt(252)
    rows = (dates >= np.datetime64("2006-09-01")) & (dates <= np.datetime64("2021-09-07"))
    first_held = rows.sum() * 4 // 5
    split = np.arange(first_held - HORIZON), np.arange(first_held, rows.sum())
    return Sequences.of([np.abs(returns[:-HORIZON])], rows, LENGTH), ahead[rows], split


def plain(windows, y, split, seed):
    """Seconds, the validation loss that it ends on, and the lowest that it passes through. Checking is not timed."""
    train, held = split
    torch.manual_seed(seed)
    x = windows.batch()
    x = torch.tensor((x - x[train].mean()) / x[train].std())
    target = torch.tensor((y - y[train].mean()) / y[train].std(), dtype=torch.float32)
    cells, head = torch.nn.LSTM(1, 48, batch_first=True), torch.nn.Linear(48, 1)
    optimizer = torch.optim.Adam([*cells.parameters(), *head.parameters()], lr=0.01)

    def loss(inputs, labels):
        return torch.nn.functional.mse_loss(head(cells(inputs)[0][:, -1])[:, 0], labels)

    seconds, losses, inputs, labels = 0.0, [], x[train], target[train]
    for step in range(1, STEPS + 1):
        started = time.perf_counter()
        optimizer.zero_grad()
        loss(inputs, labels).backward()
        optimizer.step()
        seconds += time.perf_counter() - started
        if step % 10 == 0:
            with torch.no_grad():
                losses.append(loss(x[held], target[held]).item())
    return seconds, losses[-1], min(losses)


def ours(windows, y, split):
    """Seconds for all seeds to stop by themselves, and each one's validation loss in the script's units."""
    train, held = split

    def fit(seed):
        return LSTMRegressor(device="cpu", random_state=seed).fit(windows, y, validation=split)

    started = time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        models = list(pool.map(fit, range(SEEDS)))
    seconds = time.perf_counter() - started
    return seconds, [np.mean((each.predict(windows[held]) - y[held]) ** 2) / y[train].var() for each in models]


if __name__ == "__main__":
    data = study()
    LSTMRegressor(epochs=1, device="cpu").fit(data[0][:100], data[1][:100])
    seconds, losses = ours(*data)
    runs = np.array([plain(*data, seed) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 1)])
    each, ended, lowest = runs.mean(axis=0)
    print(f"{'':16}{'seconds':>9}  validation loss")
    print(f"{'plain script':16}{each * SEEDS:9.1f}  {ended:.3f} at the end, {lowest:.3f} at best ({len(runs)} run)")
    print(f"{'Outsample':16}{seconds:9.1f}  {np.mean(losses):.3f} ({', '.join(f'{loss:.3f}' for loss in losses)})")
    print(
        f"{each * SEEDS / seconds:.1f}x sooner; {sum(loss <= ended for loss in losses)} of {SEEDS} seeds reach its loss"
    )
