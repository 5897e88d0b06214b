from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from outsample.data.health import check, implausible_ticks
from outsample.data.panel import Panel, Source
from outsample.data.prices import read_prices
from outsample.data.simulate import simulate_market

PRICES = ("open", "high", "low", "close")
DAYS = np.busday_offset("2020-01-06", np.arange(400))


def market(edit=lambda grids: None, dates=DAYS, keep=(*PRICES, "volume"), daily_move=0.01):
    """Twelve calm assets, A to L, changed in place by `edit`."""
    rng = np.random.default_rng(0)
    close = 50 * np.exp(np.cumsum(rng.normal(0, daily_move, (len(dates), 12)), axis=0))
    grids = {"open": close * 1.001, "high": close * 1.01, "low": close * 0.99, "close": close}
    grids |= {"volume": rng.uniform(9e5, 1.1e6, close.shape), "member": np.ones(close.shape, bool)}
    edit(grids)
    member = grids.pop("member")
    chosen = {name: grid for name, grid in grids.items() if name in keep}
    return Panel(dates, tuple("ABCDEFGHIJKL"), member=member, index_size=member.sum(1), source=Source("x"), **chosen)


def scale(where, factor):
    def edit(grids):
        for name in PRICES:
            grids[name][where] *= factor

    return edit


def found(panel):
    return {finding.kind: finding for finding in check(panel)}


def doubted(panel):
    return np.argwhere(implausible_ticks(panel)).tolist()


def test_a_clean_market_has_no_findings():
    assert check(market()) == ()


@pytest.mark.parametrize("seed", range(3))
def test_fat_tails_are_not_errors(seed):
    assert not implausible_ticks(simulate_market(60, 1500, seed=seed)).any()


@pytest.mark.parametrize("keep", [("close",), ("close", "volume"), (*PRICES, "volume")])
@pytest.mark.parametrize(("bars", "factor"), [(1, 2), (1, 0.1), (3, 1.4)])
def test_both_legs_of_a_spike_are_marked_and_it_is_listed_once(keep, bars, factor):
    panel = market(scale(np.s_[100 : 100 + bars, 1], factor), keep=keep)
    assert doubted(panel) == [[100, 1], [100 + bars, 1]]
    (place,) = found(panel)["implausible_tick"].places
    assert place.startswith("B 2020-05-25 ")
    assert place.endswith(f"undone on {DAYS[100 + bars]}")


def test_a_wrong_close_that_drags_the_high_along_is_still_a_spike():
    def edit(grids):
        grids["close"][100, 1] *= 2
        grids["high"][100, 1] *= 2

    assert doubted(market(edit)) == [[100, 1], [101, 1]]


def test_the_true_prices_between_two_spikes_are_not_a_third():
    places = found(market(scale(np.s_[[100, 103], 1], 2)))["implausible_tick"].places
    assert sorted(place[:12] for place in places) == [f"B {DAYS[100]}", f"B {DAYS[103]}"]


def test_a_halving_that_leaves_no_trace_is_doubted():
    assert doubted(market(scale(np.s_[100:, 1], 0.5))) == [[100, 1]]


@pytest.mark.parametrize("trace", ["volume", "range", "market", "aftershocks"])
def test_any_one_trace_makes_a_halving_real(trace):
    def edit(grids):
        scale(np.s_[100:, 1], 0.5)(grids)
        if trace == "volume":
            grids["volume"][100, 1] *= 6
        if trace == "range":
            grids["high"][100, 1] *= 1.5
        if trace == "market":
            scale(np.s_[100:, 2:], 0.85)(grids)
        if trace == "aftershocks":
            scale(np.s_[101:113:2, 1], 1.12)(grids)

    assert doubted(market(edit)) == []


def test_with_closes_alone_a_takeover_passes_and_a_change_of_unit_does_not():
    assert doubted(market(scale(np.s_[100:, 1], 1.9), keep=("close",))) == []
    assert doubted(market(scale(np.s_[100:, 1], 0.01), keep=("close",))) == [[100, 1]]


@pytest.mark.parametrize(
    ("dates", "factor", "expected"),
    [
        (DAYS, 1.15, False),
        (np.datetime64("2020-01-06T00:00", "us") + np.arange(400) * np.timedelta64(5, "m"), 1.15, True),
        (DAYS, 1.5, True),
        (np.arange("1980-01", "2013-05", dtype="datetime64[M]").astype("datetime64[D]"), 1.5, False),
    ],
)
def test_thresholds_follow_the_frequency(dates, factor, expected):
    assert implausible_ticks(market(scale(np.s_[100, 1], factor), dates, daily_move=0.003)).any() == expected


def test_members_are_listed_before_worse_ticks_of_others():
    def edit(grids):
        scale(np.s_[100, 0], 50)(grids)
        scale(np.s_[200, 1], 2)(grids)
        grids["member"][:, 0] = False

    first, second = found(market(edit))["implausible_tick"].places
    assert first.startswith("B ")
    assert second.endswith("(not a member)")


def test_a_long_gap_may_be_another_company_and_a_short_one_is_only_a_gap():
    def edit(grids):
        scale(np.s_[100:300, 0], np.nan)(grids)
        scale(np.s_[300:, 0], 3)(grids)
        scale(np.s_[50:52, 1], np.nan)(grids)

    panel = market(edit)
    assert found(panel)["gap"].places == (f"A {DAYS[100]} to {DAYS[299]}", f"B {DAYS[50]} to {DAYS[51]}")
    assert found(panel)["reused_ticker"].places == (f"A {DAYS[100]} to {DAYS[299]}: no prices, and then prices again",)
    assert doubted(panel) == [[300, 0]]


