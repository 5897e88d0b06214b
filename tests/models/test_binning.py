import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from outsample.errors import InputError
from outsample.models.binning import MISSING, Bins

tables = arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=30), elements=st.floats(width=32))


def codes_of(column):
    table = np.asarray(column)[:, None]
    return Bins.learn(table).apply(table).codes[:, 0]


@given(tables)
def test_codes_match_a_plain_search(X):
    bins = Bins.learn(X[::2])
    expected = np.column_stack([np.searchsorted(edges, column) for edges, column in zip(bins.edges, X.T, strict=True)])
    np.testing.assert_array_equal(bins.apply(X).codes, np.where(np.isnan(X), MISSING, expected))


@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1, max_size=255))
def test_few_values_get_a_code_each(values):
    np.testing.assert_array_equal(codes_of(values), np.unique(values, return_inverse=True)[1])


@pytest.mark.parametrize("n_values", [255, 256, 257, 5000])
def test_every_code_is_used_and_none_is_the_missing_one(n_values):
    codes = codes_of(np.arange(n_values))
    assert np.unique(codes).tolist() == list(range(MISSING))
    assert (np.diff(codes.astype(int)) >= 0).all()


def test_tails_are_cut_finer_than_the_middle():
    sizes = np.bincount(codes_of(np.random.default_rng(0).lognormal(sigma=3, size=50_000)))
    assert max(sizes[0], sizes[-1]) < 50_000 / 1000
    assert sizes.max() < 50_000 / 150


def test_a_crowded_value_leaves_the_codes_to_the_rest():
    column = np.concatenate([np.zeros(45_000), np.random.default_rng(0).normal(size=5_000)])
    codes = codes_of(column)
    assert len(np.unique(codes)) == MISSING
    assert np.bincount(codes[column != 0]).max() < 50


def test_the_sample_of_a_long_panel_sees_every_name():
    names = np.tile(np.arange(200), 2000)
    np.testing.assert_array_equal(codes_of(names), names)


def test_a_table_gives_rows_and_columns_read_only():
    X = np.random.default_rng(0).normal(size=(5000, 3))
    table = Bins.learn(X).apply(X)
    for rows in (slice(10, 4500, 2), np.array([7, 3, 3]), X[:, 0] > 0):
        part = table[rows]
        np.testing.assert_array_equal(part.codes, table.bins.apply(X[rows]).codes)
        np.testing.assert_array_equal(part.columns, part.codes.T)
        assert part.shape == X[rows].shape
        assert not part.codes.flags.writeable
        assert not part.columns.flags.writeable


def test_a_table_of_another_shape_is_refused():
    bins = Bins.learn(np.eye(3))
    with pytest.raises(InputError, match="learnt on 3 features, but X has 2"):
        bins.apply(np.eye(2))
    with pytest.raises(InputError, match="rows by features"):
        bins.apply(np.ones(3))
    with pytest.raises(InputError, match="rows by features"):
        bins.apply(np.eye(3))[0]
