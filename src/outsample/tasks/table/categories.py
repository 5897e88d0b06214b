"""Cells read as categories, the same however they were typed."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.data.dates import factorise

_NO_VALUE = ["", "?", "na", "n/a", "nan", "null", "<na>", "#n/a", "\\n"]


def as_text(column: pl.Series) -> pl.Series:
    """Trimmed, null where empty, and with 2.0 as 2."""
    cells = pl.first()
    if column.dtype.is_float():
        return column.to_frame().select(cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")).to_series()
    text = cells.cast(pl.String).str.normalize("NFKC").str.replace_all("\N{MINUS SIGN}", "-", literal=True)
    text = text.str.strip_chars().str.replace(r"^(-?[0-9]+)\.0+$", "$1")
    return column.to_frame().select(pl.when(~text.str.to_lowercase().is_in(_NO_VALUE)).then(text)).to_series()


def key_of(word: str) -> str:
    """What all spellings of one category share."""
    return (as_text(pl.Series([word])).str.to_lowercase()[0]) or ""


def categorise(column: pl.Series) -> tuple[pl.Series, NDArray[np.intp]]:
    """The categories in alphabetical order, whatever their case, and each row's; -1 where it has none."""
    cells, place = factorise(column)
    text = as_text(cells)
    code = (text.str.to_lowercase().rank("dense").cast(pl.Int64).fill_null(0) - 1).to_numpy()
    present, first = np.unique(code, return_index=True)
    return text.gather(first[present >= 0]), code[place]


def codes_among(column: pl.Series, levels: tuple[str, ...]) -> NDArray[np.float32]:
    """Each row's position in `levels`: their number if it is none of them, and NaN where it has no value."""
    found, place = categorise(column)
    known = {key: position for position, key in enumerate(pl.Series(levels, dtype=pl.String).str.to_lowercase())}
    return np.array([*(known.get(key, len(levels)) for key in found.str.to_lowercase()), np.nan], np.float32)[place]
