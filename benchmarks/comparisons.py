"""SPA and the model confidence set beside arch: 200 simulated strategies, 5,000 days, 1,000 draws, one thread."""

import numpy as np
from arch.bootstrap import MCS, SPA
from harness import best_of
from threadpoolctl import threadpool_limits

from outsample.judging.bootstrap import Bootstrap, draw_counts
from outsample.judging.comparisons import model_confidence_set, superior_predictive_ability
from outsample.judging.evidence import Evidence
from outsample.judging.verdict import judge

STRATEGIES, DAYS, DRAWS, BLOCK = 200, 5000, 1000, 25


def ours(returns):
    draw_counts.cache_clear()
    bootstrap, means = Bootstrap.of_blocks(DAYS, BLOCK, DRAWS), returns.mean(axis=1)
    errors = bootstrap.errors(bootstrap.pieces((returns - means[:, None]) / DAYS))
    return superior_predictive_ability(means, errors, DAYS), set(
        np.flatnonzero(model_confidence_set(means, errors) > 0.1)
    )


def theirs(returns):
    spa = SPA(np.zeros(DAYS), -returns.T, block_size=BLOCK, reps=DRAWS, bootstrap="circular", seed=0)
    mcs = MCS(-returns.T, 0.1, reps=DRAWS, block_size=BLOCK, bootstrap="circular", seed=0)
    spa.compute()
    mcs.compute()
    return spa.pvalues["consistent"], set(mcs.included)


def main():
    rng = np.random.default_rng(0)
    returns = 0.01 * rng.standard_t(5, (STRATEGIES, DAYS)) + np.linspace(-0.001, 0.0001, STRATEGIES)[:, None]
    values = {"cash": np.zeros((1, DAYS))} | {str(number): row[None] for number, row in enumerate(returns)}
    found = {}
    with threadpool_limits(1):
        peer_s = best_of(lambda: found.update(arch=theirs(returns)), repeats=1)
        own_s = best_of(lambda: found.update(outsample=ours(returns)))
        whole_s = best_of(lambda: judge(Evidence("net_mean", values, ("cash",), np.arange(DAYS))))
    print(f"{'':42}{'seconds':>8}{'ratio':>8}{'SPA p':>8}{'in set':>8}")
    for name, seconds in [("arch", peer_s), ("outsample", own_s)]:
        p_value, kept = found[name]
        print(f"{name + ': SPA and MCS':42}{seconds:8.2f}{peer_s / seconds:7.0f}x{p_value:8.3f}{len(kept):8}")
    print(f"{'outsample: the whole verdict, 2,000 draws':42}{whole_s:8.2f}{peer_s / whole_s:7.0f}x")
    print(f"In both confidence sets: {len(found['arch'][1] & found['outsample'][1])}")


if __name__ == "__main__":
    main()
