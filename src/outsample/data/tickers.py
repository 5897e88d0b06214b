"""Matching one source's spelling of a ticker to another's."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

_CLASS_MARKS = re.compile(r"[.\-/_\s]+")
_PREFERRED = re.compile(r"(?<=^[A-Z]{3})p(?=[A-Z]?$)|(?<=^[A-Z]{2})p(?=[A-Z]$)|(?<=^[A-Z])p(?=[A-Z]$)")
_HOME_MARKET = re.compile(r"(?<=.)\.US(\.EQUITY)?$")
FORMULA = r"'*[=+\-@\t\r]"
"""The start of text that a spreadsheet would run. An export adds an apostrophe, and reading takes it off."""


def ticker_key(ticker: str) -> str:
    """What all spellings of a ticker share. BRK.B, brk-b and BRK B have one key; BRKB has another."""
    # A small p marks a preferred share: BCpC is not BCPC.
    plain = _PREFERRED.sub(".P", unicodedata.normalize("NFKC", ticker).strip()).upper()
    return _HOME_MARKET.sub("", _CLASS_MARKS.sub(".", plain).rstrip("."))


def clean_tickers(column: pl.Series) -> pl.Series:
    """Tickers as trimmed text, null where empty. `NA` is a ticker, and 10001.0 is the number 10001."""
    text = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
    text = text.str.normalize("NFKC").str.strip_chars().str.strip_chars("\0")
    text = text.str.replace(r"^(\d+)\.0$", "$1").str.replace(rf"^'({FORMULA})", "$1")
    return without_grouping(text).replace("", None)


def without_grouping(text: pl.Series) -> pl.Series:
    """A spreadsheet may have put thousands marks into a number that is a name, such as a PERMNO or 20240131."""
    return text.str.replace(r"^(\d{1,3})[,. ](\d{3})(?:[,. ](\d{3}))?$", "$1$2$3")


def match_tickers(names: Iterable[str], tickers: Sequence[str]) -> NDArray[np.intp]:
    """The position in `tickers` of each name, or -1. An exact spelling wins; one that fits two tickers fits none."""
    exact = {ticker: position for position, ticker in enumerate(tickers)}
    loose: dict[str, int] = {}
    for ticker, position in exact.items():
        key = ticker_key(ticker)
        loose[key] = -1 if key in loose else position
    return np.array([exact[name] if name in exact else loose.get(ticker_key(name), -1) for name in names], np.intp)
