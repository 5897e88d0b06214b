import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outsample.data.reading.numerals import read_numbers, unreadable


def test_spellings():
    cells = {"$1,234.50": 1234.5, "(3.2)": -3.2, "22.3K": 22300, "1.1%": 0.011, "\u22125": -5, "12-": -12}
    cells |= {"1'234.5": 1234.5, "12,34,567": 1234567, " 1e3 ": 1000, "\uff11\uff12": 12, "USD 4": 4, "1.5 Mrd.": 1.5e9}
    assert read_numbers(pl.Series(list(cells)), "point").to_list() == list(cells.values())


def test_words_for_missing_are_told_from_faults():
    text = pl.Series([".", "null", "#N/A N/A", "#DIV/0!", "--", "NaN", " ", None, "1,23", "1.2.3", "12 or so"])
    numbers = read_numbers(text, "point")
    assert numbers.count() == 0
    assert unreadable(text, numbers).to_list() == [8, 9, 10]


@pytest.mark.parametrize(("mark", "marks"), [("point", ",."), ("comma", ".,"), ("comma", "\xa0,")])
@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=20))
def test_any_number_survives_grouping(mark, marks, values):
    text = pl.Series([f"{value:,}".translate(str.maketrans(",.", marks)) for value in values])
    assert read_numbers(text, mark).to_list() == values
