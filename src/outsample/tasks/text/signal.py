"""Scores of dated texts as the files that `rank` reads, each value dated when it could first be used."""

from datetime import date, time

import numpy as np
import polars as pl

from outsample.tasks.text.labelled import plain_words


def first_usable_day(published: pl.Series, cutoff: time) -> pl.Series:
    """The first weekday by whose close each text was out. A date with no time may be from its evening."""
    days = published.cast(pl.Date).to_numpy()
    late = np.ones(len(days), bool)
    if published.dtype != pl.Date:
        clock = published.dt.time()
        late = ((clock >= cutoff) | (clock == time())).to_numpy()
    return pl.Series("date", np.busday_offset(days + late.astype("timedelta64[D]"), 0, roll="forward"))


def signal_tables(scores: pl.DataFrame, cutoff: time, after: date | None) -> dict[str, pl.DataFrame]:
    """`signal` for --signal and `feature` for --characteristics, from the texts published `after` that day."""
    # One story may name several companies.
    tickers = pl.col("ticker").str.to_uppercase().str.extract_all(r"[^,;|\s][^,;|]*")
    scores = scores.with_columns(tickers).explode("ticker").with_columns(pl.col("ticker").str.strip_chars())
    scores = scores.drop_nulls(["date", "ticker"])
    scores = scores if after is None else scores.filter(pl.col("date").cast(pl.Date) > after)
    if scores.is_empty():
        return {}
    daily = (
        scores.with_columns(first_usable_day(scores["date"], cutoff), plain_words(scores["text"]))
        # A wire repeats its stories.
        .unique(["date", "ticker", "text", "sentences"], keep="first", maintain_order=True)
        .group_by("date", "ticker")
        # Sorted, so that the rounding does not depend on the threads.
        .agg(sentiment=pl.col("score").sort().mean(), texts=pl.len())
        .sort("date", "ticker")
    )
    # A characteristic is used from the first bar after its publication.
    published = pl.col("date").dt.offset_by("-1d").alias("published")
    return {"signal": daily.drop("texts"), "feature": daily.select(published, pl.exclude("date"))}
