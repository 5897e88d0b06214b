"""Entries against one another: seed by seed, and name by name."""

from itertools import combinations

import numpy as np

from outsample.display import counted
from outsample.results.content import Block, Section, Table
from outsample.results.formats import COUNT, Heading
from outsample.tasks.frame.sections import seed_table
from outsample.tasks.volatility.run import HEADINGS, Run

_MOST_PAIRS_OPEN = 10
_FEWEST_ROWS_A_NAME = 25
"""In horizons."""


def seed_by_seed(run: Run) -> Section:
    title, outcomes, metric = "Seed by seed", run.scored.outcomes, run.study.options.metric
    names = [*run.verdicts.by_promise, run.best_baseline]
    seeds = max(len(outcomes[name].by_seed[metric]) for name in names)
    if seeds == 1:
        return Section(title, [])
    blocks: list[Block] = [
        "Every seed is shown as it fell. Where two entries change places from seed to seed, one run of each says "
        "nothing about which is better."
    ]
    for each in dict.fromkeys((metric, "corr")):
        blocks += seed_table({name: outcomes[name].by_seed[each].tolist() for name in names}, HEADINGS[each])
    rows = []
    for first, second in combinations(names, 2):
        lead = np.broadcast_to(outcomes[second].by_seed[metric] - outcomes[first].by_seed[metric], seeds)
        rows.append([first, second, f"{np.count_nonzero(lead > 0)} of {seeds}", lead.mean(), *lead])
    headings = [
        *(Heading(each) for each in ("First", "Second", "First ahead on")),
        *(Heading(each, run.edge_spec) for each in ("Mean lead", *(f"Seed {seed}" for seed in range(seeds)))),
    ]
    pairs = f"Each pair: the first's lead on {run.heading.title}"
    return Section(title, [*blocks, Table(headings, rows, pairs, folded=len(rows) > _MOST_PAIRS_OPEN)])


def names_ahead(run: Run) -> dict[str, dict[str, float]]:
    """For each model, the share of a panel's well-covered names on which it is ahead of each baseline."""
    outcomes, kept = run.scored.outcomes, _well_covered(run)
    if not run.study.is_panel or not len(kept):
        return {}
    losses = {name: each.by_asset.mean(axis=0)[kept] for name, each in outcomes.items()}
    return {
        name: {baseline: float(np.mean(losses[name] < losses[baseline])) for baseline in run.study.baselines}
        for name in run.verdicts.by_promise
    }


def _well_covered(run: Run) -> list[int]:
    rows = np.bincount(run.layout.asset[run.scored.known])
    return np.flatnonzero(rows >= _FEWEST_ROWS_A_NAME * run.study.measures.horizon).tolist()


def by_name(run: Run) -> Section:
    title, shares, kept = "Name by name", names_ahead(run), _well_covered(run)
    if not shares:
        return Section(title, [])
    outcomes, tickers = run.scored.outcomes, run.study.panel.tickers
    rows = np.bincount(run.layout.asset[run.scored.known])
    losses = np.array([each.by_asset.mean(axis=0) for each in outcomes.values()])
    text = (
        f"The share of the {counted(len(kept), 'name')} with at least {_FEWEST_ROWS_A_NAME} horizons of forecasts on "
        f"which each model has the lower {run.heading.title}. Names move together, so these are not separate tests."
    )
    ahead = Table(
        [Heading("Model"), *(Heading(f"Ahead of {each}", ".0%") for each in run.study.baselines)],
        [[name, *each.values()] for name, each in shares.items()],
    )
    every = Table(
        [Heading("Name"), Heading("Forecasts", COUNT), *(Heading(name, run.heading.spec) for name in outcomes)],
        [[tickers[asset], rows[asset], *losses[:, asset]] for asset in kept],
        f"{run.heading.title} of each name",
        folded=True,
    )
    return Section(title, [text, ahead, every])