def test_spells_that_look_like_another_company():
    def edit(grids):
        grids["member"][100:, 0] = False
        scale(np.s_[:250, 0], np.nan)(grids)
        grids["member"][60:200, 1] = False
        grids["volume"][:60, 1] = 100

    first, second = found(market(edit))["reused_ticker"].places
    assert first == f"A {DAYS[0]} to {DAYS[99]}: a member, but its prices begin later"
    assert second == f"B {DAYS[0]} to {DAYS[59]}: a member, but far too little traded for one"


def test_endings_are_told_apart_by_their_delisting_return_and_membership():
    def edit(grids):
        scale(np.s_[300:, :3], np.nan)(grids)
        grids["member"][310:, :2] = grids["member"][250:, 2] = False

    paid = np.full((400, 12), np.nan)
    paid[300, 1] = -0.4
    findings = found(replace(market(edit), delisting_return=paid))
    assert findings["ended_without_delisting_return"].places == (f"A {DAYS[299]}, still a member for 10 bars",)
    assert findings["ended_with_delisting_return"].places == (f"B {DAYS[299]} -40%",)


def test_stale_prices_need_six_equal_closes():
    def edit(grids):
        for name in PRICES:
            grids[name][10:16, 0] = grids[name][10, 0]
            grids[name][10:15, 1] = grids[name][10, 1]

    assert found(market(edit))["stale_price"].places == (f"A {DAYS[10]} to {DAYS[15]} (6 bars)",)


def test_inconsistent_bars_are_listed_and_rounding_is_not():
    def edit(grids):
        grids["low"][5, 0] = grids["close"][5, 0] * 1.005
        grids["open"][6, 1] = grids["high"][6, 1] * 1.2
        grids["close"][7, 2] = grids["high"][7, 2] * 1.0001

    assert found(market(edit))["inconsistent_bar"].places == (f"B {DAYS[6]} by 20.0%", f"A {DAYS[5]} by 0.5%")


def test_zero_volume_is_counted_in_bars():
    def edit(grids):
        grids["volume"][5:8, 3] = grids["volume"][9, 0] = 0

    finding = found(market(edit))["zero_volume"]
    assert (finding.count, finding.places[0]) == (4, "D (3 bars)")


def test_a_thin_date_is_one_finding_and_not_a_gap_for_every_asset():
    findings = found(market(scale(np.s_[30, 1:], np.nan)))
    assert findings["thin_date"].places == (f"{DAYS[30]}: 1 of 12 assets",)
    assert "gap" not in findings


def test_stray_weekend_dates_and_holes_in_the_calendar():
    dates = np.sort(np.r_[DAYS[:100], DAYS[130:], np.datetime64("2020-01-11")])
    findings = found(market(dates=dates))
    assert findings["stray_date"].places == ("2020-01-11, a Saturday",)
    assert findings["calendar_hole"].places == (f"between {DAYS[99]} and {DAYS[130]}",)
    assert check(market(dates=DAYS[0] + np.arange(400))) == ()


def test_without_a_list_survivorship_is_called_unchecked():
    assert "every asset lasts to the end" in found(replace(market(), index_size=None))["no_membership"].message


def test_years_with_unpriced_members_are_listed():
    size = np.where(np.datetime64("2021") > DAYS, 16, 12)
    finding = found(replace(market(), index_size=size))["members_without_prices"]
    assert (finding.severity, finding.places) == ("warning", ("2020: 12 of 16 members priced (75.0%)",))


def test_a_list_that_is_short_early_on_may_omit_the_unpriced():
    def edit(grids):
        grids["member"][:259, :4] = False

    assert found(market(edit))["short_membership_list"].places == ("2020: 8 members, against 12 later",)


@pytest.mark.filterwarnings("error")
@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.sampled_from([np.nan, 1, 1.1, 50])),
    st.booleans(),
)
def test_any_small_panel_can_be_checked(close, with_list):
    member = np.ones(close.shape, bool)
    panel = Panel(
        DAYS[: len(close)],
        tuple(map(str, range(close.shape[1]))),
        close,
        member,
        Source("x"),
        high=close,
        low=close,
        volume=close - 1,
        index_size=member.sum(1) if with_list else None,
    )
    assert all(finding.count > 0 for finding in check(panel))
    assert not (implausible_ticks(panel) & ~panel.has_bar).any()


def test_known_bad_ticks_come_first_and_real_crashes_pass(shared):
    panel = read_prices(shared / "equities/sp500_daily_1995_2024.parquet", shared / "equities/membership.csv")
    findings = {finding.kind: finding for finding in panel.findings}
    first = {" ".join(place.split()[:2]) for place in findings["implausible_tick"].places[:10]}
    assert first >= {
        *("RAD 2000-01-03", "JAVA 2007-11-12", "LEHMQ 2000-07-26", "LEHMQ 2000-08-17"),
        *("SVU 1998-08-14", "SVU 1998-08-19"),
    }
    assert (findings["inconsistent_bar"].count, findings["zero_volume"].count) == (11, 3241)
    assert findings["short_membership_list"].places[0].startswith("1996: 262 members")
    crises = np.isin(panel.dates.astype("datetime64[Y]").astype(str), ["2002", "2008", "2009", "2020"])
    for seen in (panel, replace(panel, open=None, high=None, low=None)):
        assert not (implausible_ticks(seen) & panel.member)[crises].any()
