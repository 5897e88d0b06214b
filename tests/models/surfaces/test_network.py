import numpy as np
import pytest

from outsample.models.surfaces.arbitrage import Grid
from outsample.models.surfaces.network import SurfaceNetwork

pytest.importorskip("torch")


def test_the_penalty_removes_arbitrage_that_the_quotes_hold(quoted, ssvi):
    X = quoted((0.1, 0.2, 0.3, 0.5))
    truth = ssvi(*X.T[:2])
    y = truth * np.where(X[:, 1] == 0.2, 1.4, 1)
    grid, rows = Grid.over(*X.T[:3], y * np.sqrt(X[:, 1])), (np.arange(len(y))[1:], [0])
    fits = [
        SurfaceNetwork(hidden=(24, 24), epochs=120, patience=120, penalty=penalty, learning_rate=0.03).fit(X, y, rows)
        for penalty in (0, 10)
    ]
    free, penalised = (sum(grid.violations(each.predict(grid.rows))) for each in fits)
    assert free > 100
    assert penalised < free / 10
    assert np.std(fits[0].predict(X) - y) < np.std(y) / 3
