from itertools import groupby

import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from outsample.data.spans import spans

masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9))


def plain_runs(mask):
    for asset, column in enumerate(mask.T):
        for value, run in groupby(range(len(column)), key=column.__getitem__):
            rows = list(run)
            if value:
                yield asset, rows[0], rows[-1] + 1


def listed(found):
    return list(zip(*found, strict=True))


@given(masks)
def test_spans_holes_and_outlines_match_a_plain_walk(mask):
    inside = np.logical_or.accumulate(mask) & np.logical_or.accumulate(mask[::-1])[::-1]
    found = spans(mask)
    assert listed(found) == list(plain_runs(mask))
    assert listed(found.between()) == list(plain_runs(inside & ~mask))
    assert listed(found.outline()) == list(plain_runs(inside))
    assert found.open_on_each_date(len(mask)).tolist() == mask.sum(axis=1).tolist()
