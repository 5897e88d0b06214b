"""A subset of benchmarks/fault_schedules.py, and a real kill."""

import subprocess
import sys
from pathlib import Path

import pytest
from schedules import GUARDS, play
from trading_desk import SHARES

_CHILD = """
import sys, types, pathlib, trading_desk
server = types.SimpleNamespace(port=int(sys.argv[1]), accounts=["DU111"])
trading_desk.Strategy(server, pathlib.Path(sys.argv[2])).trade()
"""


@pytest.mark.parametrize("seed", range(20))
def test_no_order_is_duplicated_or_lost_and_the_book_is_reached(seed, tmp_path):
    record = play(seed, tmp_path)
    assert record.orders
    assert not record.failures


@pytest.mark.parametrize("guard", GUARDS)
def test_the_schedules_fail_without_a_guard(guard, tmp_path):
    records = (play(seed, tmp_path / str(seed), without=guard) for seed in range(40))
    assert any(getattr(record, GUARDS[guard]) for record in records)


def test_a_process_killed_while_sending_leaves_no_lock_and_no_duplicate(strategy, tws):
    def kill_on_second_order(request, _):
        if request == "place" and len(tws.tickets) == 1:
            child.kill()
            return "drop after"
        return None

    tws.fault = kill_on_second_order
    with subprocess.Popen(
        [sys.executable, "-c", _CHILD, str(tws.port), strategy.run], cwd=Path(__file__).parent
    ) as child:
        assert child.wait(120) != 0
    tws.idle()
    assert len(tws.tickets) == 2
    strategy.trade()
    tws.auction()
    assert len(tws.tickets) == 4
    assert tws.held() == SHARES
