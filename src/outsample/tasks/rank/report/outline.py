"""The order of the ranking report."""

from outsample.results.content import Section
from outsample.tasks.rank.report import audit, certainty, fit, grounds, learning, networks, returns, signal
from outsample.tasks.rank.run import Run

_OUTLINE = (
    certainty.verdict,
    returns.equity,
    returns.deciles,
    returns.years,
    returns.costs,
    returns.timing,
    returns.exposure,
    signal.alpha,
    signal.analysis,
    fit.fit,
    learning.seeds,
    learning.learned,
    networks.networks,
    certainty.certainty,
    fit.classical,
    lambda run: audit.leaks(run.audit),
    grounds.data,
    grounds.assumptions,
)


def sections(run: Run) -> list[Section]:
    return [make(run) for make in _OUTLINE]
