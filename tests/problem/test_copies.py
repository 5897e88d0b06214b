import numpy as np
import polars as pl

from outsample.problem.copies import copied_rows, same_rows


def test_equal_rows_by_hand():
    frame = pl.DataFrame({"a": [1.0, 2, 1, None, None, 1], "b": ["x", "x", "x", None, None, "y"]})
    assert same_rows(frame).tolist() == copied_rows(frame).tolist() == [0, 1, 0, 3, 3, 5]


def test_rows_of_coarse_columns_are_not_copies_but_rows_of_fine_ones_are():
    rng = np.random.default_rng(0)
    coarse = pl.DataFrame(rng.integers(0, 3, (2000, 3)))
    assert len(set(same_rows(coarse))) == 27
    assert len(set(copied_rows(coarse))) == 2000
    fine = coarse.with_columns(amount=rng.normal(size=2000))
    assert copied_rows(pl.concat([fine, fine[:500]])).tolist() == [*range(2000), *range(500)]
