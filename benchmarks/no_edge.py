"""How often the whole of `rank` says `beats` on simulated markets that have no edge and no costs.

Each market runs the five default models with three seeds, at sizes cut down to suit 40 names and 300 days of training.
Then 100 noise signals are tried in one run. A market counts as a false alarm if any of its entries gets the verdict.
"""

import argparse
import os
import tempfile

import numpy as np
import polars as pl

import outsample

FREE = {"cost_bps": 0, "borrow_bps": 0, "top": 5, "progress": False, "jobs": 1}
SIZES = {
    "tree": {"min_samples_leaf": 100},
    "forest": {"n_estimators": 15, "min_samples_leaf": 50},
    "boosting": {"n_estimators": 20},
}


def models(seed: int) -> outsample.Result:
    return outsample.rank(outsample.simulate_market(40, 1040, seed=seed), train=300, params=SIZES, **FREE)


def noise_signals(seed: int) -> outsample.Result:
    market = outsample.simulate_market(40, 740, seed=seed)
    days, assets = np.nonzero(market.has_bar)
    noise = np.random.default_rng([seed, 1]).normal(size=(100, len(days)))
    keys = {"date": market.dates[days], "ticker": np.array(market.tickers)[assets]}
    return outsample.rank(
        market, signal=pl.DataFrame(keys | {f"noise_{at}": each for at, each in enumerate(noise)}), **FREE
    )


def main(markets: int) -> None:
    print(f"{markets} simulated markets; share with any such verdict (target for beats: at most 5%)")
    print(f"{'':20}{'beats':>8}{'skill':>8}{'suspect':>9}")
    for title, trial in (("five models", models), ("100 noise signals", noise_signals)):
        alarms = []
        for seed in range(markets):
            with tempfile.TemporaryDirectory() as home:
                os.environ["OUTSAMPLE_HOME"] = home
                board = trial(seed).leaderboard
            alarms.append(["beats" in board["verdict"], "beats" in board["skill"], "suspect" in board["verdict"]])
        beats, skill, suspect = np.mean(alarms, axis=0)
        print(f"{title:20}{beats:8.1%}{skill:8.1%}{suspect:9.1%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--markets", type=int, default=200)
    main(parser.parse_args().markets)
