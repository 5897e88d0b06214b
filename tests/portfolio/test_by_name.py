import numpy as np
import pytest

from outsample.errors import InputError
from outsample.portfolio.backtest import backtest
from outsample.portfolio.by_name import read_rates, read_sectors
from outsample.portfolio.market import Market
from outsample.portfolio.options import BookOptions


@pytest.fixture
def panel(make_panel):
    """January 1, 3, 5 and 7 of 2020."""
    return make_panel(np.ones((4, 3)), step_days=2)


@pytest.fixture
def file(tmp_path):
    def write(*lines):
        path = tmp_path / f"names{len(list(tmp_path.iterdir()))}.csv"
        path.write_text("\n".join(lines))
        return path

    return write


@pytest.mark.parametrize("header", ["date,ticker,sector", "As of,Symbol,Sector"])
def test_a_label_counts_from_its_date_on(panel, file, header):
    source = file(header, "2020-01-04,T0,energy", "2019-06-01,t0,Banks", "2018-01-01,T0,Energy", "2020-01-03,T1,Energy")
    sectors = read_sectors(source, panel, for_book=True)
    assert sectors.names == ("Banks", "energy")
    assert sectors.codes.T.tolist() == [[0, 0, 1, 1], [-1, 1, 1, 1], [-1] * 4]
    assert sectors.findings[-1].places == ("T1", "T2")


def test_undated_sectors_describe_but_never_shape_a_book(panel, file):
    source = file("ticker,sector", "T0,10", "T2,45")
    sectors = read_sectors(source, panel, for_book=False)
    assert (sectors.names, sectors.codes.tolist()) == (("10", "45"), [[0, -1, 1]])
    with pytest.raises(InputError, match="known only for the names that survived"):
        Market.of(panel, BookOptions(neutral=("sector",), sectors=source))


@pytest.mark.parametrize("column", ["last_seen", "Date added"])
def test_other_dates_do_not_date_a_label(panel, file, column):
    with pytest.raises(InputError, match="has no dates"):
        read_sectors(file(f"ticker,sector,{column}", "T0,Banks,2020-01-03"), panel, for_book=True)


def test_costs_by_name_are_charged(panel, file):
    options = BookOptions(
        entry="same_close",
        spread_bps=10,
        spreads=file("ticker,Spread (bps)", "T0,40"),
        borrow_bps=0,
        borrow_fees=file("date,ticker,borrow_bps", "2020-01-03,T2,365", "2020-01-04,T2,730"),
    )
    market = Market.of(panel, options)
    result = backtest(market, np.tile([3.0, 2, 1], (4, 1)), options)
    assert result.spread == pytest.approx([(20 + 5) / 1e4, 0, 0])
    assert result.borrow == pytest.approx([0, 2e-4, 4e-4])
    assert {finding.kind for finding in market.findings} == {"names_without_spread_bps", "names_without_borrow_bps"}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["ticker,borrow_bps", "T0,5", "T1,-5"], "row 3: borrow_bps is -5"),
        (["ticker,borrow_bps", "T0,5", "t0,6"], "row 2 and .* row 3 give T0 two values of borrow_bps: 5"),
        (["ticker,borrow_bps", "T0,high"], "holds text"),
        (["ticker,fee", "T0,5"], "borrow_bps"),
        (["ticker,borrow_bps", "X,5"], "matches no ticker"),
        (["date,ticker,borrow_bps", "2021-01-01,T0,5"], "matches no date"),
    ],
)
def test_bad_cost_files_are_refused(panel, file, lines, message):
    with pytest.raises(InputError, match=message):
        read_rates(file(*lines), "borrow_bps", 25, panel)
