"""Which auction a book belongs to, and when orders for it may be sent."""

from bisect import bisect_left, bisect_right
from calendar import monthrange
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cache
from typing import Literal, Self
from zoneinfo import ZoneInfo

import numpy as np

from outsample.data.panel import Panel
from outsample.extras import require

Kind = Literal["close", "open", "market"]

CUT_OFF = {"close": timedelta(minutes=15), "open": timedelta(minutes=2)}
"""Interactive Brokers wants closing orders 15 minutes early; Nasdaq takes opening orders until 09:28."""
SETTLING = timedelta(minutes=10)
"""After the close, the time by which its fills are in, and a new order is surely for the next session."""
_DAYS_AHEAD = 70


@dataclass(frozen=True)
class Slot:
    """One session's auction, or for a market order its trading hours."""

    kind: Kind
    session: date
    opens: datetime
    """An order sent earlier would go to the session before."""
    cut_off: datetime
    due: datetime
    expires: datetime


@dataclass(frozen=True)
class Calendar:
    days: list[date]
    opens: list[datetime]
    closes: list[datetime]
    zone: tzinfo = UTC
    daily: bool = True
    """False where each session is a whole weekly or monthly bar."""

    @classmethod
    def of_bars(cls, panel: Panel) -> Self:
        """The data's own dates, continued on the days of the week that it trades. The hours are nominal."""
        days: list[date] = panel.dates.astype("M8[D]").tolist()
        daily = panel.frequency == "daily"
        weekdays = {day.weekday() for day in days[-30:]} if daily and len(days) >= 30 else set(range(5 if daily else 7))
        ahead = (days[-1] + timedelta(count) for count in range(1, _DAYS_AHEAD))
        days += [day for day in ahead if day.weekday() in weekdays]
        opens = [datetime.combine(day, time(9, 30), UTC) for day in days]
        return cls(days, opens, [datetime.combine(day, time(16), UTC) for day in days], daily=daily)

    def today(self, now: datetime) -> date:
        """The latest session to have opened."""
        return self.days[max(bisect_right(self.opens, now) - 1, 0)]

    def slot(self, kind: Kind, session: int) -> Slot:
        opens, close = self.closes[max(session - 1, 0)], self.closes[session]
        due = close if kind == "close" else self.opens[session]
        cut_off = close if kind == "market" else due - CUT_OFF[kind]
        return Slot(kind, self.days[session], opens + SETTLING, cut_off, due, close + SETTLING)

    def next_session(self, kind: Kind, now: datetime) -> int:
        """The first session whose cut-off is still to come."""
        session = bisect_right(self.closes, now)
        return session if now < self.slot(kind, session).cut_off else session + 1

    def bar_end(self, bar: date, frequency: str) -> int:
        """The session that completes a bar. Some sources date a week or a month by its first day."""
        if self.daily and frequency != "daily":
            first, last = _period(bar, frequency)
            if bisect_left(self.days, first) >= bisect_right(self.days, bar) - 1:
                bar = last
        return max(bisect_right(self.days, bar) - 1, 0)

    def entry_session(self, bar: date, frequency: str, entry: str) -> int:
        """Where the study trades the signal of `bar`. A same_close study gets the first close that it can."""
        following = self.bar_end(bar, frequency) + 1
        if entry == "next_close" and self.daily and frequency != "daily":
            return bisect_right(self.days, _period(self.days[following], frequency)[1]) - 1
        return following

    def local(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M %Z}"


@cache
def new_york(year: int) -> Calendar:
    """The sessions of US stocks around a year, with their holidays and half days."""
    library = require("exchange_calendars", "Trading through Interactive Brokers")
    exchange = library.get_calendar("XNYS", start=f"{year - 1}-01-01", end=f"{year + 1}-12-31")
    opens, closes = ([moment.to_pydatetime() for moment in each] for each in (exchange.opens, exchange.closes))
    return Calendar([day.date() for day in exchange.sessions], opens, closes, ZoneInfo("America/New_York"))


def as_day(moment: np.datetime64) -> date:
    return moment.astype("M8[D]").item()


def _period(day: date, frequency: str) -> tuple[date, date]:
    if frequency == "weekly":
        monday = day - timedelta(day.weekday())
        return monday, monday + timedelta(6)
    return day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1])
