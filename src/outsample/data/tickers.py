"""Matching one source's spelling of a ticker to another's."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

_CLASS_MARKS = re.compile(r"[.\-/_\s]+")


def ticker_key(ticker: str) -> str:
    """What all spellings of a ticker share. BRK.B, brk-b and BRK B have one key; BRKB has another."""
    return _CLASS_MARKS.sub(".", unicodedata.normalize("NFKC", ticker).strip().upper()).rstrip(".")


def match_tickers(names: Iterable[str], tickers: Sequence[str]) -> NDArray[np.intp]:
    """The position in `tickers` of each name, or -1. An exact spelling wins; one that fits two tickers fits none."""
    exact = {ticker: position for position, ticker in enumerate(tickers)}
    loose: dict[str, int] = {}
    for ticker, position in exact.items():
        key = ticker_key(ticker)
        loose[key] = -1 if key in loose else position
    return np.array([exact[name] if name in exact else loose.get(ticker_key(name), -1) for name in names], np.intp)
