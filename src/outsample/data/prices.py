"""From a user's prices to a checked panel."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outsample.data.panel import Panel, Source
from outsample.data.settings import ReadOptions
from outsample.data.tickers import match_tickers
from outsample.errors import InputError

__all__ = ["ReadOptions", "read_prices"]


def _frame(source: Any, *needed: str) -> pl.DataFrame:
    if isinstance(source, str | Path):
        if not Path(source).is_file():
            raise InputError(f"{source}: no such file.")
        read = pl.read_parquet if str(source).endswith(".parquet") else pl.read_csv
        source = read(source)
    frame = source.clone() if isinstance(source, pl.DataFrame) else pl.from_pandas(source)
    for name in needed:
        if name not in frame.columns:
            raise InputError(f"There is no {name} column. Name it with --columns {name}=NAME.")
    return frame


def _days(column: pl.Series) -> np.ndarray:
    return (column.str.to_date() if column.dtype == pl.String else column.cast(pl.Date)).to_numpy()


def read_prices(source: Any, members: Any = None, **options: Any) -> Panel:
    """Read a long table of prices, with membership spells."""
    chosen = ReadOptions.parse(members=members, **options)
    panel = source if isinstance(source, Panel) else _long(source)
    if chosen.members is None:
        return panel
    spells = _frame(chosen.members, "ticker", "start_date", "end_date")
    first, stop = (np.searchsorted(panel.dates, _days(spells[name])) for name in ("start_date", "end_date"))
    member, size = np.zeros(panel.shape, bool), np.zeros(len(panel.dates), np.int64)
    for asset, start, end in zip(match_tickers(spells["ticker"], panel.tickers), first, stop, strict=True):
        size[start:end] += 1
        if asset >= 0:
            member[start:end, asset] = True
    on_disk = panel.source.arguments and isinstance(chosen.members, str)
    arguments = {**panel.source.arguments, "members": str(Path(chosen.members).absolute())} if on_disk else {}
    return replace(panel, member=member, index_size=size, source=replace(panel.source, arguments=arguments))


def _long(source: Any) -> Panel:
    frame = _frame(source, "date", "ticker", "close")
    days = _days(frame["date"])
    dates, tickers = np.unique(days), tuple(frame["ticker"].unique().sort())
    cell = np.searchsorted(dates, days) * len(tickers) + frame["ticker"].cast(pl.Enum(tickers)).to_physical().to_numpy()
    grids = {}
    for name in {"open", "high", "low", "close", "adj_close", "volume"} & set(frame.columns):
        grids[name] = np.full((len(dates), len(tickers)), np.nan)
        grids[name].ravel()[cell] = frame.drop_in_place(name).to_numpy()
    if "adj_close" in grids:
        grids["quoted_close"], grids["close"] = grids["close"], grids.pop("adj_close")
        for name in {"open", "high", "low"} & set(grids):
            grids[name] *= grids["close"] / grids["quoted_close"]
    path = isinstance(source, str | Path)
    origin = Source(Path(source).name, {"prices": str(Path(source).absolute())}) if path else Source("a frame")
    return Panel(dates, tickers, member=np.ones(grids["close"].shape, bool), source=origin, **grids)
