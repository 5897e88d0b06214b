"""A file as people save or type it gives the same panel as the clean one."""

import re

import polars as pl
import pytest

from outsample.data.prices import read_prices


def lines(change):
    return lambda frame: "\n".join(change(frame.write_csv().splitlines())) + "\n"


def spelled(separator, dates="%F", number="{}".format):
    def save(frame):
        rows = [[f"{date:{dates}}", ticker, *map(number, values)] for date, ticker, *values in frame.rows()]
        return pl.DataFrame(rows, frame.columns, orient="row").write_csv(separator=separator)

    return save


def european(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


FORMS = {
    "windows": lambda frame: "\ufeff" + frame.write_csv(line_terminator="\r\n"),
    "old mac": lambda frame: frame.write_csv(line_terminator="\r"),
    "tabs": spelled("\t", "%Y%m%d"),
    "bars": spelled("|", "%d-%b-%y"),
    "aligned": lambda frame: frame.write_csv().replace(",", "   "),
    "all quoted, spaced": lambda frame: frame.write_csv(quote_style="always").replace(",", ", "),
    "american": spelled(",", "%m/%d/%Y", "${:,}".format),
    "german": spelled(";", "%d.%m.%Y", european),
    "german with commas": spelled(",", "%d.%m.%y", european),
    "french": spelled(";", "%d/%m/%Y", lambda value: european(value).replace(".", "\u202f") + " €"),
    "columns reversed, shouted": lambda frame: frame.select(frame.columns[::-1]).rename(str.upper).write_csv(),
    "newest first": lambda frame: frame.reverse().write_csv(),
    "row numbers": lambda frame: frame.to_pandas().to_csv(),
    "title": lines(lambda rows: ["Prices, daily", "", *rows]),
    "padded metadata": lines(lambda rows: ["Exported,2024-01-05,,,,,", "Rows,42,,,,,", ",,,,,,", *rows]),
    "sep line": lambda frame: "sep=;\n" + frame.write_csv(separator=";"),
    "offset": lines(lambda rows: [",,", *(f",,{row}," for row in rows)]),
    "groups and units": lines(lambda rows: ["Key,,Prices,,,,Size", rows[0], ",,USD,USD,USD,USD,shares", *rows[1:]]),
    "gaps": lines(lambda rows: [rows[0], "", *rows[1:5], "  ", ",,,,,,", *rows[5:], ",,,,,,", ""]),
    "pasted together": lines(lambda rows: [*rows[:9], rows[0], *rows[9:20], "", rows[0], *rows[20:]]),
    "footer": lines(lambda rows: [*rows, "Total,,,,,,123", "", "Source: a vendor, 2020"]),
    "code fence": lines(lambda rows: ["```csv", *rows, "```"]),
    "no header": lines(lambda rows: rows[1:]),
    "date in parts": lambda frame: re.sub(r"(\d+)-(\d+)-", r"\1,\2,", frame.write_csv()).replace(
        "date", "Year,Month,Day"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_saved_form_reads_like_the_clean_one(write, long_bars, assert_same_prices, form):
    assert_same_prices(read_prices(write(FORMS[form](long_bars))), read_prices(long_bars))
