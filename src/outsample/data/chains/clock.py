"""The time left to an expiry, on the calendar and on a clock that runs only while the market is open."""

import numpy as np
from numpy.typing import NDArray

from outsample.data.black import Floats

Moments = NDArray[np.datetime64]

OPEN, CLOSE = np.timedelta64(570, "m"), np.timedelta64(960, "m")
DAYS_PER_YEAR = 365
_SESSIONS_PER_YEAR = DAYS_PER_YEAR * 5 / 7
UNDATED = (np.datetime64("1970-01-02") + CLOSE).astype("datetime64[us]")
"""Stands for the moment of a chain that gives only the time left to each expiry."""


def last_open_moment(moment: np.datetime64) -> np.datetime64:
    """Quotes saved at night or at a weekend are those of the close before. A bare date means its close."""
    day = moment.astype("datetime64[D]")
    clock = moment - day
    if np.is_busday(day) and OPEN <= clock <= CLOSE:
        return moment.astype("datetime64[us]")
    too_early = np.timedelta64(0, "m") < clock < OPEN
    return (np.busday_offset(day - np.timedelta64(int(too_early), "D"), 0, roll="backward") + CLOSE).astype(
        "datetime64[us]"
    )


def years_between(quoted: np.datetime64, expires: Moments) -> Floats:
    return (expires - quoted) / np.timedelta64(DAYS_PER_YEAR, "D")


def trading_years_between(quoted: np.datetime64, expires: Moments) -> Floats:
    """From Friday to Monday is three days but one session. Without a date, there is no telling where weekends fall."""
    if quoted == UNDATED:
        return years_between(quoted, expires)
    return (_sessions(expires) - _sessions(np.asarray(quoted))) / _SESSIONS_PER_YEAR


def _sessions(moments: Moments) -> Floats:
    days = moments.astype("datetime64[D]")
    elapsed = np.clip((moments - days - OPEN) / (CLOSE - OPEN), 0, 1)
    return np.busday_count(np.datetime64("1900-01-01"), days) + elapsed * np.is_busday(days)
