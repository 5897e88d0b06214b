import shlex
from datetime import date

import polars as pl
import pytest

from outsample.cli.parser import parse
from outsample.data.download.services import Absent, Throttled
from outsample.data.prices import read_prices
from outsample.errors import InputError
from outsample.tasks.download import DownloadOptions
from outsample.tasks.rank.options import RankOptions

LIST = b"""ticker,start_date,end_date
ANCIENT,1996-01-02,2001-01-02
BRK.B,2010-02-16,
FAILED,1996-01-02,2023-07-03
LEFT,1996-01-02,2023-07-03
NA,2023-07-03,
REUSED,1996-01-02,2023-03-01
REUSED,2023-10-02,
TAKEN,1996-01-02,2023-03-01
"""


@pytest.fixture
def world(world):
    world.replies["/members"] = [LIST]
    world.quotes.first_days = dict.fromkeys(["BRK.B", "LEFT", "NA", "AAA", "BBB", "CCC"], "2022-01-03")
    world.quotes.first_days |= {"REUSED": "2023-06-01", "TAKEN": "2023-09-01"}
    return world


def last_dates(world):
    return dict(pl.read_parquet(world.out / "prices.parquet").group_by("ticker").agg(pl.max("date")).rows())


def test_from_nothing_to_the_study_with_unpriced_members_reported(world):
    result = world.download("sp500", start="2023-01-01")
    assert result.absent == ("FAILED", "REUSED", "TAKEN")
    assert "ANCIENT" not in world.quotes.asked
    assert pl.read_csv(world.out / "sp500_unpriced.csv")["problem"].str.head(12).to_list() == [
        "no prices",
        "prices begin",
        "prices begin",
    ]
    _, task, *arguments = shlex.split(result.command)
    values = parse(task, "", RankOptions, arguments)
    panel = read_prices(values.pop("prices"), **values)
    assert (task, panel.tickers) == ("rank", ("BRK.B", "LEFT", "NA", "REUSED"))
    assert (panel.index_size[0], panel.member[0].sum(), panel.member[-1].sum()) == (5, 2, 3)
    text = result.__rich__().plain
    assert "3 of 7 membership spells have no prices: FAILED, REUSED, TAKEN" in text
    assert "2024: 100%" in text
    assert shlex.split(text.partition("Next:")[2].replace("\\\n", "")) == shlex.split(result.command)


def test_dates_are_inclusive_and_todays_unfinished_bar_is_left_out(world):
    world.download("prices", "AAA", start="2023-05-02", end="2023-05-04")
    assert pl.read_parquet(world.out / "prices.parquet")["date"].dt.day().to_list() == [2, 3, 4]
    world.download("prices", "AAA", end="2030-01-01")
    assert last_dates(world) == {"AAA": date(2024, 1, 9)}


@pytest.mark.parametrize("refusal", [Throttled, Absent], ids=["HTTP 429", "denies everything"])
def test_throttling_is_not_delisting_and_resumes_to_one_last_date(world, refusal):
    world.quotes.allowance, world.quotes.refusal = 1, refusal
    with pytest.raises(InputError, match=r"too many requests.*resume"):
        world.download("prices", "AAA,BBB,CCC")
    assert (world.waits, world.out.exists()) == ([15, 60, 180], False)

    world.quotes.allowance, world.today = 99, date(2024, 1, 12)
    assert world.download("prices", "AAA,BBB,CCC").absent == ()
    assert world.quotes.asked.count("AAA") == 1
    assert set(last_dates(world).values()) == {date(2024, 1, 9)}
    world.download("prices", "AAA,BBB,CCC")
    assert set(last_dates(world).values()) == {date(2024, 1, 11)}


def test_a_refresh_resumes_too(world):
    world.download("prices", "AAA,BBB")
    world.quotes.allowance = 3
    with pytest.raises(InputError, match="resume"):
        world.download("prices", "AAA,BBB", refresh=True)
    world.quotes.allowance, world.quotes.asked = 99, []
    world.download("prices", "AAA,BBB", refresh=True)
    assert world.quotes.asked == ["BBB"]


def test_one_denial_is_not_believed_and_none_is_cached(world):
    world.quotes.denied_once = {"BBB"}
    assert world.download("prices", ["AAA", "BBB", "NEW"]).absent == ("NEW",)
    world.quotes.first_days["NEW"] = "2024-01-02"
    assert world.download("prices", ["AAA", "BBB", "NEW"]).absent == ()


def test_dead_symbols_do_not_use_up_every_allowance(world):
    names = [*(f"A{number}" for number in range(60)), "CCC"]
    for _ in range(6):
        world.quotes.allowance = len(world.quotes.asked) + 30
        try:
            result = world.download("prices", names)
            break
        except InputError:
            continue
    assert len(result.absent) == 60


def test_a_new_download_replaces_the_whole_series_and_keeps_the_old(world):
    world.download("prices", "AAA")
    before = (world.out / "prices.parquet").read_bytes()
    world.today, world.quotes.adjustment = date(2024, 1, 20), 0.8
    world.download("prices", "AAA")
    bars = pl.read_parquet(world.out / "prices.parquet")
    assert (bars["adj_close"] / bars["close"]).round(9).unique().to_list() == [0.8]
    assert [path.read_bytes() for path in world.out.glob("earlier/2024-01-10-*")] == [before]


@pytest.mark.parametrize("name", ["prices.parquet", "downloads.json"])
def test_the_users_own_file_is_never_replaced(world, name):
    world.out.mkdir()
    (world.out / name).write_text("[1]")
    with pytest.raises(InputError, match="another --out"):
        world.download("prices", "AAA")
    assert (world.quotes.asked, (world.out / name).read_text()) == ([], "[1]")


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["prices"], {}, "Say which"),
        (["prices", "NOSUCH"], {}, "no prices for NOSUCH"),
        (["vix", "data"], {}, "takes no names"),
        (["fred", "../up"], {}, "not a name"),
        (["fred", "A&id=B"], {}, "not a name"),
        (["fred", "DGS10"], {"start": "2020-01-01"}, "comes whole"),
        (["prices", "AAA"], {"start": "2021-01-01", "end": "2020-01-01"}, "Swap"),
        (["prices", "AAA"], {"start": "2031-01-01"}, "not before today"),
        (["sp500"], {"end": "1995-06-01"}, "begins in 1996"),
        (["stooq"], {}, "sp500"),
    ],
)
def test_bad_requests_say_what_to_do(world, arguments, options, message):
    with pytest.raises(InputError, match=message):
        world.download(*arguments, **options)


def test_the_command_line_takes_several_names():
    values = parse("download", "", DownloadOptions, ["prices", "AAPL", "BRK.B,^GSPC", "--out", "here"])
    assert DownloadOptions.parse(**values).names == ("AAPL", "BRK.B", "^GSPC")
