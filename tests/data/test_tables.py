from datetime import date

import polars as pl
import pytest

from outsample.data.settings import TableOptions
from outsample.data.tables import read_series, read_table
from outsample.errors import InputError

STACKED = """This file was created using the 202401 CRSP database.
Missing data are indicated by -99.99 or -999.

  Average Value Weighted Returns -- Monthly
,Lo,Hi
202001,   1.10, -99.99
202002,  -2.00,   0.00


  Average Value Weighted Returns -- Annual
,Lo,Hi
  2020,  12.00,   -999

  Number of Firms in Portfolios
,Lo,Hi
202001,     40,     50

Copyright 2024 the publisher
"""


def test_columns_are_typed_and_roles_renamed(write):
    path = write("Scores\n\nAs Of,Symbol,My score,Grade\n13/01/2020,NA,5%,3+\n\n14/01/2020,007,n/a,A\n")
    table = read_table(path, need=("date", "ticker"))
    assert table.frame.rows() == [(date(2020, 1, 13), "NA", 0.05, "3+"), (date(2020, 1, 14), "007", None, "A")]
    assert table.place(1).endswith("prices.csv, row 6")
    assert (table.numeric, table.column("my_score"), table.titles["ticker"]) == (["My score"], "My score", "Symbol")
    with pytest.raises(InputError, match="no sector column"):
        read_table(path, need=("sector",))


def test_first_and_last_rows_with_gaps_are_kept(write):
    table = read_table(write("id,kind,size\nv1,a,\nv2,b,2.5\nv3,c,3.5\nv4,d,4.5\nv5,,\n"))
    assert table.frame["id"].to_list() == ["v1", "v2", "v3", "v4", "v5"]


def test_a_stray_word_does_not_turn_a_measurement_into_text(write):
    path = write("name,size\na,1.5\nb,2.5\nc,big\nd,3.5\n")
    with pytest.raises(InputError, match="row 4: 'big'"):
        read_table(path)
    assert read_table(path, TableOptions(columns="text=size")).frame["size"][2] == "big"


@pytest.mark.parametrize("text", ['name,size\na,"1,234"\nb,987\n', "name;size\na;1.234\nb;987\n"])
def test_a_mark_that_could_be_either_is_refused_until_named(write, text):
    with pytest.raises(InputError, match=r"row 2: '1.234'.*--decimal"):
        read_table(write(text))
    sizes = {read_table(write(text), TableOptions(decimal=mark)).frame["size"][0] for mark in ("point", "comma")}
    assert sizes == {1234, 1.234}


def test_other_columns_settle_a_doubtful_mark(write):
    assert read_table(write('a,b\n"1,234",0.5\n')).frame.row(0) == (1234, 0.5)
    assert read_table(write("a;b\n1.234;0,5\n")).frame.row(0) == (1234, 0.5)


def test_stacked_tables(write):
    def rows(sheet):
        return read_series(write(STACKED), TableOptions(sheet=sheet)).frame.rows()

    assert rows(None) == [(date(2020, 1, 31), 0.011, None), (date(2020, 2, 29), -0.02, 0)]
    assert rows("annual") == rows(2) == [(date(2020, 12, 31), 0.12, None)]
    assert rows(3) == [(date(2020, 1, 31), 40, 50)]
    with pytest.raises(InputError, match="3 Number of Firms"):
        rows("weighted")


def test_series_are_sorted_and_files_complete_one_another(write):
    paths = [
        write("Date,1 Mo\n2020-01-03,0\n2020-01-02,-0.1\n", "a_2020.csv"),
        write("Date,2 Mo\n2020-01-03,1\n", "a_2021.csv"),
    ]
    assert read_series(paths).frame.rows() == [(date(2020, 1, 2), -0.1, None), (date(2020, 1, 3), 0, 1)]
    with pytest.raises(InputError, match=r"row 2 and .*row 4 give different values for 2020-01-02"):
        read_series(write("date,x\n2020-01-02,1\n2020-01-03,1\n2020-01-02,2\n"))


def test_series_in_files_named_after_them_join_by_date(write):
    paths = [write(f"DATE,{name}\n2020-01-02,{value}\n", f"{name}.csv") for name, value in (("DGS2", 1), ("DGS10", 2))]
    assert read_series(paths).frame.rows() == [(date(2020, 1, 2), 1, 2)]


def test_a_frames_own_types_are_kept_and_nan_is_missing():
    frame = pl.DataFrame(
        {"count": [1, 2], "flag": [True, False], "size": [0.5, float("nan")], "when": ["20200113", None]}
    )
    table = read_table(frame)
    assert table.frame.select("count", "flag", "size").rows() == [(1, True, 0.5), (2, False, None)]
    assert table.dates("when").to_list() == [date(2020, 1, 13), None]


BODY = "".join(f"L{n},{n}000,{n}.5,{'car' if n % 2 else 'high'}\n" for n in range(1, 7))


@pytest.mark.parametrize("first", ["L0,unknown,unknown,high", "L0,,,boat", ",,,boat", "L0,?,NA,"])
@pytest.mark.parametrize("header", ["loan,amount,rate,use", ",amount,rate,use"])
def test_a_first_row_with_no_number_is_data(write, header, first):
    frame = read_table(write(f"{header}\n{first}\n{BODY}")).frame
    assert frame["amount"].to_list() == [None, 1000, 2000, 3000, 4000, 5000, 6000]


def test_a_first_row_of_words_is_kept_refused_or_named(write):
    table = read_table(write("Ticker;Broker Symbol\nBOTH;both@nasdaq\n10107;EEE\n"), need=("ticker",))
    assert table.frame["ticker"].to_list() == ["BOTH", "10107"]
    with pytest.raises(InputError, match="row 2: 'tbc'"):
        read_table(write(f"loan,amount,rate,use\nL0,tbc,tbc,high\n{BODY}"))
    table = read_table(write(f"loan,amount,rate,use\n,USD,percent,\n{BODY}"))
    assert len(table.frame) == 6
    assert table.findings[0].places[0].endswith(": ,USD,percent,")


def test_a_name_like_a_pattern_is_a_name(write):
    for source in (write("^x$,*,x\n1,a,3\n4,b,6\n"), pl.DataFrame({"^x$": [1, 4], "*": ["a", "b"], "x": [3, 6]})):
        table = read_table(source)
        assert [table.frame[table.column(name)].to_list() for name in ("^x$", "*", "x")] == [[1, 4], ["a", "b"], [3, 6]]
