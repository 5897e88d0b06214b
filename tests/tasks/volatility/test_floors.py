import numpy as np
import pytest

from outsample.tasks.volatility.floors import floors


def test_each_name_has_its_own_floor_once_it_has_a_year():
    month = np.full((300, 5), np.nan)
    month[:, :3] = [0.02, 0.2, 0.3]
    month[:2, 1] = 0.0001
    month[-30:, 3] = 0.9
    # Two odd months set no floor, nor does a first month of crisis, and a name yet to list gets the typical one.
    assert floors(month, year_bars=250) == pytest.approx([0.01, 0.1, 0.15, 0.125, 0.125])
