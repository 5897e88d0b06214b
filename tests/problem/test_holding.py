import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outsample.data.panel import Panel, Source
from outsample.errors import InputError
from outsample.problem.holding import NEVER, Quotes, holding_returns
from outsample.problem.timing import incomplete_dates

nan = np.nan
TIMINGS = ["same_close", "next_close", "next_open"]


def panel_of(close, **grids):
    grids = {name: np.array(grid, float).reshape(len(close), -1) for name, grid in (grids | {"close": close}).items()}
    shape = grids["close"].shape
    return Panel(
        dates=np.datetime64("2020-01-01") + np.arange(shape[0]),
        tickers=tuple(map(str, range(shape[1]))),
        member=np.ones(shape, bool),
        source=Source("a test panel"),
        **grids,
    )


@pytest.mark.parametrize(
    ("timing", "horizon", "returns", "known_at"),
    [
        ("same_close", 1, [1, 0.5, 1, nan], [1, 2, 3, NEVER]),
        ("same_close", 2, [2, 2, nan, nan], [2, 3, NEVER, NEVER]),
        ("next_close", 1, [0.5, 1, nan, nan], [2, 3, NEVER, NEVER]),
        ("next_open", 1, [0.25, 0.2, nan, nan], [2, 3, NEVER, NEVER]),
    ],
)
def test_each_timing_holds_its_own_period(timing, horizon, returns, known_at):
    held = holding_returns(panel_of([1, 2, 3, 6], open=[1, 4, 5, 6]), timing, horizon)
    np.testing.assert_allclose(held.returns[:, 0], returns)
    assert held.known_at[:, 0].tolist() == known_at
    assert np.isnan(returns).sum() == (~held.on_time).sum() == incomplete_dates(timing, horizon)


def test_a_gap_delays_the_exit_and_bars_the_entry():
    held = holding_returns(panel_of([1, 2, nan, nan, 3, 3]), "same_close", 1)
    np.testing.assert_allclose(held.returns[:, 0], [1, 0.5, nan, nan, 0, nan])
    assert held.known_at[:, 0].tolist() == [1, 4, NEVER, NEVER, 5, NEVER]
    assert held.on_time[:, 0].tolist() == [True, False, False, False, True, False]


def test_only_hindsight_tells_an_end_from_a_gap():
    held = holding_returns(panel_of([1, 2, nan, nan]), "same_close", 2)
    np.testing.assert_allclose(held.returns[:, 0], [1, 0, nan, nan])
    assert (held.known_at == NEVER).all()


def test_a_delisting_return_is_earned_and_public():
    panel = panel_of([1, 2, nan, nan, nan], open=[1, 4, nan, nan, nan], delisting_return=[nan, nan, -0.5, nan, nan])
    held = holding_returns(panel, "same_close", 2)
    assert (held.returns[:2, 0].tolist(), held.known_at[:2, 0].tolist()) == ([0, -0.5], [2, 3])
    assert holding_returns(panel, "next_open", 1).returns[0, 0] == -0.75


def test_next_open_needs_opens():
    with pytest.raises(InputError, match="a test panel has none"):
        holding_returns(panel_of([1, 2]), "next_open", 1)


def test_unknown_delistings_spare_known_ones_and_survivors():
    panel = panel_of([[1, 1, 1], [nan, nan, 1]], delisting_return=[[nan, nan, nan], [nan, 0.1, nan]])
    held = Quotes.of(panel, "same_close").with_unknown_delistings(-0.3).holding_returns(1)
    np.testing.assert_allclose(held.returns[0], [-0.3, 0.1, 0], rtol=1e-6)


@pytest.mark.parametrize("opens", [[1, 1, 1, 20, 22, 22, 33], [1, 1, 1, 1, 20, 22, 33]])
def test_a_tick_left_out_moves_neither_closes_nor_opens(opens):
    panel = panel_of([1, 1, nan, 20, 22, 22, 33], open=opens)
    tick = (np.arange(7) == 3)[:, None]
    closes = Quotes.of(panel, "same_close").without_ticks(tick).holding_returns(1).returns[:, 0]
    np.testing.assert_allclose(closes, [0, 0, nan, 0.1, 0, 0.5, nan], atol=1e-7)
    assert np.nanmax(Quotes.of(panel, "next_open").without_ticks(tick).holding_returns(1).returns) == 0.5


@pytest.mark.parametrize("timing", TIMINGS)
def test_a_tick_on_the_last_bar_is_left_out_of_the_final_price(timing):
    panel = panel_of([1, 1, 9, nan, nan], open=[1, 1, 1, nan, nan])
    held = Quotes.of(panel, timing).without_ticks((np.arange(5) == 2)[:, None]).holding_returns(1)
    assert np.nanmax(np.abs(held.returns)) == 0


@given(seed=st.integers(0, 2**32), timing=st.sampled_from(TIMINGS), horizon=st.integers(1, 4))
def test_cutting_the_data_changes_no_row_known_by_then(seed, timing, horizon):
    rng = np.random.default_rng(seed)
    day, end = np.arange(20)[:, None], rng.integers(2, 30, 6)
    bar = (day == 0) | (day == end - 1) | (day < end) & (rng.random((20, 6)) > 0.3)
    panel = panel_of(
        np.where(bar, rng.uniform(1, 2, bar.shape), nan),
        open=np.where(bar & (rng.random(bar.shape) > 0.2), rng.uniform(1, 2, bar.shape), nan),
        delisting_return=np.where((day == end) & (rng.random(6) < 0.5), -0.4, nan),
    )
    whole = holding_returns(panel, timing, horizon)
    for cut in range(20):
        then = holding_returns(panel.until(panel.dates[cut]), timing, horizon)
        known = whole.known_at[: cut + 1] <= cut
        assert np.array_equal(then.known_at <= cut, known)
        for grid in ("returns", "known_at", "on_time"):
            assert np.array_equal(getattr(then, grid)[known], getattr(whole, grid)[: cut + 1][known])
