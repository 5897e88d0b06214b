"""One underlying's option quotes at one moment."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from outsample.data.chains.clock import CLOSE, DAYS_PER_YEAR, OPEN, UNDATED, last_open_moment, years_between
from outsample.data.chains.layouts import ROLES, Columns, contracts
from outsample.data.chains.options import ChainOptions
from outsample.data.columns import named_roles
from outsample.data.dates import read_stamps
from outsample.data.tables import Table, read_table
from outsample.errors import InputError

MOST_CONTRACTS, MOST_EXPIRIES, MOST_YEARS = 1_000_000, 400, 100
_MORNING_ROOTS = ("SPX", "NDX", "RUT", "DJX", "VIX", "VIXW")
"""These settle at the opening prices of their last day."""
_INDEX_OF = {"SPXW": "SPX", "SPXQ": "SPX", "SPXPM": "SPX", "NDXP": "NDX", "RUTW": "RUT", "VIXW": "VIX"}
_EUROPEAN = ("SPX", "NDX", "RUT", "DJX", "VIX", "XSP", "XND", "XEO", "MRUT")
_CAPTION_DAY = re.compile(r"([A-Za-z]{3,9})\.? (\d{1,2}),? (\d{4})|\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}")
_CAPTION_CLOCK = re.compile(r"(?i)(\d{1,2}:\d\d)(?::\d\d)? ?(?:([ap])\.?m\.?)? ?(?:(?:gmt|utc)([+-])(\d\d?)(:\d\d)?)?")


@dataclass(frozen=True, eq=False)
class Chain:
    """Every contract of the file, usable or not."""

    contracts: pl.DataFrame
    """`expires`, `years`, `strike`, `sign` (1 a call, -1 a put), `bid`, `ask`, `forward` if the file gives one, and
    `fault`, the reason for which a quote cannot be used, in that order of sorting."""
    quoted: np.datetime64
    """On the exchange's clock."""
    underlying: str
    exercise: str | None
    spot: float | None
    table: Table
    options: ChainOptions


def read_chain(source: Any, options: ChainOptions | None = None) -> Chain:
    """Read a Cboe download, yfinance's calls and puts, or any table with expiry, strike, type, bid and ask."""
    options = options or ChainOptions()
    local = options.model_copy(update={"timezone": options.timezone or "America/New_York"})
    named = [role for role, _ in named_roles(options.columns, ROLES) if role in (*ROLES, "date")]
    table = read_table(source, local, want=named, keep_clock=True)
    if len(table.frame) > MOST_CONTRACTS:
        raise InputError(f"{table.name} has over {MOST_CONTRACTS:,} rows, which is the limit. Keep one day's quotes.")
    local = _with_date_order(Columns(table), local)
    columns, moment = _one_day(Columns(table), local)
    listed = contracts(columns)
    quoted, expires = _expiries(columns, listed, moment, local)
    underlying, family = _underlying(listed["root"], table.name)
    forward, spot = columns.name("forward"), columns.name("underlying_price")
    listed = listed.with_columns(
        expires=expires,
        years=years_between(quoted, expires),
        forward=columns.numbers(forward).gather(listed["row"]) if forward else pl.lit(None, pl.Float64),
        standard=family == underlying,
    ).sort("expires", "strike", "sign", "bid", "ask", "root")
    _check_size(listed, columns.table)
    style = ("european" if underlying in _EUROPEAN else "american") if underlying else None
    price: Any = columns.table.frame[spot].median() if spot in table.numeric else None
    return Chain(
        _with_faults(listed, columns.table).select(
            "expires", "years", "strike", "sign", "bid", "ask", "forward", "fault"
        ),
        quoted,
        underlying,
        options.exercise or style,
        options.spot or price,
        table,
        options,
    )


