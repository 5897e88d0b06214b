"""Every shape and container of the same bars gives the same panel."""

import bz2
import gzip
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from outsample.data import sources
from outsample.data.prices import read_prices
from outsample.data.reading import delimited, files, frames, grids
from outsample.errors import InputError


@pytest.fixture(scope="module")
def clean(long_bars):
    return read_prices(long_bars)


@pytest.fixture(scope="module")
def by_field(long_bars):
    """As yfinance gives several tickers."""
    frame = long_bars.to_pandas().rename(columns=str.title).pivot(index="Date", columns="Ticker")
    return frame.rename_axis(columns=["Price", "Ticker"])


def each_ticker(long_bars):
    return [(key[0], rows) for key, rows in long_bars.partition_by("ticker", as_dict=True, include_key=False).items()]


def test_packed_and_binary_files(write, tmp_path, long_bars, clean, assert_same_prices):
    text = long_bars.write_csv().encode()
    long_bars.write_parquet(tmp_path / "a [1].parquet")
    long_bars.write_ipc(tmp_path / "a.feather")
    packed = [write(gzip.compress(text), "a.csv.gz"), write(bz2.compress(text), "a.csv.bz2")]
    for path in [*packed, tmp_path / "a [1].parquet", tmp_path / "a.feather"]:
        assert_same_prices(read_prices(path), clean)


def test_a_file_for_each_ticker(write, tmp_path, long_bars, clean, assert_same_prices):
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._AA.csv", b"\0\5")
        for number, (ticker, rows) in enumerate(each_ticker(long_bars)):
            # Columns are matched by name, file by file.
            text = (rows.select(rows.columns[::-1]) if number == 1 else rows).write_csv()
            write(text.rstrip(), f"folder/table_{ticker.lower()}.csv")
            archive.writestr(f"data/{ticker}.us.txt", text)
            rows.write_parquet(write("", f"hive/ticker={ticker}/part-0.parquet"))
            fields = ",".join(rows.columns[1:])
            head = f"Price,{fields}\nTicker{f',{ticker}' * 5}\nDate,,,,,\n"
            write(head + rows.write_csv(include_header=False), f"yfinance/{ticker}.csv")
            write(rows.select("date", pl.col("close").alias(ticker)).write_csv(), f"closes/{ticker}.csv")
            for year, half in (("2019", rows[:7]), ("2020", rows[7:])):
                write(half.write_csv(), f"years/{ticker}_{year}.csv")
    write("About these files.", "folder/README.txt")
    write("", "folder/table_gone.csv")
    for source in ("folder", "folder/table*.csv", "all.zip", "hive", "years", "yfinance"):
        assert_same_prices(read_prices(tmp_path / source), clean)
    assert_same_prices(read_prices(tmp_path / "closes"), clean, ["close"])
    assert "empty_file" in [each.kind for each in read_prices(tmp_path / "folder").findings]


def test_a_fault_in_one_of_many_files_names_that_file(write, tmp_path):
    for name in "ABC":
        write(f'date,close,note\n2020-01-02,1,"two\nlines"\n2020-01-03,{"x1" if name == "C" else 1},\n', f"{name}.csv")
    with pytest.raises(InputError, match=r"C.csv, row 3: 'x1'"):
        read_prices(tmp_path)


def test_wide_files(write, tmp_path, long_bars, by_field, clean, assert_same_prices):
    for field in ("open", "high", "low", "close", "volume"):
        write(long_bars.pivot("ticker", index="date", values=field).write_csv(), f"fields/{field}.csv")
    assert_same_prices(read_prices(tmp_path / "fields"), clean)
    assert_same_prices(read_prices(tmp_path / "fields/close.csv"), clean, ["close"])
    flat = by_field.set_axis([f"{ticker}.{field}" for field, ticker in by_field.columns], axis=1)
    for frame in (by_field, by_field.swaplevel(axis=1).sort_index(axis=1), flat):
        assert_same_prices(read_prices(write(frame.to_csv())), clean)
    by_field.to_excel(tmp_path / "merged.xlsx")
    assert_same_prices(read_prices(tmp_path / "merged.xlsx"), clean)


def test_tickers_that_are_also_names_of_columns_stay_tickers(write):
    names = ["C", "DAY", "ID", "LOW", "NAV", "OPEN", "T", "TIC", "V"]
    panel = read_prices(write(f"Date,{','.join(names)}\n2020-01-02{',1.5' * 9}\n2020-01-03{',1.6' * 9}\n"))
    assert list(panel.tickers) == names
    assert read_prices(write("Unnamed: 0,date,A\n0,2020-01-02,1.5\n1,2020-01-03,1.6\n")).tickers == ("A",)
    assert read_prices(write("date,7203,6758\n20200106,7500,7400\n20200107,7600,7450\n")).tickers == ("6758", "7203")


def test_frames(long_bars, by_field, clean, assert_same_prices):
    long = long_bars.to_pandas()
    for frame in (
        long_bars.lazy(),
        long_bars.with_columns(pl.col("ticker").cast(pl.Categorical), pl.col("date").cast(pl.String)),
        long,
        long.sample(frac=1, random_state=0).convert_dtypes(),
        long.assign(date=long["date"].dt.date, ticker=long["ticker"].astype("category")),
        long.set_index(["ticker", "date"]),
        long.set_index(["date", "ticker"]).rename_axis([None, None]),
        by_field,
        by_field.reset_index(),
        by_field.swaplevel(axis=1).tz_localize("Asia/Tokyo"),
        [long_bars[:20], long[20:]],
    ):
        assert_same_prices(read_prices(frame), clean)
    for closes in (by_field["Close"].rename_axis(None), long.set_index(["date", "ticker"])["close"]):
        assert_same_prices(read_prices(closes), clean, ["close"])
    assert read_prices(by_field.loc[:, pd.IndexSlice[:, ["NA"]]]).tickers == ("NA",)


