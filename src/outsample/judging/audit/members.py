"""Whether a membership list was drawn up with hindsight."""

import numpy as np

from outsample.data.panel import Panel
from outsample.display import counted
from outsample.judging.audit.checks import Check

NAME = "Membership"

_MEMBER_YEARS, _YEARS = 150, 2
"""An index that replaces 4% of its names a year goes this long without a leaver about once in 400."""
_ENDED_A_YEAR, _LAST_DATES = 0.005, 5


def membership(panel: Panel, entries: tuple[str, ...]) -> Check:
    """A list that nobody ever leaves is a list of survivors. No cut-off can see that, since the list is data."""
    if not panel.membership_known:
        detail = "With no membership list, the audit cannot tell whether the names were picked with hindsight."
        return Check(NAME, "not checked", detail, entries)
    present = panel.member & panel.has_bar
    days = np.flatnonzero(present.any(axis=1))
    ever = present.any(axis=0)
    left = int(np.count_nonzero(ever & ~panel.member[days[-1]]))
    # A missing bar on the last date is not an end.
    ended = int(np.count_nonzero(ever & ~panel.has_bar[days[-_LAST_DATES:]].any(axis=0)))
    years, member_years = len(days) / panel.periods_per_year, present.sum() / panel.periods_per_year
    if left or ended > _ENDED_A_YEAR * member_years:
        detail = (
            f"The list is not of survivors: {counted(left, 'name')} left for good, and the prices of {ended:,} end."
        )
        return Check(NAME, "passed", detail, entries)
    fact = f"Nobody leaves the membership list for good in {years:.1f} years ({member_years:,.0f} member-years)"
    if panel.member[panel.has_bar].all():
        # It says no more than the price file does, and a basket of funds or currencies is fixed on purpose.
        detail = "Survivorship is unchecked: the membership list holds every name throughout, and nobody leaves it."
        return Check(NAME, "not checked", detail, entries)
    if years < _YEARS or member_years < _MEMBER_YEARS:
        return Check(NAME, "not checked", f"{fact}, too few to tell whether it holds survivors alone.", entries)
    detail = (
        f"{fact}, so the universe is today's members, picked with hindsight. Give a list that holds past members too."
    )
    return Check(NAME, "failed", detail, entries)
