import numpy as np
import polars as pl
import pytest

from outsample.data.curves import maturity_years
from outsample.data.moves import bar_returns, read_moves
from outsample.data.prices import read_prices
from outsample.data.settings import ReadOptions
from outsample.errors import InputError

DATES = np.busday_offset("2020-01-06", np.arange(120))
NOISE = np.random.default_rng(0).normal(size=(120, 4))
YIELDS = np.round(3 + 0.03 * NOISE.cumsum(axis=0), 3)


def dated(names, values):
    return pl.DataFrame({"date": DATES, **dict(zip(names, values.T, strict=False))}, nan_to_null=True)


def read(source, kind=None, only=(), without=(), **options):
    return read_moves(source, ReadOptions.parse(**options), kind, only, without)


@pytest.mark.parametrize(
    ("name", "years"),
    [
        *[("3 Mo", 0.25), ("1.5 Month", 0.125), ("10 Yr", 10), ("10-Year Yield (%)", 10), ("2y", 2), ("13W", 0.25)],
        *[("DGS3MO", 0.25), ("DGS10", 10), ("GS6M", 0.5), ("SVENY07", 7), ("BC_1MONTH", 1 / 12), ("US30Y", 30)],
        *[("USGG10YR Index", 10), ("ret_3m", None), ("mom12m", None), ("M2", None), ("10", None), ("MMM", None)],
    ],
)
def test_a_tenor_is_known_by_its_name(name, years):
    assert maturity_years(name, surely=True) == pytest.approx(years)


def test_tenors_are_ordered_by_maturity_whatever_the_order_of_columns_and_rows():
    moves = read(dated(["10 Yr", "3 Mo", "2 Yr", "1.5 Month"], YIELDS).reverse())
    assert (moves.kind, moves.series) == ("curve", ("1.5 Month", "3 Mo", "2 Yr", "10 Yr"))
    np.testing.assert_allclose(moves.values, np.diff(YIELDS[:, [3, 1, 2, 0]], axis=0))


def test_a_folder_of_fred_files_is_one_curve_and_holidays_are_bridged(tmp_path):
    for name, values in zip(("DGS10", "DGS2", "DGS3MO"), YIELDS.T, strict=False):
        cells = ["." if row == 50 else str(value) for row, value in enumerate(values)]
        pl.DataFrame({"observation_date": DATES, name: cells}).write_csv(tmp_path / f"{name}.csv")
    moves = read(str(tmp_path))
    assert moves.series == ("DGS3MO", "DGS2", "DGS10")
    np.testing.assert_allclose(moves.values, np.diff(np.delete(YIELDS, 50, axis=0)[:, [2, 1, 0]], axis=0))


def test_a_row_for_each_date_and_tenor_reads_as_the_wide_curve():
    wide = dated(["3M", "2Y", "10Y"], YIELDS)
    long = wide.unpivot(index="date", variable_name="tenor", value_name="yield")
    np.testing.assert_array_equal(read(long).values, read(wide).values)


def test_files_that_spell_a_tenor_differently_join_and_a_hole_is_no_change():
    early, late = dated(["3 Mo", "2 Yr"], YIELDS)[:40], dated(["3M", "2 Yr"], YIELDS)[80:]
    moves = read([early, late])
    assert len(moves.series) == 2
    assert len(moves.values) == 78
    assert not np.isnan(moves.values).any()
    assert "calendar_hole" in [each.kind for each in moves.findings]


def test_two_curves_in_one_file_are_refused_until_one_is_chosen():
    both = dated(["DGS5", "DGS10", "DFII5", "DFII10"], YIELDS)
    with pytest.raises(InputError, match="several curves"):
        read(both)
    assert read(both, only=["DFII*"]).series == ("DFII5", "DFII10")


def test_bare_numbers_are_asked_about():
    frame = dated(["120", "3", "24", "60"], YIELDS)
    with pytest.raises(InputError, match="--kind curve"):
        read(frame)
    np.testing.assert_allclose(read(frame, "curve").maturities_years, [0.25, 2, 5, 10])


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (100 * np.exp(0.01 * NOISE.cumsum(axis=0)), "prices"),
        (0.01 * NOISE, "returns"),
        (50 + NOISE * [1, 5, 2, 9], "table"),
        (NOISE.cumsum(axis=0), "table"),
    ],
)
def test_the_kind_follows_from_how_the_values_behave(values, kind):
    assert read(dated(["AAA", "BBB", "CCC", "DDD"], values)).kind == kind


def test_a_table_leaves_out_text_and_identifiers_and_takes_a_choice():
    frame = pl.DataFrame({"ID": range(120), "name": ["x"] * 120, "a": NOISE[:, 0], "b": NOISE[:, 1], "c": NOISE[:, 2]})
    assert (read(frame).series, read(frame).dates) == (("a", "b", "c"), None)
    assert read(frame, without=["B"]).series == ("a", "c")
    with pytest.raises(InputError, match="Unknown series 'z'"):
        read(frame, only=["z"])


def test_a_return_bridges_a_short_gap_but_not_a_long_one():
    close = 100 * 1.01 ** np.arange(120)[:, None] * np.ones(3)
    close[10:12, 0] = close[10:30, 1] = np.nan
    returns = bar_returns(read_prices(dated(["A1", "B1", "C1"], close)))
    np.testing.assert_allclose(returns[9:14, 0], [0.01, np.nan, np.nan, 1.01**3 - 1, 0.01])
    np.testing.assert_allclose(returns[30:32, 1], [np.nan, 0.01])


@pytest.mark.parametrize(
    ("file", "kind", "series"),
    [
        ("treasury/daily-treasury-rates-2026.csv", "curve", 14),
        ("factors/25_Portfolios_5x5.CSV", "returns", 25),
        ("factors/F-F_Research_Data_5_Factors_2x3.csv", "returns", 6),
        ("credit/corporate_rating.csv", "table", 25),
    ],
)
def test_real_files(shared, file, kind, series):
    moves = read(str(shared / file))
    assert (moves.kind, len(moves.series)) == (kind, series)
