import pytest

from outsample.errors import InputError
from outsample.tasks.inspect import inspect

PRICES = "date,ticker,close\n2020-01-02,[red]A,10\n2020-01-03,[red]A,0\n2020-01-06,[red]A,11\n2020-01-03,\x1b[2JB,1\n"
# For each real file: its first date, a column, and that column's first value.
REAL = {
    "formats/alphavantage_daily_adjusted_GE.csv": ("1999-11-01", "close", 22.9959717965),
    "formats/fred_dot_missing_DGS10.csv": ("1962-01-02", "DGS10", 4.06),
    "formats/fred_new_DGS10.csv": ("2005-01-03", "DGS10", 4.23),
    "formats/investing_com_SP500.csv": ("2016-01-04", "close", 2012.7),
    "formats/metatrader5_EURUSD_Daily.csv": ("2024-09-18", "close", 1.11218),
    "formats/nasdaq_com_2025_SPY.csv": ("2015-07-16", "open", 211.87),
    "formats/quandl_wiki_FB.csv": ("2012-05-18", "close", 38.2318),
    "formats/quantquote_table_aapl.csv": ("1998-01-02", "low", 3.28236),
    "formats/stooq_bulk_tsla.us.txt": ("2010-06-28", "close", 17),
    "formats/stooq_polish_nvda_us_d.csv": ("2020-01-22", "high", 6.31316),
    "formats/stooq_spx_d.csv": ("2009-01-02", "volume", 2249038889),
    "formats/yahoo_2012_AAPL.csv": ("2000-02-01", "close", 24.96),
    "formats/yahoo_2020_null_rows_5PAISA.NS.csv": ("2017-11-16", "close", 231.126007),
    "formats/yfinance_multirow_SPY.csv": ("2017-01-03", "close", 194.9989471435547),
    "market/SPY_1993_2024.csv": ("1993-01-29", "close", 24.684120178222656),
    "market/SPY_1993_2026_adjusted.csv": ("1993-01-29", "close", 24.175392150878906),
    "market/oxford_man_spx_2000_2019.csv": ("2000-01-03", "close_price", 1454.24),
    "market/spy_realized_measures_2014_2019.csv": ("2014-01-02", "RV1", 2.680769980258399e-05),
    "market/vix_daily.csv": ("1990-01-02", "close", 17.24),
    "treasury/daily-treasury-rates-2026.csv": ("2026-01-02", "1.5 Month", 3.71),
    "treasury/yield-curve-rates-1990-2024.csv": ("1990-01-02", "30 Yr", 8),
    "factors/25_Portfolios_5x5.CSV": ("1926-07-31", "SMALL LoBM", 0.058248),
    "factors/F-F_Momentum_Factor.csv": ("1927-01-31", "Mom", 0.0057),
    "factors/F-F_Research_Data_5_Factors_2x3.csv": ("1963-07-31", "CMA", -0.0115),
    "factors/F-F_Research_Data_5_Factors_2x3_daily.csv": ("1963-07-01", "Mkt-RF", -0.0067),
    "factors/F-F_Research_Data_Factors.CSV": ("1926-07-31", "RF", 0.0022),
    "factors/PredictorData2024.xlsx": ("1871-01-31", "Index", 4.44),
    "factors/goyal_welch_monthly_to_2005_semicolon.csv": ("1871-01-31", "Rfree", 0.0049551245),
}


def test_it_shows_what_was_understood_each_finding_and_the_coverage(tmp_path):
    (tmp_path / "p.csv").write_text(PRICES)
    (tmp_path / "m.csv").write_text("ticker,start,end\n[red]A,2020-01-01,\nGONE,2020-01-01,\n")
    shown = repr(inspect(tmp_path / "p.csv", members=tmp_path / "m.csv"))
    for expected in ("prices of 2 assets", "close = close", "zero price (1)", "[red]A 2020-01-03", "GONE", "66.7%"):
        assert expected in shown
    assert "\x1b" not in shown


def test_yields_of_zero_and_below_are_no_bad_prices(tmp_path):
    (tmp_path / "y.csv").write_text("Date,3 Mo,10 Yr\n01/14/2020,0,-0.2\n01/13/2020,,0.1\n")
    result = inspect(tmp_path / "y.csv", export=tmp_path / "out.csv")
    assert (result.panel, result.findings) == (None, ())
    assert (tmp_path / "out.csv").read_text() == "date,3 Mo,10 Yr\n2020-01-13,,0.1\n2020-01-14,0.0,-0.2\n"
    assert "not prices" in repr(result)


def test_bad_input_leaves_an_earlier_export_alone(tmp_path):
    (tmp_path / "p.csv").write_text("date,ticker,open\n2020-01-02,A,1\n")
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(InputError, match="no close column"):
        inspect(tmp_path / "p.csv", export=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize("name", REAL)
def test_real_files_export_rightly_and_read_back_unchanged(shared, tmp_path, name):
    date, column, value = REAL[name]
    inspect(shared / name, export=tmp_path / "once.csv")
    inspect(tmp_path / "once.csv", export=tmp_path / "twice.csv")
    text = (tmp_path / "once.csv").read_text()
    first = dict(zip(*(line.split(",") for line in text.split("\n", 2)[:2]), strict=True))
    assert (first["date"], float(first[column])) == (date, value)
    assert (tmp_path / "twice.csv").read_text() == text
