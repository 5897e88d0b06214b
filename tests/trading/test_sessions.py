from datetime import date, datetime

import pytest
from fake_tws import NEW_YORK

from outsample.trading.sessions import new_york

CALENDAR = new_york(2024)


def moment(text):
    return datetime.fromisoformat(text).replace(tzinfo=NEW_YORK)


@pytest.mark.parametrize(
    ("kind", "now", "cut_off"),
    [
        ("close", "2024-06-04 15:44", "2024-06-04 15:45"),
        ("close", "2024-06-04 15:45", "2024-06-05 15:45"),
        ("close", "2024-07-03 10:00", "2024-07-03 12:45"),
        ("close", "2024-07-03 12:50", "2024-07-05 15:45"),
        ("close", "2024-03-08 18:00", "2024-03-11 15:45"),
        ("open", "2024-06-04 09:27", "2024-06-04 09:28"),
        ("open", "2024-06-18 09:28", "2024-06-20 09:28"),
        ("market", "2024-06-04 15:59", "2024-06-04 16:00"),
        ("close", "2024-12-31 17:00", "2025-01-02 15:45"),
    ],
)
def test_cut_offs_follow_holidays_half_days_and_summer_time(kind, now, cut_off):
    assert CALENDAR.slot(kind, CALENDAR.next_session(kind, moment(now))).cut_off == moment(cut_off)


@pytest.mark.parametrize(
    ("bar", "frequency", "entry", "session"),
    [
        ("2024-05-24", "daily", "next_close", "2024-05-28"),
        ("2024-03-28", "monthly", "same_close", "2024-04-01"),
        ("2024-03-31", "monthly", "next_open", "2024-04-01"),
        ("2024-03-01", "monthly", "same_close", "2024-04-01"),
        ("2024-02-29", "monthly", "next_close", "2024-03-28"),
        ("2024-03-22", "weekly", "next_close", "2024-03-28"),
        ("2024-03-18", "weekly", "next_open", "2024-03-25"),
    ],
)
def test_a_book_goes_to_the_session_on_which_the_study_trades(bar, frequency, entry, session):
    assert str(CALENDAR.days[CALENDAR.entry_session(date.fromisoformat(bar), frequency, entry)]) == session
