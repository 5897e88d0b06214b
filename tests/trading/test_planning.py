import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from outsample.trading.options import LimitOptions
from outsample.trading.planning import Name, breaches, plan

LIMITS = LimitOptions()


def name(held, target, ticker="AAA", **facts):
    return Name(1, ticker, held, target, 10.0, **facts)


@pytest.mark.parametrize(
    ("facts", "shares", "reason"),
    [
        (name(30, -20), -50, ""),
        (name(30, 50, working=20), 0, ""),
        (name(30, 50, working=5), 0, "still live"),
        (name(30, -20, outside=100), -30, "opposite side"),
        (name(-30, -50, outside=100), 0, "opposite side"),
        (name(-30, -10, outside=100), 20, ""),
        (name(0, 20, outside=100), 20, ""),
        (name(30, -20, shortable_shares=0), -30, "0 shares can be borrowed"),
        (name(-30, -90, shortable_shares=40), -40, "40 shares can be borrowed"),
        (name(-30, -10, shortable_shares=None), 20, ""),
        (name(0, -10, shortable_shares=None), 0, "--short-unknown"),
        (name(0, -500, money_traded=100_000), -100, "--max-volume-share"),
        (name(60, 500, money_traded=100_000, traded_today=60), 40, "--max-volume-share"),
    ],
)
def test_orders_worked_out_by_hand(facts, shares, reason):
    (step,) = plan([facts], LIMITS)
    assert step.shares == shares
    assert reason in step.reason
    assert bool(reason) == bool(step.reason)


SHARES = st.integers(-1000, 1000)


@given(SHARES, SHARES, SHARES, st.none() | st.integers(0, 500), st.none() | st.integers(0, 10**6))
def test_an_order_moves_towards_the_target_and_never_into_others_shares(held, target, outside, lendable, money):
    (step,) = plan([name(held, target, outside=outside, shortable_shares=lendable, money_traded=money)], LIMITS)
    assert min(held, target) <= step.after <= max(held, target)
    assert step.after >= min(held, 0) - (lendable or 0)
    assert abs(step.shares) * 10 <= (math.inf if money is None else money / 100)
    if step.after * outside < 0:
        assert step.after * held > 0
        assert abs(step.after) <= abs(held)


def test_reductions_go_first():
    steps = plan([name(0, 10, "AAA"), name(-10, 0, "ZZZ")], LIMITS)
    assert [step.name.ticker for step in steps] == ["ZZZ", "AAA"]


def test_limits_stop_orders_that_add_risk_and_none_that_shed_it():
    def broken(names, book_net=0.0):
        return " ".join(breaches(plan(names, LIMITS), LIMITS, 1000, book_net))

    assert "--max-order" in broken([name(0, 51), name(0, -50)])
    assert not broken([name(0, 50), name(0, -50)])
    assert "gross exposure would be 2.6" in broken([name(100, 130), name(-100, -130)])
    assert "net exposure would be 0.3" in broken([name(0, 30)])
    assert not broken([name(0, 30)], book_net=0.3)
    assert not broken([name(900, 400)])
