import numpy as np
import pytest
from arch.bootstrap import CircularBlockBootstrap
from hypothesis import given
from hypothesis import strategies as st

from outsample.judging.bootstrap import Bootstrap, draw_counts, exact_product


def test_draws_equal_blocks_strung_together_by_hand():
    values = np.random.default_rng(0).normal(size=40)
    bootstrap = Bootstrap.of_blocks(40, 4, draws=20)
    pieces = bootstrap.pieces((values - values.mean())[None] / 40)
    for draw, counts in enumerate(draw_counts(40, 10, 20).T):
        means = np.array([np.roll(values, -start)[:4].mean() for start in np.repeat(np.arange(40), counts.astype(int))])
        error = means.mean() - values.mean()
        assert bootstrap.errors(pieces)[0, draw] == pytest.approx(error)
        assert bootstrap.studentised(pieces)[0, draw] == pytest.approx(error / means.std(ddof=1) * np.sqrt(10))


def test_the_error_of_a_dependent_series_is_archs():
    values = np.convolve(np.random.default_rng(0).normal(size=2009), np.ones(10), "valid")
    bootstrap = Bootstrap.of_blocks(2000, 40)
    oracle = CircularBlockBootstrap(40, values, seed=0).apply(np.mean, 2000).std()
    assert bootstrap.errors(bootstrap.pieces(values[None] / 2000)).std() == pytest.approx(oracle, rel=0.06)


@given(st.integers(1, 5000), st.integers(1, 600))
def test_every_date_lies_in_as_many_pieces_as_any_other(dates, length):
    bootstrap = Bootstrap.of_blocks(dates, length)
    values = np.random.default_rng(dates).normal(size=(1, dates))
    assert bootstrap.pieces(values).sum() == pytest.approx(bootstrap.span * values.sum())
    assert bootstrap.pieces(np.ones((1, dates))).min() >= 1


def test_the_product_does_not_depend_on_the_order_of_addition():
    values, counts = np.random.default_rng(0).standard_cauchy((5, 1024)), draw_counts(1024, 1024, 50)
    order = np.random.default_rng(1).permutation(1024)
    assert np.array_equal(exact_product(values, counts), exact_product(values[:, order], counts[order]))
    assert exact_product(values, counts) == pytest.approx(values @ counts, abs=1e-5)
