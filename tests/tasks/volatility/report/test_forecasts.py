import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from outsample.tasks.volatility.report.forecasts import quintiles


def test_fifths_are_taken_within_each_group():
    forecast = np.array([5, 1, 4, 2, 3, 10, 20, 30, 40, 50.0])
    assert quintiles(forecast, np.repeat([3, 7], 5)).tolist() == [4, 0, 3, 1, 2, 0, 1, 2, 3, 4]


@given(st.lists(st.integers(0, 6), min_size=1, max_size=40))
def test_ties_share_a_fifth_and_a_higher_forecast_is_never_in_a_lower_one(values):
    forecast = np.array(values, float)
    fifths = quintiles(forecast, np.zeros(len(values), int))
    assert set(fifths) <= set(range(5))
    assert (fifths[:, None] <= fifths)[forecast[:, None] <= forecast].all()
