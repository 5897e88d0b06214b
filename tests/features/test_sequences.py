import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outsample.features.images import Charts
from outsample.features.sequences import Sequences
from outsample.fitting.views import take
from outsample.problem.problem import Columns, Problem


def drawn(seed, dates=30, assets=4, share=0.4):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(2, dates, assets)).astype(np.float32), rng.random((dates, assets)) < share


@given(st.integers(0, 99), st.integers(1, 35), st.sampled_from([0.05, 0.5, 1]))
def test_a_window_is_its_own_assets_bars_up_to_its_date(seed, length, share):
    grids, rows = drawn(seed, share=share)
    padded = np.concatenate([np.full((2, length, 4), np.nan), grids], axis=1)
    expected = [padded[:, date + 1 : date + 1 + length, asset].T for date, asset in np.argwhere(rows)]
    windows = Sequences.of(grids, rows, length)
    np.testing.assert_array_equal(windows.batch(), np.reshape(expected, windows.shape))


def test_one_series_needs_no_asset_axis():
    windows = Sequences.of([np.array([1, 2, np.inf, 4])], np.array([True, True, False, True]), 2)
    np.testing.assert_array_equal(windows.batch()[:, :, 0], [[np.nan, 1], [1, 2], [np.nan, 4]])
    with pytest.raises(ValueError, match="shape of rows"):
        Sequences.of([np.zeros(3)], np.ones(4, bool), 2)


def test_rows_share_their_steps():
    grids, _ = drawn(0, dates=500)
    windows = Sequences.of(grids, np.ones((500, 4), bool), 40)
    assert windows.series.nbytes < 1.1 * grids.nbytes
    some = take(windows, np.array([3, 700, 701]))
    assert some.series is windows.series
    np.testing.assert_array_equal(some.batch(), windows.batch()[[3, 700, 701]])


def test_the_digest_ignores_later_dates_and_listings():
    grids, rows = drawn(1)
    rows[:20, 1] = False
    then = Sequences.of(np.delete(grids[:, :20], 1, axis=2), np.delete(rows[:20], 1, axis=1), 5)
    assert Sequences.of(grids, rows, 5)[: len(then)].digest() == then.digest()


def test_the_digest_moves_exactly_when_a_window_does():
    grids, rows = drawn(2, dates=16, assets=2)
    chosen = slice(2, 8)
    before = Sequences.of(grids, rows, 3)[chosen]
    moved = []
    for cell in np.ndindex(grids.shape):
        changed = grids.copy()
        changed[cell] += 1
        after = Sequences.of(changed, rows, 3)[chosen]
        moved.append(after.digest() != before.digest())
        assert moved[-1] != np.array_equal(after.batch(), before.batch(), equal_nan=True)
    assert 0 < sum(moved) < len(moved)
    assert before[::-1].digest() != before.digest()


def test_views_survive_a_stored_problem(tmp_path):
    grids, rows = drawn(3)
    views = {"sequences": Sequences.of(grids, rows, 6), "charts": Charts.of_prices(rows, close=grids[0], bars=5)}
    inputs = {name: Columns(view, ("a",)) for name, view in views.items()} | {"table": Columns(grids[0][rows], ("b",))}
    opened = Problem.open(Problem(inputs, {"y": grids[1][rows]}).store(tmp_path / "problem"))
    for name, view in views.items():
        assert opened.inputs[name].values.digest() == view.digest()
        np.testing.assert_array_equal(opened.inputs[name].values.batch(), view.batch())
    np.testing.assert_array_equal(opened.inputs["table"].values, grids[0][rows])
    np.testing.assert_array_equal(opened.labels["y"], grids[1][rows])