def _times(columns: Columns, role: str, options: ChainOptions) -> np.ndarray:
    try:
        stamps = columns.table.dates(str(columns.name(role)), options, keep_clock=True)
    except InputError as error:
        raise InputError(str(error).replace("date=NAME", f"{role}=NAME")) from None
    return stamps.cast(pl.Datetime("us")).to_numpy()


def _with_date_order(columns: Columns, options: ChainOptions) -> ChainOptions:
    """One date such as 07/08/2022 cannot show which part is the month, but the expiries beside it can."""
    if options.date_order or not (columns.name("quoted") and columns.name("expiry")):
        return options
    possible = []
    for order in ("dmy", "mdy"):
        with suppress(InputError):
            _times(columns, "expiry", tried := options.model_copy(update={"date_order": order}))
            possible.append(tried)
    return possible[0] if len(possible) == 1 else options


def _one_day(columns: Columns, options: ChainOptions) -> tuple[Columns, np.datetime64 | None]:
    """The rows of one day, and the moment of their quotes if anything tells it."""
    table, asked = columns.table, np.datetime64(options.as_of) if options.as_of else None
    if columns.name("quoted"):
        times = _times(columns, "quoted", options)
        days = times.astype("datetime64[D]")
        distinct = np.unique(days[~np.isnat(days)])
        if len(distinct) > 1:
            if asked is None or asked not in distinct:
                raise InputError(
                    f"{table.name} has quotes of {len(distinct):,} days, from {distinct[0]} to {distinct[-1]}, and a "
                    f"surface is of one. Choose one of them, as with --as-of {distinct[-1]}."
                )
            return Columns(table.take(np.flatnonzero(days == asked))), np.nanmax(times[days == asked])
        if len(distinct) and asked is None:
            return columns, np.nanmax(times)
    if asked is not None:
        return columns, asked
    if (stated := _caption_moment(table, options)) is not None:
        return columns, stated
    # Some contract of a chain trades in every minute or so, so the latest trade dates the quotes.
    traded = _times(columns, "traded", options) if columns.name("traded") else np.array([], "datetime64[us]")
    return columns, None if np.isnat(traded).all() else np.nanmax(traded)


def _caption_moment(table: Table, options: ChainOptions) -> np.datetime64 | None:
    """Cboe writes `Date: July 9, 2022 at 5:28 p.m. EDT` above the header."""
    text = re.split(r"(?i)\bdate:|\bas of:?", table.caption)[1:]
    day = _CAPTION_DAY.search(text[0][:30]) if text else None
    if day is None:
        return None
    spelled = f"{day[1]} {day[2]}, {day[3]}" if day[1] else day[0]
    if clock := _CAPTION_CLOCK.search(text[0][day.end() : day.end() + 30]):
        spelled += f" {clock[1]}{f' {clock[2]}m' if clock[2] else ''}"
        spelled += f" {clock[3]}{clock[4]:0>2}{clock[5] or ':00'}" if clock[3] else ""
    return read_stamps(pl.Series([spelled]), options, lambda _: f"{table.name}, above the header").times[0]


def _expiries(
    columns: Columns, listed: pl.DataFrame, moment: np.datetime64 | None, options: ChainOptions
) -> tuple[np.datetime64, np.ndarray]:
    table, rows = columns.table, listed["row"].to_numpy()
    name = columns.name("expiry")
    largest: Any = table.frame[name].max() if name in table.numeric else None
    # Too small for a spreadsheet's day number: a length of time, in no stated unit.
    lengths = name is not None and largest is not None and largest < 20_000
    if name and not lengths:
        days = _times(columns, "expiry", options.model_copy(update={"timezone": None})).astype("datetime64[D]")[rows]
    elif listed["day"].count():
        days = listed["day"].to_numpy()
    else:
        return _from_lengths(columns, rows, moment, name)
    if moment is None:
        raise InputError(f"{table.name} does not say when its quotes were taken. Give the day: --as-of YYYY-MM-DD.")
    for row in rows[np.isnat(days)][:1]:
        raise InputError(f"{table.place(row)} has no expiry. Fill it in or delete the row.")
    mornings = listed["root"].is_in(_MORNING_ROOTS).to_numpy()
    if not listed["day"].count() and listed["root"].n_unique() == 1:
        # A ticker column says SPX for the weeklies too, and only third Fridays settle in the morning.
        mornings = mornings & (days == np.busday_offset(days.astype("datetime64[M]"), 2, "forward", "Fri"))
    return last_open_moment(moment), (days + np.where(mornings, OPEN, CLOSE)).astype("datetime64[us]")


