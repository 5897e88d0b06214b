"""Extracts written from CRSP's documented conventions, with made-up values."""

import numpy as np
import pytest

from outsample.data.prices import read_prices
from outsample.errors import InputError

NAN = np.nan
LEGACY = """PERMNO,date,SHRCD,EXCHCD,TICKER,DLSTCD,DLRET,PRC,VOL,RET
10001,20200102,11,1,AA,,,100,5,C
10001,20200103,11,1,AA,,,-55,5,0.1
10001,20200106,11,1,AB,,,0,,-99
10001,20200107,11,4,AB,,,66,5,0.2
10002,20200102,10,3,BB,,,10,5,0.5
10002,20200103,10,3,BB,233,0.25,9,5,-0.1
10003,20200102,10,3,CC,,,4,5,B
10003,20200103,10,3,CC,574,S,,,
10004,20200102,10,3,DD,,,4,5,0
10004,20200103,10,3,DD,,,,,-1
10005,20200102,73,1,ETF,,,4,5,0
"""


def test_legacy(write):
    panel = read_prices(write(LEGACY))
    assert panel.tickers == ("10001", "10002", "10003", "10004")
    expected = [[100, 10, 4, 4], [110, 9, NAN, NAN], [132, NAN, NAN, NAN]]
    np.testing.assert_allclose(panel.close, expected)
    np.testing.assert_array_equal(panel.quoted_close[:, 0], [100, 55, 66])
    np.testing.assert_array_equal(panel.delisting_return, [[NAN] * 4, [NAN, NAN, -0.3, -1], [NAN, 0.25, NAN, NAN]])
    assert panel.member[:, 0].tolist() == [True, True, False]
    assert panel.as_traded
    assert read_prices(write(LEGACY), securities="all").tickers[-1] == "10005"


@pytest.mark.parametrize("returns", [[5.2, -3.1, -7.5], [1.01] * 10], ids=["percent", "gross"])
def test_returns_in_other_units_are_refused(write, returns):
    rows = "".join(f"1,{2000 + year}1231,{each}\n" for year, each in enumerate(returns))
    with pytest.raises(InputError, match="return_percent"):
        read_prices(write("permno,date,ret\n" + rows))


def test_ciz_delisting_returns_are_counted_once(write):
    text = """permno,dlycaldt,dlyret,dlyprc,dlydelflg,sharetype,primaryexch
1,2020-01-02,0.01,10,N,NS,N\n1,2020-01-03,0.1,11,N,NS,N\n1,2020-01-06,-0.4,6.6,Y,,\n"""
    panel = read_prices(write(text))
    np.testing.assert_allclose(panel.close.ravel(), [10, 11, NAN])
    np.testing.assert_array_equal(panel.delisting_return.ravel(), [NAN, NAN, -0.4])


def test_monthly_returns_alone_become_an_index_with_nothing_left_to_assume(write):
    text = "permno,mthcaldt,mthret\n1,2020-01-31,0\n1,2020-02-28,-0.5\n"
    text += "2,2020-01-31,0\n2,2020-02-28,0.1\n2,2020-03-31,0.1\n"
    panel = read_prices(write(text))
    np.testing.assert_allclose(panel.close, [[1, 1], [0.5, 1.1], [NAN, 1.21]])
    np.testing.assert_array_equal(panel.delisting_return[2], [0, NAN])
    assert panel.frequency == "monthly"
