from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from outsample.data.panel import Panel, Source
from outsample.data.prices import read_prices
from outsample.data.survivorship import coverage_by_year, well_covered, with_todays_members

GAP = np.nan


@pytest.fixture
def panel():
    """OLD leaves and ends, KEPT stays, and NEW lists and later joins. In 2020 one more member has no prices."""
    return Panel(
        dates=np.array(["2019-12-31", "2020-06-30", "2020-12-31", "2021-06-30"], "datetime64[D]"),
        tickers=("KEPT", "NEW", "OLD"),
        close=np.array([[1, GAP, 1], [1, 1, 1], [1, 1, GAP], [1, 1, GAP]]),
        member=np.array([[0, 0, 0], [1, 0, 1], [1, 0, 1], [1, 1, 0]], bool),
        index_size=np.array([0, 3, 3, 2]),
        source=Source("x", {"prices": "x.csv"}),
    )


def test_coverage_counts_member_days_with_a_price(panel):
    assert coverage_by_year(panel).rows() == [(2020, 3.0, 1.5, 0.5), (2021, 2.0, 2.0, 1.0)]
    assert well_covered(panel).tolist() == [True, False, False, True]


def test_nothing_is_known_without_a_list(panel):
    unlisted = replace(panel, index_size=None)
    assert coverage_by_year(unlisted) is None
    assert well_covered(unlisted).all()


@pytest.mark.parametrize("with_list", [True, False])
def test_todays_members_are_held_from_their_first_bar(panel, with_list):
    seen = panel if with_list else replace(panel, index_size=None, member=np.ones((4, 3), bool))
    biased = with_todays_members(seen)
    assert biased.member.tolist() == [[1, 0, 0], [1, 1, 0], [1, 1, 0], [1, 1, 0]]
    assert well_covered(biased).all()
    assert not biased.source.arguments


def test_coverage_matches_the_published_table(shared):
    panel = read_prices(
        shared / "equities/sp500_daily_1995_2024.parquet",
        shared / "equities/membership.csv",
        index_list=shared / "membership/sp500_ticker_start_end.csv",
    )
    published, ours = pl.read_csv(shared / "equities/coverage_by_year.csv"), coverage_by_year(panel)
    assert ours["year"].to_list() == published["year"].to_list()
    np.testing.assert_allclose(ours["share"], published["share"], atol=0.001)
    np.testing.assert_allclose(ours["priced"], published["covered"], atol=0.51)
    assert panel.dates[well_covered(panel) & (panel.index_size > 0)][0] == np.datetime64("2007-01-03")
