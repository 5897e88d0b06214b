"""A study's last days through `trade` and the paper broker, beside the backtest's own positions."""

import numpy as np
import polars as pl

import outsample
from outsample.portfolio.backtest import backtest
from outsample.portfolio.market import Market
from outsample.portfolio.options import BookOptions
from outsample.trading.prices import Prices


def backtest_weights(run, panel, model, options):
    """By signal date, the value of each position just after its trade, from the run's own predictions."""
    rows = pl.read_parquet(run / "predictions.parquet").filter(pl.col("entry") == model)
    books = []
    for _, seed in rows.group_by("seed"):
        days = np.searchsorted(panel.dates, seed["date"].to_numpy())
        scores = np.full(panel.shape, np.nan, np.float32)
        scores[days, seed["ticker"].cast(pl.Enum(panel.tickers)).to_physical().to_numpy()] = seed["prediction"]
        dates = slice(days.min(), min(days.max() + 1, len(panel.dates) - 2))
        books.append(backtest(Market.of(panel, options), scores, options, dates, weights=True).weights)
    return dict(zip(range(dates.start, dates.stop), np.mean(books, axis=0), strict=True))


def replay(run, panel, model, days, capital, **book):
    """For each day: the shares held after its auction, the backtest's weights, and the prices before and at it."""
    weights = backtest_weights(run, panel, model, BookOptions(**book))
    quoted, signals = Prices(panel).quoted, sorted(weights)[-days:]
    for day in [*signals, signals[-1] + 1]:
        options = {"model": model, "capital": capital, "refit": "schedule", "jobs": 1, "max_volume_share": 1}
        outcome = outsample.trade(run, panel, as_of=panel.dates[day].item(), send=True, **options)
        if day > signals[0]:
            held = np.array([outcome.positions.get(ticker, 0) for ticker in panel.tickers])
            yield held, weights[day - 1], quoted[day - 1], quoted[day]
