import numpy as np
import pytest

from outsample.tasks.timing.options import TimingOptions
from outsample.tasks.timing.trading import Book


def test_a_book_by_hand():
    options = TimingOptions.parse(prices="", cost_bps=10, borrow_bps=1200)
    book = Book.of(np.array([[1.0, 1, -1, -1]]), np.array([1.1, 0.9, 1.1, 1.0]), np.ones(4), options, 12)
    # After a 10% rise, a short of one unit is 1.1 on a capital of 0.9.
    assert book.traded[0] == pytest.approx([1, 0, 2, 1.1 / 0.9 - 1])
    assert book.net[0] == pytest.approx([0.1 - 0.001, -0.1, -0.1 - 0.002 - 0.01, -0.001 * 2 / 9 - 0.01])


def test_a_horizon_is_held_in_tranches_and_earns_over_cash():
    options = TimingOptions.parse(prices="", horizon=2, cost_bps=0)
    book = Book.of(np.array([[1.0, 1, -1, -1]]), np.full(4, 1.03), np.full(4, 1.01), options, 12)
    assert book.position[0].tolist() == [0.5, 1, 0, -1]
    assert book.gross[0] == pytest.approx([0.01, 0.02, 0, -0.02])
