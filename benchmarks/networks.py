"""Every network on the CPU, on threads and on a GPU if there is one, on simulated prices.

Each trains for one epoch, at its size in `rank`, and then scores the same rows. `gap` is the largest difference in
probability between the CPU and the GPU: `scoring` with the same weights, and `training` from the same seed.
"""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from sklearn.base import clone

from outsample.data.simulate import simulate_market
from outsample.features.images import Charts
from outsample.features.sequences import Sequences
from outsample.models.catalog import MODELS, WINDOW_MODELS
from outsample.tasks.rank.options import SIZES

ROWS = {"mlp": 100_000, "maxout": 100_000, "nn1": 100_000, "nn2": 100_000, "nn3": 100_000, "nn4": 100_000}
ROWS |= {"nn5": 100_000, "lstm": 16_000, "transformer": 16_000, "cnn_light": 8_000, "cnn": 320}
THREADS = min(os.cpu_count(), 8)


def inputs():
    panel = simulate_market(assets=300, days=500)
    rows = panel.has_bar & (np.arange(500) >= 60)[:, None]
    returns = np.diff(np.log(panel.close), axis=0, prepend=np.nan)
    bars = {name: getattr(panel, name) for name in ("open", "high", "low", "close", "volume")}
    return {
        "features": Sequences.of([returns], rows, 31).batch()[:, :, 0],
        "sequences": Sequences.of([returns], rows, 40),
        "charts": Charts.of_prices(rows, **bars),
    }, (returns[rows] > 0).astype(int)


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def rates(estimator, X, y):
    """The fitted model, its probabilities, and rows a second in training and in scoring."""
    clone(estimator).fit(X[:160], y[:160])
    model, fitting = timed(lambda: clone(estimator).fit(X, y))
    scores, scoring = timed(lambda: model.predict_proba(X))
    return model, scores, len(y) / fitting, len(y) / scoring


def row(name, X, y):
    known = (MODELS | WINDOW_MODELS)[name]
    X, y = X[known.inputs], y[: ROWS[name]]
    estimator = known.classifier(**{**known.params, **SIZES[name], "epochs": 1, "device": "cpu"})
    model, scores, training, scoring = rates(estimator, X[: len(y)], y)
    with ThreadPoolExecutor(THREADS) as pool:
        _, together = timed(lambda: list(pool.map(lambda _: clone(estimator).fit(X[: len(y)], y), range(THREADS))))
    gain = THREADS * len(y) / together / training
    said = f"{name:12}{model.explain()['parameters']:11,}{training:11,.0f}{scoring:11,.0f}{gain:11.1f}x"
    if torch.cuda.is_available():
        estimator.set_params(device="cuda")
        same_weights = abs(model.set_params(device="cuda").predict_proba(X[: len(y)]) - scores).max()
        same_seed = abs(clone(estimator).fit(X[: len(y)], y).predict_proba(X[: len(y)]) - scores).max()
        # The rows that a CPU can bear are too few to time a GPU on.
        more = max(len(y), ROWS["lstm"])
        _, _, gpu_training, gpu_scoring = rates(estimator, X[:more], np.resize(y, more))
        said += f"{gpu_training:11,.0f}{gpu_scoring:11,.0f}{gpu_training / training:9.1f}x"
        said += f"{same_weights:13.0e}{same_seed:14.0e}"
    return said


if __name__ == "__main__":
    gpu = torch.cuda.is_available()
    print(f"Rows a second on one core{f' and on {torch.cuda.get_device_name()}' if gpu else '; there is no GPU'}.")
    print(
        f"{'network':12}{'parameters':>11}{'training':>11}{'scoring':>11}{f'{THREADS} threads':>12}"
        + f"{'GPU train':>11}{'GPU score':>11}{'GPU/core':>10}{'scoring gap':>13}{'training gap':>14}" * gpu
    )
    X, y = inputs()
    for name in ROWS:
        print(row(name, X, y), flush=True)
