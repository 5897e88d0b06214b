"""How a table lays out its prices: a row for each bar, or columns for each ticker."""

import re
from dataclasses import dataclass, field

import numpy as np

from outsample.data.columns import BAR_ROLES, EVERY_COLUMN, candidates, name_key, role_of
from outsample.data.reading import crsp
from outsample.data.reading.batches import Batch
from outsample.data.reading.numerals import read_numbers
from outsample.data.reading.roles import Roles, holds_dates
from outsample.errors import InputError

_LEVELS = ("close", "adj_close", "return", "return_percent")
_ADJUSTMENTS = ("split", "dividend", "split_divisor", "adjustment_factor")
_VALUES = (*BAR_ROLES, "return", "return_percent", *_ADJUSTMENTS, "delisting_return")
_ROW_NUMBERS = re.compile(r"Unnamed: \d+|index|level_0")
"""What pandas calls a column of row numbers that was saved and read again."""
_RATES = re.compile(
    r"^\d+(\.\d+)?[ -]?(d|w|wk|m|mo|month|y|yr|year)s?$|yield|^(dgs|dtb|dfii|gs|tb|sven[a-z]+)\d|^t\d+y|"
    r"^(dff|effr|sofr|fedfunds|unrate|mkt.?rf|smb|hml|rf)$",
    re.IGNORECASE,
)


class NotPricesError(InputError):
    """The table is sound, but holds yields, returns or other measures."""


@dataclass
class Block:
    """Columns of one role beside one column of dates, each for its own ticker."""

    role: str
    date: str | None
    """None for the table's main dates."""
    columns: list[str] = field(default_factory=list)
    tickers: list[str] = field(default_factory=list)


@dataclass
class Shape:
    roles: Roles
    layout: str
    values: dict[str, str] = field(default_factory=dict)
    """In a table with a row for each bar, the column of each role."""
    blocks: list[Block] = field(default_factory=list)
    extract: crsp.Extract | None = None
    vouched: bool = False
    """Whether the columns account for splits."""
    as_traded: bool = False

    @property
    def number_columns(self) -> list[str]:
        return [*self.values.values(), *(name for block in self.blocks for name in block.columns)]

    @property
    def columns(self) -> list[str]:
        ticker = [self.roles.columns["ticker"]] if "ticker" in self.roles.columns else []
        dates = [block.date for block in self.blocks if block.date]
        flags = self.extract.columns if self.extract else []
        return list(dict.fromkeys([*self.roles.key_columns, *ticker, *dates, *self.number_columns, *flags]))

    @property
    def unused(self) -> list[str]:
        used = set(self.columns)
        header = self.roles.header
        return [name for name, written in zip(header.names, header.fields, strict=True) if written and name not in used]

    @property
    def is_mostly_measures(self) -> bool:
        """Whether a price only stands beside the real contents, as in a file of realised variances."""
        beside = (
            bool(self.values) and set(self.values) <= {"open", "close"} and not set(_LEVELS) & set(self.roles.given)
        )
        return beside and len(self.roles.numeric(self.unused)) >= 5

    def describe(self) -> dict[str, str]:
        named = {"date": " + ".join(self.roles.key_columns), "ticker": self.roles.columns.get("ticker"), **self.values}
        for role in dict.fromkeys(block.role for block in self.blocks):
            named[role] = f"{sum(len(block.columns) for block in self.blocks if block.role == role):,} column(s)"
        described = {
            "layout": self.layout,
            "columns": ", ".join(f"{role} = {name}" for role, name in named.items() if name),
        }
        if unused := self.unused:
            described["not used"] = ", ".join(unused[:12]) + (", ..." if len(unused) > 12 else "")
        return described


