"""A finished ranking study: all that its summary and report are drawn from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from outsample.fitting.runner import Fits
from outsample.judging.audit.checks import Audit
from outsample.judging.judgement import Judgement
from outsample.judging.sharpe import SharpeStatistics
from outsample.results.charts import Styles, styles
from outsample.results.formats import period_name
from outsample.tasks.frame.verdicts import Verdicts
from outsample.tasks.rank.insight import Insight
from outsample.tasks.rank.metrics import Metrics
from outsample.tasks.rank.pose import Layout
from outsample.tasks.rank.scoring import Scored
from outsample.tasks.rank.study import BASELINES, Study

MOST_CHARTED = 7


@dataclass(frozen=True, eq=False)
class Run:
    study: Study
    layout: Layout
    fitted: Fits
    scored: Scored
    metrics: Mapping[str, Metrics]
    audit: Audit
    verdicts: Verdicts
    sharpe: Mapping[str, SharpeStatistics]
    insight: Insight
    lift: Mapping[str, Metrics] | None
    """On request, each entry's metrics when only the last date's members are ranked."""

    @property
    def period(self) -> str:
        return period_name(self.study.panel)

    @property
    def by_promise(self) -> list[str]:
        return by_promise(self.verdicts.verdict, self.metrics)

    @property
    def lead(self) -> str:
        """The model that the report describes where it has room for one."""
        return self.by_promise[0]

    def has_view(self, name: str) -> bool:
        """Whether an entry ever tells one name from another."""
        own, cash = (self.scored.outcomes[each].series["gross"] for each in (name, "cash"))
        return bool((own != cash).any() or np.nan_to_num(self.scored.outcomes[name].series["rank_ic"]).any())

    @property
    def charted(self) -> list[str]:
        """As many models as one chart can tell apart."""
        return [name for name in self.study.models if name in self.by_promise[:MOST_CHARTED]]

    @property
    def style(self) -> Styles:
        return styles(self.charted, BASELINES[1:] + BASELINES[:1])


def by_promise(verdict: Judgement, metrics: Mapping[str, Metrics]) -> list[str]:
    """The models: those that beat the baselines first, suspect ones last, and otherwise by gross t."""

    def promise(name: str) -> tuple[bool, bool, float]:
        word = verdict.entries[name].verdict
        return word == "beats", word != "suspect", metrics[name]["gross_t"] or 0

    return sorted(verdict.entries, key=promise, reverse=True)
