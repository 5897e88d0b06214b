import numpy as np
import polars as pl
import pytest

import outsample
from outsample.errors import InputError

OLD, NEW = "factors/goyal_welch_monthly_to_2005_semicolon.csv", "factors/PredictorData2024.xlsx"


@pytest.fixture
def sheet():
    """Simulated, in the layout of the monthly sheet."""
    rng, months = np.random.default_rng(0), 360
    index = 10 * np.exp(np.cumsum(rng.normal(0.005, 0.04, months)))
    return pl.DataFrame(
        {
            "yyyymm": [100 * (1950 + at // 12) + at % 12 + 1 for at in range(months)],
            "Index": index,
            "D12": 0.4 * np.exp(np.cumsum(rng.normal(0.004, 0.01, months))),
            "E12": np.exp(np.cumsum(rng.normal(0.004, 0.02, months))),
            "Rfree": rng.uniform(0, 0.005, months),
            "CRSP_SPvw": np.r_[np.nan, index[1:] / index[:-1] - 0.997],
        }
    )


def test_the_dividend_price_result_is_near_the_published_one(shared):
    result = outsample.timing(shared / OLD, preset="welch_goyal", progress=False)
    dp = result.summary["predictor_table"]["dp"]
    assert (dp["first_year"], dp["forecasts"]) == (1892, 114)
    assert dp["r2_oos_adjusted"] == pytest.approx(-0.0206, abs=0.006)
    assert dp["r2_oos_adjusted_from_1965"] == pytest.approx(-0.0369, abs=0.006)
    assert result.summary["entries"]["dp"]["metrics"]["r2_oos"] == pytest.approx(dp["r2_oos"], abs=1e-6)
    assert "beats" not in result.verdicts.values()


def test_the_workbook_runs_as_it_is_and_leaves_out_the_averaged_prices(shared, time_it):
    summary = time_it(shared / NEW).summary
    assert summary["data"]["first_date"] == "1925-12-31"
    assert {"dp", "ep", "tms", "infl", "return_12"} <= set(summary["features"])


def test_the_table_against_a_plain_loop(sheet, forecasts):
    result = outsample.timing(sheet, preset="welch_goyal", progress=False)
    premium = np.log((1 + sheet["CRSP_SPvw"]) / (1 + sheet["Rfree"])).to_numpy().reshape(-1, 12).sum(axis=1)[1:]
    dp = np.log(sheet["D12"] / sheet["Index"]).to_numpy()[11::12]
    model = np.array([np.polyval(np.polyfit(dp[:at], premium[:at], 1), dp[at]) for at in range(20, 29)])
    mean = np.array([premium[:at].mean() for at in range(20, 29)])
    r2 = 1 - np.sum((premium[20:] - model) ** 2) / np.sum((premium[20:] - mean) ** 2)
    assert forecasts(result, "dp")["prediction"].to_numpy()[:-1] == pytest.approx(model, abs=1e-6)
    row = result.summary["predictor_table"]["dp"]
    assert (row["r2_oos"], row["r2_oos_adjusted"]) == pytest.approx((r2, 1 - (1 - r2) * 8 / 7), abs=1e-5)


def test_earnings_are_used_only_once_reported(sheet, time_it, forecasts):
    changed = sheet.with_columns(E12=pl.col("E12") * (1 + (pl.col("yyyymm") >= 197001)))
    for options, first in [({}, "1970-06-30"), ({"publication_lag_days": 0}, "1970-01-31")]:
        before, after = (forecasts(time_it(each, features="ep", **options)) for each in (sheet, changed))
        assert str(before.filter(before["prediction"] != after["prediction"])["date"][0]) == first


def test_a_missing_month_is_refused(sheet, time_it):
    with pytest.raises(InputError, match="period before 1960-07-31 is missing"):
        time_it(sheet.filter(pl.col("yyyymm") != 196006))


def test_a_late_predictor_forecasts_after_a_split_too(sheet):
    late = sheet.with_columns(E12=pl.when(pl.col("yyyymm") > 195300).then("E12"))
    table = outsample.timing(late, preset="welch_goyal", split="1975-06-30", progress=False).summary["predictor_table"]
    assert table["ep"]["forecasts"] == table["dp"]["forecasts"] == 4