def find_shape(batch: Batch, roles: Roles) -> Shape:
    if not roles.find("date"):
        raise roles.missing("date")
    if batch.header.tickers:
        return _wide(roles, list(zip(batch.header.names, batch.header.fields, batch.header.tickers, strict=True)))
    if not batch.header.written and not set(_LEVELS) & set(roles.given):
        _by_position(roles)
    named_level = any(roles.find(role, surely=True) for role in _LEVELS)
    long = roles.find("ticker", surely=not named_level and len(batch.header.names) > 12) is not None
    whole_bars = all(candidates(role, batch.header.fields) for role in ("open", "high", "low"))
    numeric = [] if long or named_level else roles.numeric(roles.free())
    every = next((role for role, name in roles.given.items() if name == EVERY_COLUMN), None)
    if long or named_level or (not every and whole_bars and len(numeric) <= 12):
        return _long(roles)
    written = dict(zip(batch.header.names, batch.header.fields, strict=True))
    written = {name: "" if _ROW_NUMBERS.fullmatch(field) else field for name, field in written.items()}
    numeric = [name for name in numeric if written[name]]
    if len(numeric) == 1 and not every and role_of(numeric[0]) in _LEVELS and not numeric[0].isupper():
        return _long(roles)
    if not numeric or 2 * sum(role_of(name, surely=True) is not None for name in numeric) > len(numeric):
        raise roles.missing("close")
    joined = {name: pair for name in numeric if (pair := _field_and_ticker(name))}
    if not every and 2 * len(joined) > len(numeric) and any(role_of(field) in _LEVELS for field, _ in joined.values()):
        return _wide(roles, [(name, *pair) for name, pair in joined.items()])
    if not every and 2 * sum(bool(_RATES.search(name)) for name in numeric) > len(numeric):
        raise not_prices(batch.name, f"its columns ({', '.join(numeric[:3])}) are named like yields or returns")
    subject = batch.header.subject if len(numeric) > 1 else None
    role = every or (subject if subject and subject in _VALUES else "close")
    # A column with words where its first prices should be is still a ticker's, and is refused at that row.
    held = set(numeric)
    held |= {name for name in roles.free() if written[name] and name not in held and roles.any_numbers(name)}
    return _wide(roles, [(name, role, written[name]) for name in batch.header.names if name in held])


def not_prices(name: str, why: str) -> NotPricesError:
    return NotPricesError(
        f"{name} does not hold prices: {why}. If it has a column for each ticker, say what they hold with "
        "--columns 'close=*', 'return=*' or 'return_percent=*'."
    )


def _field_and_ticker(name: str) -> tuple[str, str] | None:
    """The parts of `SPY.Close`, `Adj Close_SPY` or `('Close', 'SPY')`."""
    name = re.sub(r"[()'\"]", "", name)
    cuts = [(name[: mark.start()], name[mark.end() :]) for mark in re.finditer(r"[._\s,:|/]+", name)]
    pairs = [pair for left, right in cuts for pair in ((left, right), (right, left)) if all(pair)]
    known = [pair for pair in pairs if role_of(pair[0], surely=True) in _VALUES]
    return max(known, key=lambda pair: len(pair[0]), default=None)


def _long(roles: Roles) -> Shape:
    extract = crsp.find_extract(roles)
    for surely in (True, False):
        for role in (*_VALUES, "unadjusted_close"):
            roles.find(role, surely=surely)
    if "adj_close" in roles.columns and "close" not in roles.columns:
        for name in roles.free():
            named = re.fullmatch(r"adj(?:usted)?(open|high|low|volume)", name_key(name))
            if named and named[1] not in roles.given:
                roles.columns.setdefault(named[1], name)
    values = {role: name for role, name in roles.columns.items() if role in _VALUES}
    if not set(_LEVELS) & set(values):
        raise roles.missing("close", ", or if it holds returns, with --columns return=NAME")
    written = dict(zip(roles.header.names, roles.header.fields, strict=True))
    for role, name in values.items():
        if role not in roles.given and written[name] and roles.header.fields.count(written[name]) > 1:
            raise InputError(
                f"{roles.name} has several columns called {written[name]!r}. Pick one by its position, as in "
                f"--columns {role}={roles.header.names.index(name) + 1}, or add a row of tickers above the header."
            )
    # Beside prices, a column of returns may be anyone's: the next period's, or in percent.
    by_return = {"return", "return_percent"} & set(values) and (
        extract or not {"close", "adj_close"} & set(values) or {"return", "return_percent"} & set(roles.given)
    )
    kept = _usable({role: written[name] for role, name in values.items()}, by_return=bool(by_return))
    adjusted = "unadjusted_close" in roles.columns and roles.columns["unadjusted_close"] != values.get("close")
    values = {role: name for role, name in values.items() if role in kept and not (adjusted and role in _ADJUSTMENTS)}
    records_splits = "split" in roles.columns and not _yahoo_actions(written[roles.columns["split"]])
    return Shape(
        roles,
        "a row for each date and ticker" if "ticker" in roles.columns else "one ticker a file, named by the file",
        values,
        extract=extract,
        vouched=adjusted or "split" in values,
        as_traded="close" in values and not adjusted and bool(extract or records_splits or "split_divisor" in values),
    )


