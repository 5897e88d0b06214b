from datetime import date, datetime, time

import numpy as np
import polars as pl
import pytest

import outsample
from outsample.tasks.text.signal import first_usable_day


def test_a_text_counts_from_the_first_close_after_it():
    thursday, friday, monday = date(2024, 1, 4), date(2024, 1, 5), date(2024, 1, 8)
    assert first_usable_day(pl.Series([thursday, friday, date(2024, 1, 6)]), time(16)).to_list() == [
        friday,
        monday,
        monday,
    ]
    times = pl.Series(
        [datetime(2024, 1, 4, 15, 59), datetime(2024, 1, 4, 16), datetime(2024, 1, 4), datetime(2024, 1, 7, 9)]
    )
    assert first_usable_day(times, time(16)).to_list() == [thursday, friday, friday, monday]


@pytest.fixture
def news():
    """Simulated prices, and headlines that tell the return which can be earned after them."""
    rng, days, tickers = np.random.default_rng(0), np.busday_offset("2015-01-05", np.arange(150)), list("ABCDEFGH")
    good = rng.random((150, 8)) < 0.5
    returns = 0.01 * rng.normal(size=good.shape) + 0.001 * np.roll(2 * good - 1, 3, axis=0)
    keys = {"date": np.repeat(days, 8), "ticker": tickers * 150}
    prices = pl.DataFrame({**keys, "close": 100 * np.cumprod(1 + returns, axis=0).ravel()})
    return prices, pl.DataFrame({**keys, "headline": np.where(good, "sales rose.", "sales fell.").ravel()}), good


def test_rank_takes_the_signal_and_the_feature_a_day_after_publication(sentences, news, tmp_path):
    prices, headlines, good = news
    result = outsample.text(sentences, models=[], score=headlines, out=tmp_path / "run", progress=False)
    exports, days = tmp_path / "run/exports", prices["date"].unique().sort()
    options = {"top": 2, "min_history": 20, "progress": False, "jobs": 1}
    ranked = outsample.rank(prices, signal=exports / "signal.csv", **options).predictions.filter(entry="sentiment")
    feature = outsample.compute_features(prices, "sentiment", characteristics=exports / "feature.parquet")
    for table, column in ((ranked, "prediction"), (feature, "sentiment")):
        later = table.filter(pl.col("date").is_between(days[30], days[140])).sort("date", "ticker")
        assert ((later[column] > 0).to_numpy() == good[29:140].ravel()).all()
    assert any("has no dates" in each for each in result.summary["cautions"])


def test_repeats_count_once_and_the_cutoff_moves_a_text(sentences):
    when = ["2020-01-02 09:00", "2020-01-02 10:00", "2020-01-02 15:00"]
    headlines = pl.DataFrame({"date": when, "ticker": "A", "headline": ["Sales rose.", "SALES ROSE", "Cash fell."]})
    usual, early = (outsample.text(sentences, models=[], score=headlines, **each) for each in ({}, {"cutoff": "14:30"}))
    assert usual.exports["signal"]["sentiment"].to_list() == pytest.approx(
        [usual.exports["scores"]["score"][1:].mean()]
    )
    assert early.exports["signal"]["date"].to_list() == [date(2020, 1, 2), date(2020, 1, 3)]


def test_no_signal_comes_from_before_the_labels_that_made_it(sentences, news):
    dated = sentences.with_columns(date=np.datetime64("2015-01-01") + np.arange(150) // 3)
    result = outsample.text(dated, models=[], score=news[1], horizon=5, progress=False)
    assert result.exports["signal"]["date"].min() == date(2015, 2, 26)
    assert any("left out of the signal" in each for each in result.summary["cautions"])


def test_a_model_that_postdates_the_texts_is_warned_of(tiny, news):
    def warned(folder, headlines):
        return " ".join(outsample.text(headlines, models=[folder], progress=False).summary["cautions"])

    assert "released in 2019, and so postdates all" in warned(tiny("finbert"), news[1])
    assert not warned(tiny("finbert"), news[1].with_columns(pl.col("date").dt.offset_by("8y")))
    assert "may postdate" in warned(tiny(), news[1])


def test_a_story_counts_for_each_of_its_tickers(sentences):
    headlines = pl.DataFrame(
        {"date": "2020-01-02", "ticker": ["A, b", "B", None], "title": ["Sales rose.", "Cash fell.", "Hm"]}
    )
    feature = outsample.text(sentences, models=[], score=headlines, folds=2).exports["feature"]
    assert feature.select("ticker", "texts").rows() == [("A", 1), ("B", 2)]
