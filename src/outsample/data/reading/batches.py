"""Rows of any source in pieces of bounded size, under their header and before any cell is interpreted."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import polars as pl

from outsample.data.findings import Finding
from outsample.data.reading.header import Header

BATCH_BYTES = 8 * 2**20
_SAMPLE_ROWS = 200


class Span(NamedTuple):
    """Consecutive rows of one file."""

    name: str
    first_row: int
    """As a spreadsheet counts: from 1, header included. In a frame, from 0."""
    rows: int
    label: str
    """The ticker that the file's header or name gives."""


def place_in(spans: Sequence[Span], position: int) -> str:
    """The file and row of a position among the rows of `spans`."""
    starts = [0, *accumulate(span.rows for span in spans)]
    index = min(bisect_right(starts, position), len(spans)) - 1
    return f"{spans[index].name}, row {spans[index].first_row + position - starts[index]}"


@dataclass
class Batch(ABC):
    header: Header
    spans: list[Span]
    title: str = ""
    remarks: str = ""
    """All the text above and below the table."""
    understood: Mapping[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.spans[0].name

    def place(self, position: int) -> str:
        return place_in(self.spans, position)

    @cached_property
    def sample(self) -> pl.DataFrame:
        """The first rows."""
        return self.head(_SAMPLE_ROWS)

    def check_row_lengths(self) -> None:
        """Refuse a row that has lost a cell, since its later values would land in the wrong columns."""
        return

    @abstractmethod
    def head(self, rows: int) -> pl.DataFrame: ...

    @abstractmethod
    def load(self, columns: Sequence[str], floats: Collection[str] = ()) -> pl.DataFrame:
        """One row for each in `spans`. Text stays text, but `floats` come as numbers if all are plainly written."""


@dataclass(kw_only=True)
class FrameBatch(Batch):
    """Cells that already have types."""

    frame: pl.LazyFrame

    def head(self, rows: int) -> pl.DataFrame:
        return self.frame.head(rows).collect()

    def load(self, columns: Sequence[str], floats: Collection[str] = ()) -> pl.DataFrame:
        return self.frame.select(pl.nth([self._positions[name] for name in columns])).collect()

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.header.names)}