def _yahoo_actions(split_name: str) -> bool:
    """yfinance lists dividends and splits beside prices that already include them."""
    return name_key(split_name) == "stocksplits"


def _usable(names: dict[str, str], *, by_return: bool) -> set[str]:
    """The roles worth loading, so that nothing is adjusted twice."""
    roles = set(names)
    if by_return:
        return roles - {"adj_close", "split", "dividend", "adjustment_factor"}
    roles -= {"return", "return_percent"}
    if "adj_close" in roles:
        return roles - set(_ADJUSTMENTS)
    if "adjustment_factor" in roles or _yahoo_actions(names.get("split", "")):
        roles -= {"dividend"}
    return roles - {"split"} if roles & {"split_divisor", "adjustment_factor"} else roles


def _wide(roles: Roles, columns: list[tuple[str, str, str]]) -> Shape:
    """`columns` holds each name with its field and its ticker."""
    header = roles.header
    renamed = {name_key(written): role for written, role in roles.field_roles.items()}
    found = {
        name: (renamed.get(name_key(field)) or role_of(field), field, each) for name, field, each in columns if each
    }
    fields = {role: written for role, written, _ in reversed(found.values()) if role in _VALUES}
    kept = _usable(
        {str(role): name for role, name in fields.items()}, by_return=not {"close", "adj_close"} & set(fields)
    )
    blocks: dict[tuple[str, str | None], Block] = {}
    date = None
    for name, written in zip(header.names, header.fields, strict=True):
        role, own_field, ticker = found.get(name, (None, "", ""))
        if role and role in kept and own_field == fields[role]:
            block = blocks.setdefault((role, date), Block(role, date))
            block.columns.append(name)
            block.tickers.append(ticker)
        # Terminals export each security with dates of its own.
        elif name not in roles.key_columns and holds_dates(roles.sample[name], numbers_too=role_of(written) == "date"):
            date = name
    return Shape(roles, "columns for each ticker", blocks=list(blocks.values()), vouched="split" in kept)


def _by_position(roles: Roles) -> None:
    """Without a header: a column of text is the ticker, and four columns that form bars are open, high, low, close."""
    free = [name for name in roles.free() if roles.sample[name].count()]
    numeric = roles.numeric(free)
    texts = [name for name in free if name not in numeric]
    if texts and "ticker" not in roles.given:
        roles.columns["ticker"] = texts[0]
    cells = [read_numbers(roles.sample[name], roles.likely_mark(numeric)).to_numpy() for name in numeric]
    if len(numeric) == 1:
        roles.columns["close"] = numeric[0]
        return
    for start in range(len(numeric) - 3):
        opening, high, low, close = cells[start : start + 4]
        fits = (high >= np.fmax(opening, close)) & (low <= np.fmin(opening, close)) & (high < 3 * low)
        if fits.sum() >= 0.9 * np.isfinite(close).sum() > 0:
            roles.columns.update(zip(BAR_ROLES[:4], numeric[start:], strict=False))
            for name, values in zip(numeric[start + 4 : start + 6], cells[start + 4 :], strict=False):
                roles.columns.setdefault("adj_close" if _tracks(values, close) else "volume", name)
            return
    raise InputError(
        f"{roles.name} has no header, and its columns do not form open, high, low and close. Add a header, or number "
        "them from 1, as in --columns date=1,close=2."
    )


def _tracks(values: np.ndarray, close: np.ndarray) -> bool:
    known = (values > 0) & (close > 0)
    if known.sum() < 2:
        return False
    ratio = values[known] / close[known]
    drift, own = (np.median(np.abs(np.diff(np.log(each)))) for each in (ratio, values[known]))
    # A constant volume also keeps its ratio to a quiet price, but does not move with it.
    return bool(ratio.max() < 100 and drift < 0.002 and (drift < own or (ratio == 1).all()))
