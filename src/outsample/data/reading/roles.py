"""Which column of a table plays which role, by the user's word, then by name, checked against its first cells."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from outsample.data.columns import DATE_ROLES, EVERY_COLUMN, candidates, find_name, name_key, named_roles
from outsample.data.dates import looks_like_date, with_clock
from outsample.data.reading.batches import Batch
from outsample.data.reading.days import times_from_numbers
from outsample.data.reading.numerals import DecimalMark, count_numbers, unreadable
from outsample.data.settings import TableOptions
from outsample.errors import InputError


class Roles:
    """The roles of one header's columns."""

    def __init__(self, batch: Batch, options: TableOptions, more_roles: Collection[str] = ()) -> None:
        self.header, self.sample, self.name = batch.header, batch.sample, batch.name
        self.columns: dict[str, str] = {}
        """Column names by role."""
        self.given: dict[str, str] = {}
        self.field_roles: dict[str, str] = {}
        """Under two header rows, the role that the user gave to a field of every ticker."""
        self.texts: set[str] = set()
        self.clock: str | None = None
        self.date_parts: list[str] = []
        for role, name in named_roles(options.columns, more_roles):
            self.given[role] = name
            if self.header.tickers and role != "date" and find_name(name, self.header.fields) is not None:
                self.field_roles[name] = role
            elif name and name != EVERY_COLUMN:
                position = find_name(name, self.header.names)
                if position is None:
                    raise InputError(f"{self.name} has no column {name!r}, which --columns names. {self.listing}")
                if role == "text":
                    self.texts.add(self.header.names[position])
                else:
                    self.columns[role] = self.header.names[position]

    @property
    def listing(self) -> str:
        names = self.header.names
        return f"Its columns are: {', '.join(name[:40] for name in names[:30])}{', ...' if len(names) > 30 else ''}."

    @property
    def key_columns(self) -> list[str]:
        """Those that make up the date."""
        return self.date_parts or [name for name in (self.columns.get("date"), self.clock) if name]

    def free(self) -> list[str]:
        taken = {*self.columns.values(), *self.key_columns, *self.texts}
        return [name for name in self.header.names if name not in taken]

    def missing(self, role: str, hint: str = "") -> InputError:
        if role == "date" and self.header.fields[2:] and all(map(looks_like_date, self.header.fields[-2:])):
            return InputError(f"{self.name} has its dates across the header. Transpose it, so that each date is a row.")
        return InputError(
            f"{self.name} has no {role} column that can be recognised. {self.listing} "
            f"Name it with --columns {role}=NAME{hint}."
        )

    def find(self, role: str, *, surely: bool = False) -> str | None:
        """Give `role` to the best free column, unless the user has settled it."""
        if role not in self.given and role not in self.columns:
            free = set(self.free())
            names = [self.header.names[each] for each in candidates(role, self.header.fields, surely=surely)]
            fitting = [name for name in names if name in free and self._fits(role, name)]
            if fitting := fitting or self._by_content(role, names):
                self.columns[role] = fitting[0]
        if role == "date" and role in self.columns and not self.key_columns[1:]:
            self._complete_date()
        return self.columns.get(role)

    def _fits(self, role: str, name: str) -> bool:
        column = self.sample[name]
        if role == "date":
            return holds_dates(column, numbers_too=True)
        if role == "ticker":
            # ID, CODE and SYM are also tickers, at the head of a column of prices.
            sure = len(name) > 3 and candidates(role, [name], surely=True)
            numbers = _text(column).cast(pl.Float64, strict=False)
            return bool(sure) or (column.count() > 0 and not (numbers % 1 != 0).any())
        return True

    def _by_content(self, role: str, named: Sequence[str]) -> list[str]:
        if role != "date":
            return []
        free = self.free()
        claimed = {self.header.names[n] for other in DATE_ROLES[1:] for n in candidates(other, self.header.fields)}
        unnamed = {name for name, field in zip(self.header.names, self.header.fields, strict=True) if not field}
        dated = [
            name
            for name in free[:40]
            if name not in claimed and holds_dates(self.sample[name], numbers_too=name in unnamed and name in free[:2])
        ]
        # A column that is called the date but holds something else is refused at its first bad row.
        return dated or [name for name in named if name in free and candidates("date", [name], surely=True)]

    def _complete_date(self) -> None:
        keys = {name_key(name): name for name in self.header.names}
        if name_key(self.columns["date"]) in ("year", "yyyy") and "month" in keys:
            self.date_parts = [self.columns["date"], *(keys[part] for part in ("month", "day") if part in keys)]
            return
        if "time" in self.given:
            self.clock = self.columns.get("time")
            return
        timed = _text(self.sample[self.columns["date"]]).str.contains(r":[1-9]|[1-9]\d?:|:0[1-9]|^\d{9}").any()
        names = [self.header.names[each] for each in candidates("time", self.header.fields)]
        if not self.header.written:
            names = self.header.names[self.header.names.index(self.columns["date"]) + 1 :][:1]
        for name in [] if timed else [name for name in names if name in self.free()]:
            text = _text(self.sample[name])
            digits = r"^(\d?|([01]?\d|2[0-3])?[0-5]\d([0-5]\d)?)$"
            # Without a header, a column of digits is a time only if dates repeat or it never changes.
            plausible = (
                self.header.written or text.n_unique() == 1 or self.sample[self.columns["date"]].is_duplicated().any()
            )
            if text.str.contains(r"\d:\d\d").all() or (plausible and text.str.contains(digits).all()):
                self.clock = name if len(text) else None

    def dates(self, frame: pl.DataFrame) -> pl.Series:
        """The date of each row, joined from its parts but not yet read."""
        if self.date_parts:
            parts = [frame[name].cast(pl.String).str.replace(r"\.0$", "") for name in self.date_parts]
            return pl.select(pl.concat_str(parts, separator="-")).to_series()
        day = frame[self.columns["date"]]
        return with_clock(day, frame[self.clock]) if self.clock else day

    def numeric(self, names: Sequence[str]) -> list[str]:
        """Those of `names` whose first cells are mostly numbers, or are all empty."""
        schema = self.sample.schema
        numbers, words = count_numbers([self.sample.get_column(name) for name in names if schema[name] == pl.String])
        worded = {name for name in words if words[name] >= max(numbers[name], 1)}
        usable = (pl.String, pl.Null)
        return [name for name in names if name not in worded and (schema[name].is_numeric() or schema[name] in usable)]

    def any_numbers(self, name: str) -> bool:
        column = self.sample[name]
        return column.dtype == pl.String and count_numbers([column])[0][name] > 0 and not holds_dates(column)

    def likely_mark(self, names: Sequence[str]) -> str:
        mark = DecimalMark(None, None)
        mark.learn(self.sample[name] for name in names)
        return mark.mark or "point"

    def are_plain(self, names: Sequence[str]) -> bool:
        """Whether the first cells of these columns are text that needs no cleaning."""
        columns = [self.sample.get_column(name) for name in names]
        if not columns or any(column.dtype != pl.String for column in columns):
            return False
        text = pl.concat(columns, rechunk=True)
        return unreadable(text, text.cast(pl.Float64, strict=False)).is_empty()


def _text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(column.name, [], pl.String)
    text = column.cast(pl.String).str.strip_chars()
    return text.filter(text != "")


def holds_dates(column: pl.Series, *, numbers_too: bool = False) -> bool:
    if isinstance(column.dtype, pl.Date | pl.Datetime):
        return True
    text = _text(column).head(30)
    if len(text) and "-" in text[0][1:] and looks_like_date(text[0]):
        return True
    numbers = text.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    if len(numbers) and 2 * len(numbers) > len(text) and np.isfinite(numbers).all() and numbers.max() > 13:
        times, spelling = times_from_numbers(numbers, None)
        return (numbers_too or spelling.startswith("yyyymm")) and not np.isnat(times).any()
    return 2 * sum(map(looks_like_date, text)) > len(text)
