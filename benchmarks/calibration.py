"""How often the verdict is `beats` when it should not be, and when it should. All data here is simulated.

python benchmarks/calibration.py [--share 0.1] [--seed 1] [--only TEXT]
"""

import argparse
import os
import tempfile
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from scipy.signal import lfilter
from scipy.stats import binomtest

from outsample.data.simulate import simulate_market
from outsample.judging.evidence import Evidence
from outsample.judging.ledger.fingerprint import fingerprint_panel
from outsample.judging.ledger.trials import Ledger
from outsample.judging.multiplicity import History
from outsample.judging.verdict import judge

BASELINES = ("tied", "worse_1", "worse_2", "worse_3", "worse_4")
SEEDS = 3
SEED_SHARE = 0.5
"""Of the variance of a model's own noise, the share that changes with its seed."""
SIGNALS = 100


@dataclass(frozen=True)
class World:
    """Every entry is a common series plus noise of its own: Student's t with 4 degrees, under shared volatility."""

    units: int
    resample: str = "blocks"
    statistic: str = "mean"
    overlap: int = 1
    groups: int = 0
    skew: float = 0.0
    """Negative if the model has the rare large losses, positive if the baseline has."""
    lasting_seed_effect: float = 0.0
    """The standard deviation of a seed's true edge, in standard errors."""

    def simulate(self, rng, true_t=(0.0,)):
        """One model for each true t against the tied baseline; the other baselines are 8 standard errors behind."""
        length = self.units + self.overlap - 1
        mood = lfilter([np.sqrt(1 - 0.97**2)], [1, -0.97], rng.normal(size=length + 200))[200:]
        volatility = np.exp(0.4 * mood - 0.4**2)
        sizes = np.linspace(1, 5, self.groups or 1)
        groups = np.searchsorted(np.cumsum(sizes) / sizes.sum(), (np.arange(self.units) + 0.5) / self.units)

        def noise(rows=1):
            shocks = volatility * rng.standard_t(4, (rows, length)) / np.sqrt(2)
            if self.groups:
                return shocks + rng.standard_t(4, (rows, self.groups))[:, groups] / np.sqrt(2)
            return lfilter(np.ones(self.overlap), 1, shocks)[:, self.overlap - 1 :]

        mean_variance = self.overlap**2 / self.units
        if self.groups:
            mean_variance += np.sum((np.bincount(groups) / self.units) ** 2)
        error = np.sqrt(mean_variance * (2 - SEED_SHARE + SEED_SHARE / SEEDS))
        common = noise() + 0.1
        values = {name: common + noise() - 8 * error * (name != "tied") for name in BASELINES}
        for number, t in enumerate(true_t):
            own = np.sqrt(1 - SEED_SHARE) * noise() + np.sqrt(SEED_SHARE) * noise(SEEDS)
            own += self.skew * (rng.lognormal(size=self.units) - np.exp(0.5))
            values[f"model_{number}"] = (
                common + own + error * (t + self.lasting_seed_effect * rng.normal(size=(SEEDS, 1)))
            )
        dates = np.datetime64("2000-01-03") + np.arange(self.units)
        return Evidence("value", values, BASELINES, dates, True, self.statistic, self.resample, groups, self.overlap)


def null(world, rng):
    entry = judge(world.simulate(rng)).entries["model_0"]
    return [entry.verdict == "beats"]


def null_of_five(world, rng):
    return [any(entry.verdict == "beats" for entry in judge(world.simulate(rng, [0] * 5)).entries.values())]


def planted(world, rng):
    return [judge(world.simulate(rng, [4, 0, 0, 0, 0])).entries["model_0"].verdict == "beats"]


def noise_signals(rng, *, hardest):
    """Independent signals that earn nothing, beside cash. The other baselines lose money, or earn nothing either."""
    days = 500
    draw = partial(rng.standard_t, 4, (1, days))
    values = {"cash": np.zeros((1, days))} | {name: draw() - hardest for name in BASELINES[1:]}
    signals = {f"signal_{number}": draw() for number in range(SIGNALS)}
    return Evidence("value", values | signals, tuple(values), np.datetime64("2000-01-03") + np.arange(days))


def only(evidence, models):
    return replace(evidence, values={name: evidence.values[name] for name in (*evidence.baselines, *models)})


def in_one_run(rng):
    return [any(entry.verdict == "beats" for entry in judge(noise_signals(rng, hardest=True)).entries.values())]


