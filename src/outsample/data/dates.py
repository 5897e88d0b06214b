"""A column of dates or times, in any spelling, as the exchange's own clock showed them."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.data.panel import Dates
from outsample.data.reading.days import EPOCH, days_from_text, readings, times_from_numbers
from outsample.data.reading.numerals import MISSING
from outsample.data.settings import TableOptions
from outsample.data.tickers import without_grouping
from outsample.errors import InputError

_CLOCK = (
    r"(?i)[t\s,_:]+(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?\s*(?P<half>[ap]m)?\s*"
    r"(?P<utc>z|utc|gmt)?\s*(?:(?P<sign>[+-])(?P<ahead>\d\d):?(?P<ahead_minutes>\d\d)?)?\s*(?:[a-z]{1,4}t|\[?\w+/\w+\]?)?$"
)
_ANY_CLOCK = re.compile(_CLOCK)
_PACKED_CLOCK = r"^(\d{8})[ T](\d\d)(\d\d)(\d\d)"
_DATE_SHAPE = re.compile(r"\d{1,4}([-/.]) ?\d{1,2}\1 ?\d{1,4}\.?|(1[89]|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?")
_DECIMAL = re.compile(r"[+-]?\d*[.,]?\d*")
_FRACTION = re.compile(r"\d+\.\d+")
_NO_DATE = f"{MISSING}|^(?:present|current|now|ongoing)$"
_NAT = np.datetime64("NaT", "us")


class Stamps(NamedTuple):
    times: Dates
    """Microseconds; NaT where the cell is empty or no date."""
    spelling: str
    in_utc: bool = False
    """Whether they are still in UTC, for want of the exchange's zone."""


@lru_cache(maxsize=4096)
def looks_like_date(text: str) -> bool:
    if _FRACTION.fullmatch(text):
        return False
    text = re.sub(_PACKED_CLOCK, r"\1 \2:\3:\4", unicodedata.normalize("NFKC", text).strip())
    text = _ANY_CLOCK.sub("", text) if ":" in text else re.sub(r"^(\d\d)[,. ](\d{3})[,. ](\d{3})$", r"\1\2\3", text)
    return bool(_DATE_SHAPE.fullmatch(text) or (not _DECIMAL.fullmatch(text) and readings(text)))


def factorise(column: pl.Series) -> tuple[pl.Series, NDArray[np.unsignedinteger[Any]]]:
    """The distinct values of a column, null among them, and each row's position in them."""
    if isinstance(column.dtype, pl.Categorical | pl.Enum | pl.Null):
        column = column.cast(pl.String)
    labels = column.drop_nulls().unique(maintain_order=True)
    if column.dtype == pl.String:
        codes = column.cast(pl.Enum(labels)).to_physical().cast(pl.UInt32)
    else:
        codes = column.replace_strict(labels, pl.int_range(len(labels), dtype=pl.UInt32, eager=True), default=None)
    if column.has_nulls():
        labels, codes = labels.extend_constant(None, 1), codes.fill_null(len(labels))
    return labels, codes.to_numpy().astype(np.min_scalar_type(len(labels)))


def read_stamps(labels: pl.Series, options: TableOptions, place: Callable[[int], str]) -> Stamps:
    """Read distinct values. Any that is neither a date nor a word for a missing one is refused."""
    stamps = _stamps(labels, options, place)
    empty = np.flatnonzero(np.isnat(stamps.times))
    blank = labels.gather(empty).cast(pl.String).str.strip_chars().str.contains(_NO_DATE).fill_null(True)
    for position in empty[~blank.to_numpy()][:1].tolist():
        remedy = "Write it as 2024-01-31, or name the right column with --columns date=NAME"
        if str(labels[position]).isdecimal():
            remedy = "If the digits are in another order, give --date-order. Otherwise write it as 2024-01-31"
        raise InputError(f"{place(position)}: {str(labels[position])[:60]!r} is not a date. {remedy}.")
    return stamps


def _stamps(labels: pl.Series, options: TableOptions, place: Callable[[int], str]) -> Stamps:
    if isinstance(labels.dtype, pl.Datetime) and (zone := labels.dtype.time_zone):
        local = _in_zone(labels, options.timezone or zone)
        return Stamps(local, f"times in {zone}", zone == "UTC" and not options.timezone)
    if isinstance(labels.dtype, pl.Date | pl.Datetime):
        return Stamps(labels.cast(pl.Datetime("us")).to_numpy(), "dates")
    text = without_grouping(labels.cast(pl.String).str.normalize("NFKC").str.strip_chars())
    numbers = text.cast(pl.Float64, strict=False).to_numpy()
    is_number = np.isfinite(numbers)
    # 01.2024 is a month, not a number.
    if 2 * is_number.sum() > text.count() - text.str.contains(MISSING).sum() and numbers[is_number].max() > 13:
        times = np.full(len(text), _NAT)
        times[is_number], spelling = times_from_numbers(numbers[is_number], options.date_order)
        if spelling == EPOCH and options.timezone:
            return Stamps(_from_utc(times, options.timezone), spelling)
        return Stamps(times, spelling, spelling == EPOCH)
    return _from_text(text, options, place)


