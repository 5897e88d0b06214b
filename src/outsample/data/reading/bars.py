"""From batches of rows to grids of dates by tickers, holding no more than one batch of text at a time."""

from collections.abc import Iterator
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
        return place_in(self.spans, position // (self.ticker_codes.shape[1] if self.ticker_codes.ndim == 2 else 1))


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
            plain = shape.roles.plain(shape.number_columns)
            # Beside decimal commas, or among semicolons, 1.234 is not what it seems.
            safe = (
                len(plain) == len(shape.number_columns) and header.separator != ";" and self._options.decimal != "comma"
            )
            self._floats[header] = plain if safe else []
        shape = self.shapes[header]
        last = next((name for name, field in zip(header.names[::-1], header.fields[::-1], strict=True) if field), None)
        frame = batch.load(list(dict.fromkeys([*shape.columns, *filter(None, [last])])), self._floats[header])
        if last and frame[last].has_nulls():
            batch.check_row_lengths()
        if any(kind == pl.String for kind in (frame[name].dtype for name in shape.number_columns)):
            frame = _blank_fillers(frame, header)
        numbers = self._numbers(frame, batch, shape)
        dates = factorise(shape.roles.dates(frame))
        if not shape.blocks:
            values = {role: numbers[name] for role, name in shape.values.items()}
            if shape.extract:
                shape.extract.apply(frame, values, common_only=self._options.securities == "common")
            yield Chunk(shape, batch.spans, *dates, *_tickers(frame, batch, shape), values)
        for block in shape.blocks:
            labels, codes = factorise(frame[block.date]) if block.date else dates
            grid = np.column_stack([numbers.pop(name) for name in block.columns])
            tickers = pl.Series(block.tickers), np.arange(len(block.tickers))[None, :]
            yield Chunk(shape, batch.spans, labels, codes[:, None], *tickers, {block.role: grid})

    def _numbers(self, frame: pl.DataFrame, batch: Batch, shape: Shape) -> dict[str, Grid]:
        columns = {name: frame[name] for name in shape.number_columns}
        texts = [
            each.cast(pl.String) for each in columns.values() if each.dtype in (pl.String, pl.Categorical, pl.Enum)
        ]
        counts = {shape.values.get("volume"), *(n for b in shape.blocks if b.role == "volume" for n in b.columns)}
        coded = {shape.values.get("return"), shape.values.get("delisting_return")} if shape.extract else set()
        mark = self.marks[batch.header]
        mark.learn(texts)
        for text in texts:
            if text.name in coded:
                text = text.str.replace(r"^\s*\.?[A-Za-z]\s*$", "")
            numbers = read_numbers(text, mark.of(text, batch.place, whole=text.name in counts))
            if text.name == shape.values.get("split"):
                new, old = (text.str.extract(_SPLIT_RATIO, group).cast(pl.Float64) for group in (1, 2))
                numbers = numbers.fill_null(new / old)
            for position in unreadable(text, numbers).head(1):
                raise not_a_number(batch.place(position), text, position)
            columns[text.name] = numbers
        for name, column in columns.items():
            if not (column.dtype.is_numeric() or column.dtype == pl.Null):
                raise InputError(f"{batch.name}: column {name!r} holds {column.dtype}, not numbers. Check --columns.")
        # Copied out, because polars keeps the memory that it frees.
        return {name: np.array(column.cast(pl.Float64).to_numpy()) for name, column in columns.items()}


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
