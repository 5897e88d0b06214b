"""Exports of other vendors, written from their column names with made-up values. All hold the same two bars."""

import numpy as np
import pytest

from outsample.data.prices import read_prices
from outsample.errors import InputError

EXPORTS = {
    "bloomberg": """Security,X US Equity\nStart Date,1/13/2020\nPeriod,D\n\nDates,PX_LAST,PX_OPEN,PX_VOLUME
1/14/2020,1010.5,1001,2500\n1/13/2020,1000.5,999,1500\n1/10/2020,#N/A N/A,#N/A N/A,#N/A N/A""",
    "refinitiv": """Exchange Date,Close,Net,%Chg,Open,Low,High,Volume,Turnover - USD
14-Jan-2020,"1,010.50",+10.00,+1.00%,"1,001.00",990,"1,020.00","2,500",1
13-Jan-2020,"1,000.50",-1.00,-0.10%,999.00,990,"1,020.00","1,500",1""",
    "tiingo": """date,close,high,low,open,volume,adjClose,adjHigh,adjLow,adjOpen,adjVolume,divCash,splitFactor
2020-01-13T00:00:00.000Z,2001,2040,1980,1998,1500,1000.5,1020,990,999,3000,0,1
2020-01-14T00:00:00.000Z,1010.5,1020,990,1001,2500,1010.5,1020,990,1001,2500,0,2""",
    "polygon": """v,vw,o,c,h,l,t,n\n1500,1000,999,1000.5,1020,990,1578891600000,7
2500,1005,1001,1010.5,1020,990,1578978000000,9""",
    "binance": """1578873600000,999,1020,990,1000.5,1500,1578959999999,1500000,7,700,700000,0
1578960000000000,1001,1020,990,1010.5,2500,1579046399999999,2500000,9,800,800000,0""",
    "norgate": """Date,Open,High,Low,Close,Volume,Turnover,Unadjusted Close,Dividend
20200113,999,1020,990,1000.5,1500,1,2001,0\n20200114,1001,1020,990,1010.5,2500,1,1010.5,5""",
    "sharadar": """ticker,date,open,high,low,close,volume,closeadj,closeunadj,lastupdated
X,2020-01-14,1001,1020,990,1010.5,2500,1010.5,50,2023-01-01\nX,2020-01-13,999,1020,990,1000.5,1500,1000.5,99,2023-01-01""",
    "compustat": """gvkey,iid,datadate,tic,conm,ajexdi,cshtrd,prccd,prcod,trfd
001690,01,20200113,X,X INC,2,1500,1000.5,999,1.5\n001690,01,20200114,X,X INC,1,2500,505.25,500.5,1.5""",
    "nse": """"Date ","series ","OPEN ","HIGH ","LOW ","PREV. CLOSE ","ltp ","close ","VOLUME ","VALUE "
"14-Jan-2020","EQ","1,001.00","1,020.00","990.00","1,000.50","1,011.00","1,010.50","2,500","25,26,250.00"
"13-Jan-2020","EQ","999.00","1,020.00","990.00","998.00","1,000.00","1,000.50","1,500","15,00,750.00\"""",
    "investing, german": """"Datum","Zuletzt","Eröffn.","Hoch","Tief","Vol.","+/- %"
"14.01.2020","1.010,50","1.001,00","1.020,00","990,00","2,50K","1,00%"
"13.01.2020","1.000,50","999,00","1.020,00","990,00","1,50K","-0,10%\"""",
    "stooq, bulk": """<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>
X.US,D,20200113,000000,999,1020,990,1000.5,1500,0\nX.US,D,20200114,000000,1001,1020,990,1010.5,2500,0""",
    "yfinance history": """Date,Open,High,Low,Close,Volume,Dividends,Stock Splits
2020-01-13 00:00:00+09:00,999,1020,990,1000.5,1500,0,0\n2020-01-14 00:00:00+09:00,1001,1020,990,1010.5,2500,5,2""",
    "google sheets": """Date,Open,High,Low,Close,Volume\n1/13/2020 16:00:00,999,1020,990,1000.5,1500
1/14/2020 16:00:00,1001,1020,990,1010.5,2500""",
    "quantmod": """"","X.Open","X.Close","X.Volume","X.Adjusted"\n"2020-01-13",1998,2001,1500,1000.5
"2020-01-14",1001,1010.5,2500,1010.5""",
    "alpha vantage": """date,1. open,4. close,5. volume\n43843,999,1000.5,1500\n43844,1001,1010.5,2500""",
    "metatrader 4": """2020.01.13,00:00,999,1020,990,1000.5,1500\n2020.01.14,00:00,1001,1020,990,1010.5,2500""",
}


@pytest.mark.parametrize("vendor", EXPORTS)
def test_vendors(write, vendor):
    panel = read_prices(write(EXPORTS[vendor], "X.csv"))
    assert panel.dates.astype(str).tolist() == ["2020-01-13", "2020-01-14"]
    assert re_spelled(panel.tickers) == ["X"]
    bars = np.hstack([panel.open, panel.close, panel.volume])
    np.testing.assert_allclose(bars, [[999, 1000.5, 1500], [1001, 1010.5, 2500]], rtol=1e-14)


def re_spelled(tickers):
    return [ticker.replace(".", " ").split()[0] for ticker in tickers]


def test_each_security_of_a_terminal_export_keeps_its_own_dates(write):
    text = """A US Equity,,,B LN Equity,\nDate,PX_LAST,,Date,PX_LAST
2020-01-13,10,,2020-01-14,20\n2020-01-14,11,,2020-01-15,21\n2020-01-15,12,,,\n"""
    panel = read_prices(write(text))
    assert panel.tickers == ("A US Equity", "B LN Equity")
    np.testing.assert_array_equal(panel.close, [[10, np.nan], [11, 20], [12, 21]])


def test_returns_are_not_taken_for_prices_unless_the_user_says_what_they_are(write):
    path = write("date,A,B\n" + "".join(f"2020-01-{day},{(-1) ** day * 10},-10\n" for day in range(13, 18)))
    with pytest.raises(InputError, match="does not hold prices"):
        read_prices(path)
    close = read_prices(path, columns="return_percent=*").close
    np.testing.assert_allclose(close[1] / close[0], [1.1, 0.9])


def test_a_column_of_returns_beside_prices_is_not_trusted(write):
    panel = read_prices(write("date,ticker,close,return\n2020-01-02,A,10,0.1\n2020-01-03,A,11,-0.3\n"))
    assert panel.close.ravel().tolist() == [10, 11]


def test_unnamed_columns_that_form_no_bar_need_the_users_word(write):
    path = write("2020-01-02,5.5,10.5\n2020-01-03,6.5,11.5\n")
    with pytest.raises(InputError, match="no header"):
        read_prices(path)
    assert read_prices(path, columns="close=3").close.ravel().tolist() == [10.5, 11.5]


def test_without_a_header_a_constant_volume_is_no_adjusted_close(write):
    panel = read_prices(write("".join(f"2024.01.1{n},1.09,1.1,1.08,1.09{n},100\n" for n in (5, 6, 7))))
    assert panel.close.ravel().tolist() == [1.095, 1.096, 1.097]
    assert panel.volume.ravel().tolist() == [100] * 3