def _from_text(text: pl.Series, options: TableOptions, place: Callable[[int], str]) -> Stamps:
    text = text.str.replace(_PACKED_CLOCK, "$1 $2:$3:$4")
    timed = text.str.contains(":", literal=True).any()
    day_labels, codes = factorise((text.str.replace(_CLOCK, "") if timed else text).fill_null(""))
    iso = day_labels.str.to_date("%Y-%m-%d", strict=False)
    if ((iso.is_not_null() & day_labels.str.contains(r"^\d{4}-")) | (day_labels == "")).all():
        days, spelling = iso.to_numpy(), "yyyy-mm-dd"
    else:
        days, spelling = days_from_text(
            day_labels.to_list(), options.date_order, lambda label: place(int(np.argmax(codes == label)))
        )
    times = days.astype("datetime64[us]")[codes]
    if not timed:
        return Stamps(times, spelling)

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(part("hour")).otherwise(part("hour") % 12 + 12 * (half == "pm"))
    ahead = (part("ahead") * 60 + part("ahead_minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    clock = (
        text.str.extract_groups(_CLOCK)
        .struct.unnest()
        .select(
            microseconds=((hour * 3600 + part("minute") * 60 + part("second")) * 1e6).round().cast(pl.Int64),
            ahead=ahead.cast(pl.Int64),
            zoned=pl.col("utc").is_not_null() | pl.col("sign").is_not_null(),
            real=(hour < 24) & (part("minute") < 60) & (part("second") < 61),
        )
    )
    times = np.where(clock["real"].to_numpy(), times + clock["microseconds"].to_numpy().astype("m8[us]"), _NAT)
    if options.timezone:
        utc = times - clock["ahead"].to_numpy().astype("m8[m]")
        return Stamps(np.where(clock["zoned"].to_numpy(), _from_utc(utc, options.timezone), times), spelling)
    return Stamps(times, spelling, clock["zoned"].any() and not (clock["ahead"] != 0).any())


def _from_utc(times: Dates, zone: str) -> Dates:
    return _in_zone(pl.Series(times).dt.replace_time_zone("UTC"), zone)


def _in_zone(times: pl.Series, zone: str) -> Dates:
    try:
        return times.dt.convert_time_zone(zone).dt.replace_time_zone(None).cast(pl.Datetime("us")).to_numpy()
    except pl.exceptions.PolarsError:
        raise InputError(f"Option --timezone: {zone!r} is no time zone. Write it like America/New_York.") from None


def with_clock(day: pl.Series, clock: pl.Series) -> pl.Series:
    """Join a date column to a time column written as 09:30, 930 or 093000."""
    text = clock.cast(pl.String).str.strip_chars().str.replace(r"^\d{4}-\d\d-\d\d[ T]", "")
    if text.str.contains(r"^\d{1,6}$").all():
        size = 6 if (text.str.len_chars() > 4).any() else 4
        text = text.str.zfill(size).str.pad_end(6, "0").str.replace(r"(\d\d)(\d\d)(\d\d)", "$1:$2:$3")
    day_text = without_grouping(day.cast(pl.String).str.normalize("NFKC")).str.replace(r" 00:00:00(\.0+)?$", "")
    return day_text + (" " + text).fill_null("")


def has_clock(times: Dates) -> bool:
    known = times[~np.isnat(times)]
    return bool((known != known.astype("datetime64[D]")).any())


def opening_days(times: Dates) -> NDArray[np.bool_]:
    """Which times fall in the first days. Those alone tell daily from intraday, so later rows cannot change it."""
    days = times.astype("datetime64[D]")
    return days <= np.unique(days[~np.isnat(days)])[:5][-1]


def is_intraday(times: Dates, assets: NDArray[Any]) -> bool:
    """Whether assets usually have several times a day, rather than one bar that carries the time of the close."""
    rows = pl.DataFrame({"time": times, "asset": assets})
    counts = rows.group_by("asset", pl.col("time").dt.date().alias("day")).agg(pl.col("time").n_unique())["time"]
    return 4 * int((counts > 1).sum()) >= len(counts)


def check_utc_days(times: Dates, name: str) -> None:
    """Midnight in Tokyo is the previous afternoon in UTC, which would put every bar a day early."""
    known = times[~np.isnat(times)]
    days = known.astype("datetime64[D]")
    late = (known - days >= np.timedelta64(10, "h")).all()
    if late and np.is_busday(days, "Sun").any() and not np.is_busday(days, "Fri Sat").any():
        raise InputError(
            f"{name}: the times are in UTC and fall on Sunday to Thursday, such as {known[0].astype('M8[m]')}, so the "
            "exchange's own date may be a day later. Give its zone, such as --timezone Asia/Tokyo, or --timezone UTC."
        )