def in_many_runs(rng, *, hardest, real_ledger):
    """Whether the best signal beats once all are known, and whether any run said `beats` at the time."""
    evidence = noise_signals(rng, hardest=hardest)
    fingerprint = fingerprint_panel(simulate_market(5, 100)) if real_ledger else None

    def beats(name, earlier):
        own = only(evidence, [name])
        if real_ledger:
            history = Ledger(fingerprint).record({name: name}, own, task="rank", source="noise").history["value"]
        else:
            history = History((only(evidence, earlier),))
        # Judging takes the time, and a lead of under one standard error cannot pass.
        gaps = np.concatenate([own.values[name] - own.values[each] for each in own.baselines])
        hopeful = np.all(gaps.mean(axis=1) > gaps.std(axis=1) / np.sqrt(gaps.shape[1]))
        return hopeful and judge(own, history=history).entries[name].verdict == "beats"

    names = evidence.models
    with tempfile.TemporaryDirectory() as folder:
        os.environ["OUTSAMPLE_HOME"] = folder
        at_the_time = [beats(name, names[:place]) for place, name in enumerate(names)]
        best = max(names, key=lambda name: evidence.values[name].mean() / evidence.values[name].std())
        return [beats(best, [name for name in names if name != best]), any(at_the_time)]


DATES, GROUPS, ROWS = World(1000, overlap=10), World(1000, "groups", groups=40), World(300, "rows")
NULL, AT_MOST, POWER = "2% to 6.5%", "at most 5%", "at least 85%"
CASES = [
    (partial(null, DATES), 2000, {"tie: 1,000 dates, 10-day labels": NULL}),
    (partial(null, World(360, overlap=12)), 2000, {"tie: 360 months, 12-month labels": NULL}),
    (partial(null, GROUPS), 2000, {"tie: 40 groups of unequal size": NULL}),
    (partial(null, ROWS), 2000, {"tie: 300 rows": NULL}),
    (partial(null, World(500, statistic="sharpe")), 2000, {"tie: Sharpe ratio, 500 dates": NULL}),
    (partial(null, World(500, skew=-1)), 2000, {"tie: the model has rare large losses": NULL}),
    (partial(null, World(500, lasting_seed_effect=3)), 2000, {"tie: seeds differ for good": NULL}),
    (partial(null_of_five, DATES), 500, {"five tied models, any": ""}),
    (partial(null_of_five, World(500, lasting_seed_effect=3)), 500, {"five tied models, seeds differ for good": ""}),
    (partial(planted, World(2500, overlap=10)), 500, {"t = 4, five models: 2,500 dates, 10-day labels": POWER}),
    (partial(planted, GROUPS), 500, {"t = 4, five models: 40 groups": POWER}),
    (partial(planted, ROWS), 500, {"t = 4, five models: 300 rows": POWER}),
    (in_one_run, 400, {"100 noise signals in one run, any": AT_MOST}),
    (
        partial(in_many_runs, hardest=True, real_ledger=False),
        200,
        {"in 100 runs, only cash tied: the best, at the end": AT_MOST, "  any run, at the time": ""},
    ),
    (
        partial(in_many_runs, hardest=False, real_ledger=False),
        400,
        {"in 100 runs, all baselines tied: the best, at the end": AT_MOST, "  any run, at the time": ""},
    ),
    (
        partial(in_many_runs, hardest=True, real_ledger=True),
        40,
        {"in 100 runs through the ledger, only cash tied: the best": AT_MOST, "  any run, at the time": ""},
    ),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="run this multiple of the simulations")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    print(f"{'simulated case':58}{'runs':>6}{'beats':>8}  {'95% interval':16}wanted")
    with Parallel(arguments.jobs) as parallel:
        for case, (simulation, full_size, rows) in enumerate(CASES):
            if arguments.only not in next(iter(rows)):
                continue
            runs = max(round(full_size * arguments.share), 1)
            rngs = np.random.default_rng([arguments.seed, case]).spawn(runs)
            counts = np.sum(parallel(delayed(simulation)(rng) for rng in rngs), axis=0)
            for (name, wanted), count in zip(rows.items(), counts, strict=True):
                interval = "{:.1%} to {:.1%}".format(*binomtest(int(count), runs).proportion_ci())
                print(f"{name:58}{runs:6,}{count / runs:8.1%}  {interval:16}{wanted}", flush=True)


if __name__ == "__main__":
    main()