def _from_lengths(
    columns: Columns, rows: np.ndarray, moment: np.datetime64 | None, unitless: str | None
) -> tuple[np.datetime64, np.ndarray]:
    table, in_days = columns.table, columns.name("days")
    name = in_days or columns.name("years")
    if name is None and unitless:
        raise InputError(
            f"{table.name}: {unitless} holds no dates. Give its unit: --columns years={unitless} or days={unitless}."
        )
    if name is None:
        raise columns.missing("expiry", "expiry")
    days = columns.numbers(name).to_numpy()[rows] * (1 if in_days else DAYS_PER_YEAR)
    for row in rows[~(np.abs(days) < MOST_YEARS * DAYS_PER_YEAR)][:1]:
        raise InputError(
            f"{table.place(row)}: {name} is empty or over {MOST_YEARS} years. "
            f"If it is in days, give --columns days={name}."
        )
    quoted = UNDATED if moment is None else last_open_moment(moment)
    return quoted, quoted + np.rint(days * 86_400).astype("timedelta64[s]")


def _underlying(roots: pl.Series, name: str) -> tuple[str, pl.Series]:
    """A digit after the root marks a contract adjusted for a merger or split, which delivers something else."""
    family = roots.replace(_INDEX_OF)
    distinct = family.unique().sort().to_list()
    plain = [root for root in distinct if root and root.rstrip("0123456789") not in set(distinct) - {root, ""}]
    if len(plain) > 1:
        raise InputError(f"{name} has options on {', '.join(plain[:6])}. A surface is of one underlying: keep one.")
    underlying = plain[0] if plain else ""
    return underlying, family.replace("", underlying)


def _check_size(listed: pl.DataFrame, table: Table) -> None:
    if listed["expires"].n_unique() > MOST_EXPIRIES:
        raise InputError(f"{table.name} has over {MOST_EXPIRIES} expiries, which is the limit. Keep one day's quotes.")
    for row in listed.filter(pl.col("years") > MOST_YEARS)["row"].head(1):
        raise InputError(f"{table.place(row)} expires in over {MOST_YEARS} years. Correct the date.")


def _with_faults(listed: pl.DataFrame, table: Table) -> pl.DataFrame:
    bid, ask, key = pl.col("bid"), pl.col("ask"), ("expires", "strike", "sign")
    faults = {
        "expired": pl.col("years") <= 0,
        "adjusted_contract": ~pl.col("standard"),
        "no_strike": (pl.col("strike") <= 0).fill_null(True),
        "no_quote": ((bid <= 0) & (ask <= 0)) | bid.is_null() | ask.is_null(),
        "zero_bid": bid <= 0,
        "crossed": ask < bid,
        "repeated": ~pl.struct(*key, "bid", "ask", "standard").is_first_distinct(),
    }
    listed = listed.with_columns(fault=pl.coalesce(pl.when(test).then(pl.lit(name)) for name, test in faults.items()))
    clashes = listed.filter(pl.col("fault").is_null()).filter(pl.struct(key).is_duplicated())
    if len(clashes):
        first, second = (table.place(row) for row in clashes["row"].head(2))
        raise InputError(
            f"{first} and {second} give different quotes for the {clashes['strike'][0]:g} "
            f"{'call' if clashes['sign'][0] > 0 else 'put'} of one expiry. Delete the wrong row, or keep one moment's."
        )
    return listed
