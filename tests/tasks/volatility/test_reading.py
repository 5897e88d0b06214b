from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import outsample
from outsample import InputError
from outsample.tasks.frame.vix import with_vix
from outsample.tasks.volatility.measures import bars_a_year
from outsample.tasks.volatility.options import VolatilityOptions
from outsample.tasks.volatility.reading import has_prices, read_market


def read(prices, **options):
    parsed = VolatilityOptions.parse(prices=prices, **options)
    return with_vix(read_market(parsed)[0], parsed.vix, parsed.vix_lag_days, parsed)


@pytest.mark.parametrize(
    ("units", "written"),
    [
        ("variance", lambda v: v),
        ("percent_squared", lambda v: v * 1e4),
        ("volatility", np.sqrt),
        ("percent", lambda v: 100 * np.sqrt(v)),
    ],
)
def test_realised_variance_in_any_units(full, units, written):
    prices = full.select("date", "close", mine=written(full["rv5"].to_numpy()))
    panel = read(prices, realised="Mine", realised_units=units)
    assert panel.characteristics["realised"][:, 0] == pytest.approx(full["rv5"].to_numpy())
    if units != "variance":
        with pytest.raises(InputError, match="--realised-units"):
            read(prices, realised="mine")


def test_the_target_is_the_root_mean_of_the_coming_variances(full, quick):
    expected = np.sqrt(260 * full["rv5"].tail(5).mean())
    for columns, models in ((["date", "close", "rv5"], "har_plus"), (["date", "rv5"], "ridge")):
        rows = quick(full.select(columns), horizon=5, models=models).predictions.filter(entry="garch")
        assert rows["target"][-6] == pytest.approx(expected, rel=1e-5)
    by_returns = quick(full.select("date", "close", "rv5"), horizon=5, measure="returns").predictions
    assert by_returns["target"][-6] == pytest.approx(full["close"].log().diff().tail(5).std() * np.sqrt(260), rel=1e-5)


def test_variances_alone_of_several_names_in_any_order(simulate):
    both = pl.concat([simulate(50, seed, ticker=name) for seed, name in enumerate(("b", "NA"))])
    panel = read(both.select("ticker", "date", RV="rv5").reverse())
    assert not has_prices(panel)
    for at, name in enumerate(panel.tickers):
        assert panel.characteristics["realised"][:, at] == pytest.approx(both.filter(ticker=name)["rv5"].to_numpy())


def test_a_file_as_a_spreadsheet_saves_it_reads_like_a_clean_one(full, tmp_path):
    table = full.select(Datum=pl.col("date").dt.strftime("%d.%m.%Y"), CLOSE="close", RV5="rv5").reverse()
    (tmp_path / "rv.csv").write_text("Measures\n\n" + table.write_csv(separator=";", decimal_comma=True) + ";;\n")
    variances = read(tmp_path / "rv.csv").characteristics["realised"]
    assert variances[:, 0] == pytest.approx(full["rv5"].to_numpy())


def test_the_index_is_joined_as_of_each_date(bars):
    days = bars["date"]
    index = pl.DataFrame({"DATE": [days[2], days[3], days[5]], "OPEN": 1.0, "CLOSE": [20.0, 30.0, 40.0]})
    on_the_day, a_day_late = (
        read(bars.head(13), vix=index, vix_lag_days=lag).characteristics["vix"][:, 0] for lag in (0, 1)
    )
    nan = np.nan
    np.testing.assert_array_equal(on_the_day, [nan, nan, 20, 30, 30, 40, 40, 40, 40, 40, 40, nan, nan])
    np.testing.assert_array_equal(a_day_late, [nan, nan, nan, 20, 30, 30, 40, 40, 40, 40, 40, 40, nan])


def test_a_daily_index_reaches_intraday_bars_on_the_next_day():
    stamps = [datetime(2020, 1, day, 10) + timedelta(hours=hour) for day in (6, 7) for hour in range(3)]
    prices = pl.DataFrame({"date": stamps, "close": [100.0, 101, 100, 102, 101, 100]})
    index = pl.DataFrame({"date": [date(2020, 1, 6), date(2020, 1, 7)], "vix": [20.0, 30.0]})
    np.testing.assert_array_equal(read(prices, vix=index).characteristics["vix"][:, 0], [np.nan] * 3 + [20] * 3)


def test_the_index_is_read_in_the_prices_time_zone():
    stamps = pl.Series([datetime(2020, 1, 6, hour) for hour in range(12)]).dt.replace_time_zone("UTC")
    prices = pl.DataFrame({"date": stamps, "close": 100.0 + np.arange(12) % 3})
    index = pl.DataFrame({"date": stamps, "vix": 10.0 + np.arange(12)})
    found = read(prices, vix=index, timezone="Asia/Tokyo").characteristics["vix"][:, 0]
    np.testing.assert_array_equal(found, index["vix"])


def test_dates_without_the_index_are_dropped_for_every_entry(bars, vix, quick):
    result = quick(bars, vix=vix.head(600))
    last = result.predictions.group_by("entry").agg(pl.col("date").max())["date"]
    assert set(last) == {vix["date"][599] + timedelta(7)}
    assert any("no VIX" in each for each in result.summary["cautions"])


@pytest.mark.parametrize(("every", "expected"), [("1d", 365), ("1w", 52), ("1mo", 12), ("3d", 121.8)])
def test_bars_a_year_come_from_the_dates(every, expected):
    dates = pl.date_range(date(2000, 1, 1), date(2004, 1, 1), every, eager=True)
    prices = pl.DataFrame({"date": dates, "close": 100 + np.sin(np.arange(len(dates)))})
    assert bars_a_year(outsample.read_prices(prices)) == expected


def test_bad_inputs_name_their_cause(full, bars, vix, quick):
    negative = pl.when(pl.int_range(pl.len()) == 7).then(-1e-4).otherwise("rv5")
    cases = [
        (full.with_columns(rv5=negative), {}, "row 7.*cannot be negative"),
        (full.with_columns(rv5=0.0), {}, "no value above zero"),
        (full.select("date", rv5=1e-4), {"models": "ridge"}, "constant"),
        (full, {"realised": "rv6"}, "Did you mean 'rv5'"),
        (full, {"realised": "rv5", "measure": "range"}, "Drop one"),
        (bars, {"measure": "realized"}, "--realised COLUMN"),
        (bars, {"realised_units": "percent"}, "Name it with --realised"),
        (outsample.read_prices(bars), {"realised": "rv5"}, "give the file or frame"),
        (bars.select("date", "close"), {"measure": "range"}, "no highs and lows"),
        (full.select("date", "rv5"), {}, "would be the har baseline"),
        (bars, {"vix": vix.with_columns(pl.col("date").dt.offset_by("-3000d"))}, "covers"),
        (bars, {"vix": vix.select("date", a="vix", b="vix")}, "plainly the index"),
        (bars, {"vix": vix, "inputs": "plain", "models": "ridge"}, "No entry would read"),
    ]
    for prices, options, message in cases:
        with pytest.raises(InputError, match=message):
            quick(prices, **options)


@pytest.mark.parametrize(
    ("file", "column", "first"),
    [("oxford_man_spx_2000_2019.csv", "rv5", 1.40815e-4), ("spy_realized_measures_2014_2019.csv", "RV5", 2.57076e-5)],
)
def test_published_files_are_read_as_they_are(shared, file, column, first):
    panel, found = read_market(VolatilityOptions.parse(prices=shared / "market" / file))
    assert (found, has_prices(panel)) == (column, True)
    assert panel.characteristics["realised"][0, 0] == pytest.approx(first, rel=1e-5)
