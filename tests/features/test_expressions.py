from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from outsample.errors import InputError
from outsample.features import expressions
from outsample.features.expressions import Expressions
from outsample.features.graph import in_order, shift


def refusal(panel, text):
    """The cause, and the text that the carets stand under."""
    with pytest.raises(InputError) as caught:
        Expressions(panel).read(text)
    *cause, shown, carets = str(caught.value).split("\n")
    return " ".join(cause), shown[carets.index("^") : len(carets)]


@pytest.mark.parametrize(
    ("text", "cause", "token"),
    [
        ("ts_mean(clsoe, 20)", "Did you mean 'close'", "clsoe"),
        ("1 + CLOSE", "Did you mean 'close'", "CLOSE"),
        ("1 + ts_meen(close, 20)", "Did you mean 'ts_mean'", "ts_meen"),
        ("ewma(close, 10)", "a half-life and not a span", "ewma"),
        ("Max($close, 20)", "'ts_max' (through time)", "Max"),
        ("Ref($close, -2)", "would read the future", "-2"),
        ("mean(close)", "Write ts_mean(x, window)", "mean(close)"),
        ("lag(close, -1)", "would read the future", "-1"),
        ("ts_mean(close, -5)", "would read the future", "-5"),
        ("lag(close, 1 - 2)", "plain whole number", "1 - 2"),
        ("lag(close, volume)", "plain whole number", "volume"),
        ("ts_mean(close, 2.5)", "plain whole number", "2.5"),
        ("ts_mean(close, 10001)", "from 1 to 10,000", "10001"),
        ("ts_std(close, 1)", "from 2 to", "1"),
        ("ts_quantile(close, 20, 80)", "from 0 to 1", "80"),
        ("1 + ts_corr(close, 20)", "Write ts_corr(x, y, window)", "ts_corr(close, 20)"),
        ("lag(close, x=1)", "Write lag(x, bars)", "lag(close, x=1)"),
        ("1 + log", "log is a function", "log"),
        ("close[-1]", "holds only numbers", "close[-1]"),
        ("1 + close.shift(-1)", "holds only numbers", "close.shift(-1)"),
        ("__import__('os')", "Unknown function", "__import__"),
        ("close ^ 2", "x ** y", "close ^ 2"),
        ("close > 1 & open > 1", "Write 'and'", "1 & open"),
        ("1 + ts_mean(close, 20", "never closed", "("),
        ("clo$se / 2", "Cannot read this", "$"),
        ("close * 1e999", "too large", "1e999"),
        ("traded_close > 5", "not known to be as traded", "traded_close"),
        ("cs_neutralise(returns, sector)", "which firms survived", "sector"),
        ("'b/m' + größe * 2", "Unknown name", "größe"),
        ("close +\n  nothing", "Unknown name", "nothing"),
    ],
)
def test_a_fault_is_named_and_pointed_at(market, text, cause, token):
    said, marked = refusal(market, text)
    assert cause in said
    assert marked == token


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("Ref($close, 5) / Mean($close, 20)", "lag(close, 5) / ts_mean(close, 20)"),
        ("If($close > $open, Abs(ts_delta(close, 1)), 0)", "where(close > open, abs(delta(close, 1)), 0)"),
        ("group_neutralize(ts_rsquare(close, 9), sign(returns))", "cs_neutralise(ts_r2(close, 9), sign(returns))"),
        ("max(delay(close, 1), 20)", "max(lag(close, 1), 20)"),
    ],
)
def test_other_tools_spellings_give_the_same_steps(market, theirs, ours):
    assert Expressions(market).read(theirs) == Expressions(market).read(ours)


def test_a_quoted_name_keeps_its_dollar(market):
    panel = replace(market, characteristics={"cap $m": market.close})
    assert Expressions(panel).read("'cap $m' / $close").node.inputs[0].settings == ("characteristic", "cap $m")


def test_a_field_that_the_panel_lacks_is_refused(market):
    assert refusal(replace(market, volume=None), "log(dollar_volume)") == (
        "The prices have no volume column. Add one, or leave this feature out.",
        "dollar_volume",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("abs(" * 100 + "close" + ")" * 100, "at most 100 levels"),
        ("(" * 1000 + "close" + ")" * 1000, "at most 100 levels"),
        ("-" * 3900 + "close", "at most 100 levels"),
        ("+".join(["1"] * 1900), "at most 100 levels"),
        ("close + " * 100_000 + "1", "at most 4,000 characters"),
        ("lag(lag(lag(close, 9000), 9000), 9000)", "at most 20,000 bars"),
    ],
    ids=range(6),
)
def test_limits(market, text, cause):
    assert cause in refusal(market, text)[0]


def test_the_deepest_expression_allowed_computes(market, grids):
    assert grids(market, "abs(" * 99 + "close" + ")" * 99).tobytes() == grids(market, "close").tobytes()


def test_too_many_steps_are_refused(market, monkeypatch):
    monkeypatch.setattr(expressions, "MAX_STEPS", 20)
    assert "over 20 steps" in refusal(market, "ts_corr(close, volume, 60)")[0]


@given(st.lists(st.sampled_from([*"()[],.+-*/<=&~:'\"\\\0 ", "close", "lag", "abs", "1", "not ", "1j", "None"])))
def test_any_text_is_read_or_refused(market, pieces):
    try:
        node = Expressions(market).read("".join(pieces)).node
    except InputError as error:
        assert str(error).endswith("^")  # noqa: PT017
    else:
        assert node.reach >= 0


@pytest.mark.parametrize(
    ("text", "bars"),
    [("close", 0), ("returns", 1), ("ts_std(returns, 20)", 20), ("lag(ts_mean(close, 10), 5) / lag(close, 3)", 14)],
)
def test_lookback(market, text, bars):
    assert Expressions(market).read(text).lookback == bars


def test_shared_work_is_one_step(market):
    def steps(*texts):
        return len(in_order([Expressions(market).read(text).node for text in texts], {}))

    assert steps("ts_mean(close,20) / ts_mean( close, 20 )") == steps("ts_mean(close, 20)") + 1
    # The shorter window and the moments are already there: only the finishing steps are new.
    assert steps("ts_r2(close, 60)", "ts_std(close, 30)") == steps("ts_r2(close, 60)") + 2


def test_no_node_looks_forward(market):
    with pytest.raises(ValueError, match="forward"):
        shift(Expressions(market).read("close").node, -1)
