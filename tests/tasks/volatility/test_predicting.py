import numpy as np
import polars as pl
import pytest

import outsample
from outsample import InputError


def expected(result, entry, day):
    rows = result.predictions.filter(entry=entry, date=day).sort("ticker", "seed")
    return np.stack([each["prediction"] for each in rows.partition_by("seed")]).mean(axis=0)


@pytest.mark.parametrize("schedule", [{}, {"split": "2011-03-01"}], ids=str)
@pytest.mark.parametrize("panel", [False, True])
def test_on_the_schedule_it_gives_a_longer_backtests_forecast(bars, names, vix, quick, tmp_path, panel, schedule):
    prices, days = names if panel else bars, bars["date"]
    options = {"models": "boosting", "params": "boosting.n_estimators=10", "seeds": 2, "vix": vix, **schedule}
    quick(prices.filter(pl.col("date") <= days[450]), out=tmp_path, **options)
    longer = quick(prices, **options)
    for model in ("boosting", "garch", "ewma"):
        made = outsample.predict(tmp_path, prices, model=model, as_of=days[600], refit="schedule", jobs=1)
        assert np.array_equal(made.table.sort("ticker")["prediction"], expected(longer, model, days[600]))


def test_a_network_is_saved_and_reused(bars, quick, tmp_path):
    pytest.importorskip("torch")
    days = bars["date"]
    result = quick(bars, models="lstm", params="lstm.epochs=1", seeds=1, split=days[400], out=tmp_path)
    made = [outsample.predict(tmp_path, as_of=days[at], refit="schedule", jobs=1) for at in (450, 699)]
    assert [each.refitted for each in made] == [True, False]
    assert made[1].table["prediction"].to_numpy() == pytest.approx(expected(result, "lstm", days[699]), rel=1e-5)


def test_today_is_fitted_on_all_that_is_known_and_later_scored(bars, quick, tmp_path):
    days = bars["date"]
    quick(bars.head(500), split=days[400], out=tmp_path)
    from_today = quick(bars, start=days[600])
    first = outsample.predict(tmp_path, bars.head(601), max_age_days=10**5)
    assert first.table["prediction"].to_list() == expected(from_today, "har_plus", days[600]).tolist()
    assert first.table["move"][0] == pytest.approx(first.table["prediction"][0] * np.sqrt(10 / 260))
    assert not first.record
    assert not outsample.predict(tmp_path, bars.head(610), max_age_days=10**5).record
    later = outsample.predict(tmp_path, bars.head(611), max_age_days=10**5)
    assert not later.refitted
    (record,) = later.record
    assert record.units == 1
    assert record.forward == pytest.approx(from_today.evidence.filter(entry="har_plus")["qlike"][0])
    assert "har_plus on" in repr(later)


def test_data_that_is_stale_or_of_another_kind_is_refused(bars, names, vix, quick, tmp_path):
    quick(bars, vix=vix, out=tmp_path)
    last = bars["date"][-1]
    cases = [
        (bars, {}, "stale"),
        (names, {"as_of": last}, "one series"),
        (bars.select("date", "close"), {"as_of": last}, "columns have changed"),
        (bars, {"as_of": last, "vix": vix.head(600)}, "--vix too"),
    ]
    for data, options, message in cases:
        with pytest.raises(InputError, match=message):
            outsample.predict(tmp_path, data, **options)
