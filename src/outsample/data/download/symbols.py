"""Prices of many symbols, and the membership spells that those prices can stand for."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial

import polars as pl

from outsample.data.download.folder import File
from outsample.data.download.services import Absent, Quotes, Services
from outsample.data.download.snapshots import Snapshot, sha256
from outsample.data.download.web import dated_rows

_PAUSE_S = 0.2
# Yahoo has been known to deny a listed stock, so one denial is not believed.
_DENIALS_BELIEVED = 2
_DENIALS_BETWEEN_CHECKS = 25
_LATE_START = timedelta(days=10)


@dataclass(frozen=True)
class Prices:
    """Whole series, each from a single reply."""

    frame: pl.DataFrame
    origin: str
    digests: dict[str, str]
    absent: list[str]

    def only(self, tickers: Sequence[str]) -> "Prices":
        digests = {ticker: self.digests[ticker] for ticker in tickers}
        return replace(self, frame=self.frame.filter(pl.col("ticker").is_in(tickers)), digests=digests)

    def file(self) -> File:
        summary = f"{len(self.digests):,} tickers, {dated_rows(self.frame)}"
        return File(
            _parquet(self.frame),
            summary,
            {f"{ticker} from {self.origin}": digest for ticker, digest in self.digests.items()},
        )


def fetch_prices(
    tickers: Sequence[str],
    start: date | None,
    end: date | None,
    quotes: Quotes,
    services: Services,
    snapshot: Snapshot,
    advance: Callable[[int], None],
) -> Prices:
    """Every series that exists, or an error: a throttled request never passes for a delisting."""
    # Today's bar is still changing, and is left out.
    stop = end + timedelta(days=1) if end and end < snapshot.day else snapshot.day
    keys = {ticker: f"prices {ticker} {start or 'all'} {stop}" for ticker in tickers}
    replies = {ticker: reply for ticker in tickers if (reply := snapshot.get(keys[ticker]))}
    advance(len(replies) + sum(snapshot.denials[ticker] >= _DENIALS_BELIEVED for ticker in tickers))
    denied: list[str] = []

    def confirm_denials() -> None:
        if denied:
            services.patiently(f"prices from {quotes.name}", quotes.check_service)
            snapshot.denials.update(denied)
            snapshot.note_progress()
            advance(sum(snapshot.denials[ticker] >= _DENIALS_BELIEVED for ticker in denied))
            denied.clear()

    for attempt in range(_DENIALS_BELIEVED):
        for ticker in [each for each in tickers if each not in replies and snapshot.denials[each] <= attempt]:
            try:
                bars = services.patiently(f"{ticker} from {quotes.name}", partial(quotes.history, ticker, start, stop))
                bars = bars.drop_nulls("adj_close").filter(pl.col("date") < stop)
                if bars.is_empty():
                    raise Absent
            except Absent:
                denied.append(ticker)
                if len(denied) == _DENIALS_BETWEEN_CHECKS:
                    confirm_denials()
            else:
                replies[ticker] = _parquet(bars)
                snapshot.put(keys[ticker], replies[ticker])
                advance(1)
            services.sleep(_PAUSE_S)
        confirm_denials()

    found = sorted(replies)
    series = [
        pl.read_parquet(replies[each]).select("date", pl.lit(each).alias("ticker"), pl.exclude("date"))
        for each in found
    ]
    return Prices(
        pl.concat(series) if series else pl.DataFrame(),
        quotes.name,
        {ticker: sha256(replies[ticker]) for ticker in found},
        [ticker for ticker in tickers if ticker not in replies],
    )


def mark_priced(spells: pl.DataFrame, prices: pl.DataFrame) -> pl.DataFrame:
    """Add `problem` to each spell: why the prices under its ticker cannot stand for it, or null if they can.

    A ticker has no permanent id and gives its present owner. That is the right company for a current member; for a
    past one, prices that begin after the spell did are taken to be a successor's. Prices that merely end early are
    kept, since dropping those would drop the failures.
    """
    lives = prices.group_by("ticker").agg(first=pl.min("date"), last=pl.max("date"))
    begins = pl.max_horizontal("start", pl.lit(prices["date"].min()))
    problem = (
        pl.when(pl.col("first").is_null() | (pl.col("last") < begins))
        .then(pl.lit("no prices"))
        .when(pl.col("end").is_not_null() & (pl.col("first") > begins + _LATE_START))
        .then(pl.lit("prices begin later, so may be another company's"))
    )
    return spells.join(lives, on="ticker", how="left", maintain_order="left").select(*spells.columns, problem=problem)


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()
