"""The whole path from a study to scored books: universe, features, fits and trades."""

from outsample.fitting.runner import Fits
from outsample.portfolio.market import Market
from outsample.tasks.frame.fitting import fit_entries
from outsample.tasks.rank.pose import Layout, Posed, pose
from outsample.tasks.rank.scoring import Scored, score, scored_dates
from outsample.tasks.rank.study import Study


def fit(study: Study, posed: Posed) -> Fits:
    """Every entry's out-of-sample outputs."""
    scored_dates(study, posed.layout)
    return fit_entries(study.options, posed.problem, posed.folds, study.entries)


def fit_and_score(study: Study) -> tuple[Layout, Fits, Scored]:
    """Run a study up to, but not including, its verdict."""
    market, posed = Market.of(study.panel, study.options), pose(study)
    layout, fitted = posed.layout, fit(study, posed)
    # The features are most of the run's memory, and scoring does not read them.
    del posed
    return layout, fitted, score(study.without(fitted.failed), market, layout, fitted)
