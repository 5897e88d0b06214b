from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outsample.data.dates import read_stamps
from outsample.data.prices import read_prices
from outsample.data.settings import TableOptions
from outsample.errors import InputError


def read(*cells, **options):
    times = read_stamps(pl.Series(cells), TableOptions(**options), lambda row: f"row {row}").times
    return [str(each).removesuffix("T00:00") for each in times.astype("datetime64[m]")]


def test_spellings_of_one_day():
    cells = ["2020/1/31", "31.01.2020", "1/31/20", "31-Jan-20", "31JAN2020", "Fri, January 31st, 2020", "31. Jan. 2020"]
    cells += ["31 janv. 2020", "31 de enero de 2020", "2020年1月31日", "20200131", 20200131.0, 43861, 1580428800]
    cells += [1580428800 * 10**9, "2020-01", "202001", "Jan-20", "2020M01", "01.2020", 2020.01]
    assert {cell: read(cell) for cell in cells} == {cell: ["2020-01-31"] for cell in cells}
    assert read("2020Q1") + read(20201) + read(2020) == ["2020-03-31", "2020-03-31", "2020-12-31"]


def test_times_keep_the_clock_that_they_were_written_in():
    assert read("2020-01-31T09:30:00+09:00", "1/31/2020 12:05 AM", "2020-01-31 1:05 pm EST") == [
        "2020-01-31T09:30",
        "2020-01-31T00:05",
        "2020-01-31T13:05",
    ]
    assert read("2020-07-01T13:30Z", "2020-01-02 14:30:00+00:00", timezone="America/New_York") == [
        "2020-07-01T09:30",
        "2020-01-02T09:30",
    ]
    with pytest.raises(InputError, match="no time zone"):
        read(1580428800, timezone="Mars/Olympus")


def test_true_ambiguity_is_refused_and_the_option_settles_it():
    with pytest.raises(InputError, match=r"row 0: '03/04/05' may be 2005-04-03 or 2005-03-04.*--date-order"):
        read("03/04/05", "03/05/05")
    assert [read("03/04/05", date_order=order)[0] for order in ("dmy", "mdy", "ymd")] == [
        "2005-04-03",
        "2005-03-04",
        "2003-04-05",
    ]
    assert read("03/04/05", "13/04/05") == ["2005-04-03", "2005-04-13"]
    assert read("200113", date_order="ymd") == read("13012020", date_order="dmy") == ["2020-01-13"]


def test_two_orders_in_one_column_are_refused():
    with pytest.raises(InputError, match=r"row 1: '01/14/2020'.*'13/01/2020' \(row 0\)"):
        read("13/01/2020", "01/14/2020")


def test_two_digit_years_are_never_in_the_future():
    assert read("1/31/62", "1/31/24") == ["1962-01-31", "2024-01-31"]


@given(
    st.dates(date(1970, 1, 1), date(2020, 1, 1)),
    st.sampled_from(["%d/%m/%y", "%m/%d/%y", "%y-%m-%d", "%d %b %y"]),
    st.integers(1, 400),
)
def test_a_run_of_days_is_read_rightly_or_refused(start, spelling, count):
    days = [start + timedelta(n) for n in range(count)]
    try:
        found = read(*(day.strftime(spelling) for day in days))
    except InputError:
        assert count < 32 or spelling == "%y-%m-%d"
    else:
        # A few days with the year first also read as a few years with the day first.
        assert found == [str(day) for day in days] or (spelling == "%y-%m-%d" and count == 1)


def test_intraday_bars_keep_their_times(write):
    panel = read_prices(write("Date,Time,Close\n20200102,930,1\n20200102,1600,1.1\n20200103,930,1.2\n"))
    assert panel.frequency == "intraday"
    assert panel.dates[1] == np.datetime64("2020-01-02T16:00")


@pytest.mark.parametrize(("step", "frequency", "periods"), [(1, "daily", 365), (7, "weekly", 52)])
def test_seven_day_and_weekly_bars(step, frequency, periods):
    panel = read_prices(pl.DataFrame({"date": np.arange(0, 700, step).astype("datetime64[D]"), "close": 1.0}))
    assert (panel.frequency, round(panel.periods_per_year)) == (frequency, periods)


def test_an_eastern_midnight_in_utc_is_not_read_a_day_early(write):
    path = write("time,close\n" + "".join(f"2020-01-{day:02}T15:00:00Z,1\n" for day in range(5, 10)))
    with pytest.raises(InputError, match="--timezone"):
        read_prices(path)
    assert str(read_prices(path, timezone="Asia/Tokyo").dates[0]) == "2020-01-06"
