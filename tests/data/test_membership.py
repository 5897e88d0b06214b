import numpy as np
import pandas as pd
import polars as pl
import pytest

from outsample.data.prices import read_prices
from outsample.errors import InputError

SPELLS = "ticker,start_date,end_date\nA,,2020-01-14\nA,2020-01-16,\nBRK-B,2020-01-14,\nGONE,2020-01-13,2020-01-15\n"
MEMBER = [[1, 0], [0, 1], [0, 1], [1, 1]]
LISTS = {"13": ["A", "GONE"], "14": ["BRK B", "GONE"], "15": ["BRK B"], "16": ["A", "BRK B"]}


@pytest.fixture(scope="module")
def panel():
    days = np.arange("2020-01-13", "2020-01-17", dtype="datetime64[D]")
    return read_prices(pl.DataFrame({"date": days, "A": 1.0, "BRK.B": 2.0}))


@pytest.mark.parametrize(
    "text",
    [
        SPELLS,
        "Symbol;From;To\na;01.01.2019;14.01.2020\na;16.01.2020;present\nbrk.b;14.01.2020;31.12.9999\nGONE;13.01.2020;15.01.2020",
        "tic,from,thru\nA,20190101,20200113\nA,20200116,\nBRK.B,20200114,\nGONE,20200113,20200114\n",
        "date,tickers\n" + "".join(f'2020-01-{day},"{",".join(names)}"\n' for day, names in LISTS.items()),
        "date,ticker\n" + "".join(f"2020-01-{day},{name}\n" for day, names in LISTS.items() for name in names),
        "date,A,BRK.B,GONE\n2020-01-13,1,0,1\n2020-01-14,0,1,1\n2020-01-15,0,1,\n2020-01-16,1,1,0\n",
    ],
    ids=["spells", "typed", "last day included", "lists", "long lists", "matrix"],
)
def test_each_form_gives_the_same_members(write, panel, text):
    listed = read_prices(panel, write(text))
    assert listed.member.tolist() == MEMBER
    assert listed.index_size.tolist() == [2, 2, 1, 2]
    findings = {each.kind: each for each in listed.findings}
    assert findings["unmatched_member"].places == ("GONE",)
    assert "no_membership" not in findings


def test_a_frame_of_spells(write, panel):
    frame = pd.read_csv(write(SPELLS), parse_dates=["start_date", "end_date"])
    assert read_prices(panel, frame).member.tolist() == MEMBER
    assert read_prices(panel) is panel


def test_a_list_stands_from_its_date_and_never_reaches_back(write, panel):
    listed = read_prices(panel, write('date,tickers\n2020-01-14,"A,BRK.B"\n2020-01-16,BRK.B\n'))
    assert listed.member.tolist() == [[0, 0], [1, 1], [1, 1], [0, 1]]


def test_the_index_list_counts_and_does_not_select(write, panel):
    members, full = write("ticker,start,end\nA,2020-01-01,\n", "a.csv"), write(SPELLS)
    listed = read_prices(panel, members, index_list=full)
    assert (listed.member.sum(axis=0).tolist(), listed.index_size.tolist()) == ([4, 0], [2, 2, 1, 2])
    with pytest.raises(InputError, match="--members"):
        read_prices(panel, index_list=full)


def test_todays_list_selects_but_leaves_survivorship_unchecked(write, panel):
    listed = read_prices(panel, write("Symbol,Security,Date added\nA,A Inc.,2020-01-15\n"))
    assert listed.member[:, 0].tolist() == [0, 0, 1, 1]
    assert not listed.membership_known
    assert "undated_members" in [each.kind for each in listed.findings]


def test_unusual_names_of_dates_are_refused_until_named(write, panel):
    path = write(SPELLS.replace("start_date,end_date", "in,out"))
    with pytest.raises(InputError, match="--columns start=NAME,end=NAME"):
        read_prices(panel, path)
    assert read_prices(panel, path, columns="start=in,end=out").member.tolist() == MEMBER


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ticker,start,end\nA,2020-01-15,2020-01-14\n", "row 2: the spell ends on 2020-01-14, before"),
        ("ticker,start,end\n10001,2020-01-01,\n", "none of its tickers"),
        ("ticker,start,end\nA,2021-01-01,\n", "no ticker with prices is a member"),
        ("date,ticker,action\n2020-01-13,A,add\n2020-01-14,A,remove\n", "log of changes"),
        ("ticker,date\nA,2020-01-13\nB,2020-01-14\nC,2020-01-15\n", "one date only"),
    ],
)
def test_lists_that_cannot_be_right_are_refused(write, panel, text, message):
    with pytest.raises(InputError, match=message):
        read_prices(panel, write(text))