def test_a_monthly_period_is_dated_at_its_end():
    panel = read_prices(pd.Series([1.0, 1.1], pd.period_range("2020-01", periods=2, freq="M"), name="SPY"))
    assert (panel.tickers, panel.dates.astype(str).tolist()) == (("SPY",), ["2020-01-31", "2020-02-29"])


def test_a_workbook_with_a_cover_sheet_and_an_offset_table(tmp_path, long_bars, assert_same_prices):
    exact = long_bars.with_columns(pl.col("open", "high", "low", "close") / 1024).with_columns(
        pl.col(pl.Float64).round(13)
    )
    book = openpyxl.Workbook()
    book.active["A1"] = "Notes"
    for title, frame in (("Prices", exact), ("Older", exact[:3])):
        sheet = book.create_sheet(title)
        sheet["B2"] = "Daily bars"
        for row, cells in enumerate([frame.columns, *frame.rows()], 5):
            for column, cell in enumerate(cells, 3):
                sheet.cell(row, column, cell)
    book.save(tmp_path / "book.xlsx")
    assert_same_prices(read_prices(tmp_path / "book.xlsx"), read_prices(exact))
    assert read_prices(tmp_path / "book.xlsx", sheet="older").shape == (3, 1)
    book["Prices"]["H9"] = "closed"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="row 9: 'closed'"):
        read_prices(tmp_path / "book.xlsx")


@pytest.mark.parametrize("size", [97, 256])
def test_where_a_file_is_cut_into_batches_changes_nothing(
    write, monkeypatch, long_bars, clean, size, assert_same_prices
):
    monkeypatch.setattr(sources, "_FIRST_BYTES", 400)
    monkeypatch.setattr(sources, "BATCH_BYTES", size)
    monkeypatch.setattr(frames, "_BATCH_CELLS", size)
    text = long_bars.with_columns(note=pl.lit("a\nb")).write_csv(line_terminator="\r\n") + "\r\nSource: a vendor\r\n"
    assert_same_prices(read_prices(write(text)), clean)
    assert_same_prices(read_prices(long_bars), clean)
    with pytest.raises(InputError, match="row 43: '2020-01-99'"):
        read_prices(write(re.sub("2020-01-21,NA", "2020-01-99,NA", long_bars.write_csv(line_terminator="\r\n"))))


def test_other_encodings_are_named_not_guessed(write):
    text = "Datum;Eröffnung;Schluss\n13.01.2020;1,5;1,6\n"
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(InputError, match="--encoding"):
            read_prices(write(text.encode(encoding)))
        assert read_prices(write(text.encode(encoding)), encoding=encoding).open[0, 0] == 1.5
    with pytest.raises(InputError, match="no text encoding"):
        read_prices(write(text), encoding="klingon")


def test_too_many_dates_by_assets_are_refused():
    rows = 20_000
    frame = pl.DataFrame({"date": np.arange(rows).astype("datetime64[D]"), "ticker": np.arange(rows), "close": 1.0})
    with pytest.raises(InputError, match=f"20,000 dates and 20,000 tickers, past the limit of {grids.MAX_CELLS:,}"):
        read_prices(frame)


def test_files_that_unpack_too_far_are_refused(write, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_ALWAYS_UNPACKED_BYTES", 2**20)
    text = b"date,close\n" + b"2020-01-02,1\n" * 400_000
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", text)
    for path in (write(gzip.compress(text), "a.csv.gz"), tmp_path / "a.zip"):
        with pytest.raises(InputError, match="past the limit"):
            read_prices(path)


def test_an_endless_row_and_a_stray_far_cell_are_refused(write, tmp_path):
    with pytest.raises(InputError, match="row longer than"):
        read_prices(write(b"x" * (delimited.MAX_LINE_BYTES + 1)))
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD100000"] = "date", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="reaches cell XFD100000"):
        read_prices(tmp_path / "far.xlsx")


@pytest.mark.parametrize("name", ["a.zip", "a.csv.gz", "a.xlsx"])
def test_damaged_containers_are_explained(write, name):
    with pytest.raises(InputError, match="cannot be read"):
        read_prices(write(b"PK\x03\x04 not what it seems", name))


def by_ticker(long_bars):
    frame = pd.DataFrame(long_bars.to_dict(as_series=False))
    return {ticker: rows.drop(columns="ticker").set_index("date") for ticker, rows in frame.groupby("ticker")}


def test_a_dict_of_frames_is_read_by_ticker(long_bars, assert_same_prices):
    assert_same_prices(read_prices(by_ticker(long_bars)), read_prices(long_bars))


def test_a_workbook_with_a_sheet_for_each_ticker_is_read_whole(tmp_path, long_bars, assert_same_prices):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for ticker, rows in by_ticker(long_bars).items():
            rows.to_excel(book, sheet_name=ticker)
    assert_same_prices(read_prices(path), read_prices(long_bars))
    assert len(read_prices(path, sheet="NA").tickers) == 1


def test_a_clock_without_colons_is_read(write):
    panel = read_prices(write("".join(f"20240115 170{n}00;1.09;1.1;1.08;1.09{n};0\n" for n in (1, 2, 3))))
    assert str(panel.dates[1]).startswith("2024-01-15T17:02:00")


def test_dates_across_the_header_are_named_as_the_cause(write):
    with pytest.raises(InputError, match="Transpose"):
        read_prices(write("Ticker,2024-01-02,2024-01-03\nA,10,11\nB,20,21\n"))
