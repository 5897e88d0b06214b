"""From batches of rows to grids of dates by tickers, holding no more than one batch of text at a time."""

import mmap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.data.dates import factorise
from outsample.data.panel import Grid
from outsample.data.reading.batches import Batch, Span, place_in
from outsample.data.reading.header import Header
from outsample.data.reading.numerals import DecimalMark, not_a_number, read_numbers, unreadable
from outsample.data.reading.roles import Roles
from outsample.data.reading.shapes import Shape, find_shape
from outsample.data.settings import ReadOptions
from outsample.data.tables import is_filler
from outsample.errors import InputError

_SPLIT_RATIO = r"^\s*(\d+\.?\d*)\s*(?::|/|-?for-?)\s*(\d+\.?\d*)\s*$"
_TEXT = (pl.String, pl.Categorical, pl.Enum)
Codes = NDArray[np.integer[Any]]


@dataclass
class Chunk:
    """Values by role. The codes point into the labels, and broadcast to the shape of the values."""

    shape: Shape
    spans: list[Span]
    date_labels: pl.Series
    date_codes: Codes
    ticker_labels: pl.Series
    ticker_codes: Codes
    values: dict[str, Grid]
    cells: Codes = field(init=False)
    """Each value's position in the flattened grid, once the grid's size is known."""

    def place(self, position: int) -> str:
        """Where a position in the flattened values came from."""
        return place_in(self.spans, position // (len(self.ticker_labels) if self.shape.blocks else 1))


class ChunkReader:
    """Reads the batches of a source, remembering what it has learnt about each header."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self.shapes: dict[Header, Shape] = {}
        self.marks: dict[Header, DecimalMark] = {}
        self._floats: dict[Header, list[str]] = {}

    def chunks(self, batch: Batch) -> Iterator[Chunk]:
        header = batch.header
        if header not in self.shapes:
            shape = self.shapes[header] = find_shape(batch, Roles(batch, self._options))
            self.marks[header] = DecimalMark(self._options.decimal, header.separator)
            # Beside decimal commas, or among semicolons, 1.234 is not what it seems.
            safe = (
                shape.roles.are_plain(shape.number_columns)
                and header.separator != ";"
                and self._options.decimal != "comma"
            )
            self._floats[header] = shape.number_columns if safe else []
        shape = self.shapes[header]
        last = next((name for name, field in zip(header.names[::-1], header.fields[::-1], strict=True) if field), None)
        frame = batch.load(list(dict.fromkeys([*shape.columns, *filter(None, [last])])), self._floats[header])
        if last and frame[last].has_nulls():
            batch.check_row_lengths()
        groups = [(role, [name]) for role, name in shape.values.items()]
        groups += [(block.role, block.columns) for block in shape.blocks]
        if not all(each.dtype.is_numeric() for _, names in groups for each in map(frame.get_column, names)):
            frame = _blank_fillers(frame, header)
        # All the columns of a role are read as one, since a wide table has thousands.
        cells = [_end_to_end(frame, names, batch.name) for _, names in groups]
        self.marks[header].learn(each for each in cells if each.dtype == pl.String)
        numbers = [self._numbers(each, *group, batch) for each, group in zip(cells, groups, strict=True)]
        labels, codes = factorise(shape.roles.dates(frame))
        if not shape.blocks:
            values = dict(zip(shape.values, numbers, strict=True))
            if shape.extract:
                shape.extract.apply(frame, values, common_only=self._options.securities == "common")
            tickers, assets = _tickers(frame, batch, shape)
            values = {role: _set_aside(each) for role, each in values.items()}
            yield Chunk(shape, batch.spans, labels, _set_aside(codes), tickers, _set_aside(assets), values)
        for block, column in zip(shape.blocks, numbers, strict=False):
            dates, rows = factorise(frame[block.date]) if block.date else (labels, codes)
            values = {block.role: _set_aside(column.reshape(len(block.columns), -1).T)}
            assets = np.arange(len(block.tickers))[None, :]
            yield Chunk(shape, batch.spans, dates, rows[:, None], pl.Series(block.tickers), assets, values)

    def _numbers(self, cells: pl.Series, role: str, names: Sequence[str], batch: Batch) -> Grid:
        if cells.dtype != pl.String:
            return cells.to_numpy()
        rows = len(cells) // len(names)
        if self.shapes[batch.header].extract and role in ("return", "delisting_return"):
            # CRSP gives the reason for a missing return as a letter.
            cells = cells.str.replace(r"^\s*\.?[A-Za-z]\s*$", "")
        mark = self.marks[batch.header].of(cells, lambda each: batch.place(each % rows), whole=role == "volume")
        numbers = read_numbers(cells, mark)
        if role == "split":
            new, old = (cells.str.extract(_SPLIT_RATIO, group).cast(pl.Float64) for group in (1, 2))
            numbers = numbers.fill_null(new / old)
        for position in unreadable(cells, numbers).head(1):
            raise not_a_number(batch.place(position % rows), cells.alias(names[position // rows]), position)
        return numbers.to_numpy()


def _end_to_end(frame: pl.DataFrame, names: Sequence[str], source: str) -> pl.Series:
    """Columns as one series of floats, or of text if any is text."""
    columns = [frame.get_column(name) for name in names]
    kinds = {column.dtype: column.name for column in columns}
    for kind, name in kinds.items():
        if not (kind.is_numeric() or kind in (pl.Null, *_TEXT)):
            raise InputError(f"{source}: column {name!r} holds {kind}, not numbers. Check --columns.")
    common = pl.String if any(kind in _TEXT for kind in kinds) else pl.Float64
    joined = pl.concat([each if each.dtype == common else each.cast(common) for each in columns], rechunk=True)
    return joined.alias(names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}")


def _set_aside(values: NDArray[Any]) -> NDArray[Any]:
    """A copy in pages of its own. Allocators keep the small blocks that they free, which would double the peak."""
    pages = mmap.mmap(-1, values.nbytes, access=mmap.ACCESS_COPY) if values.nbytes > 2**16 else bytearray(values.nbytes)
    copy = np.frombuffer(pages, values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def _blank_fillers(frame: pl.DataFrame, header: Header) -> pl.DataFrame:
    filler = is_filler(frame, header)
    if not filler.any():
        return frame
    return pl.DataFrame([column.scatter(np.flatnonzero(filler), None) for column in frame])


def _tickers(frame: pl.DataFrame, batch: Batch, shape: Shape) -> tuple[pl.Series, Codes]:
    if name := shape.roles.columns.get("ticker"):
        return factorise(frame[name])
    labels, codes = factorise(pl.Series([span.label for span in batch.spans]))
    return labels, np.repeat(codes, [span.rows for span in batch.spans])
