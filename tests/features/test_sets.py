from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from outsample.errors import InputError
from outsample.features.sets import resolve


def names(features, panel):
    return [each.name for each in resolve(features, panel)]


def spread(panel):
    return panel.high / panel.low


def test_ways_to_list_features(market):
    listed = ["returns", "gap = open / lag(close, 1)", {"wide": spread}, spread, "close == open", "b/m", "'rate'"]
    assert names(listed, market) == ["returns", "gap", "wide", "spread", "close == open", "b/m", "rate"]
    assert names("ts_mean(close, 5), a b = 1", market) == ["ts_mean(close, 5)", "a b"]
    assert names("characteristics", market) == ["industry", "b/m", "rate"]
    assert names({"old": "krauss31"}, market)[0] == "old_ret_1"


def test_a_spec_gives_the_same_feature(market):
    odd = dict.fromkeys(["core", "volume", "class", "a, b", "x = y", 'it\'s "so"', "a:b", "a\\b"], market.close)
    panel = replace(market, characteristics=odd)
    features = resolve(["characteristics", "core", "lag(close,\n 2)", {"a (1)": "returns", "f": resolve}], panel)
    assert resolve([each.spec for each in features], panel) == features


def test_a_characteristic_with_a_fields_name_is_reached_by_quoting(market, grids):
    panel = replace(market, characteristics={"volume": market.close})
    values = grids(panel, {"own": "'volume'", "field": "volume"})
    np.testing.assert_allclose(values, np.dstack([market.close, market.volume]), 1e-6)


def test_a_function_that_cannot_be_imported_has_no_spec(market):
    assert [each.spec for each in resolve({"a": lambda panel: 1, "b": partial(spread)}, market)] == [None, None]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ([], "No features"),
        (" ", "No features"),
        ("alpha185", "Did you mean 'alpha158'"),
        ("Krauss31", "Did you mean 'krauss31'"),
        ("momentum", "Choose from: krauss31, alpha158"),
        ("clse", "Did you mean 'close'"),
        (["krauss31", "ret_5 = returns"], "Two columns would be named 'ret_5'"),
        ("date = close", "Two columns would be named 'date'"),
        ({"mine": "lag(close, -1)"}, "Feature mine: A negative lag"),
        (lambda panel: panel.close, "has no name"),
        ([3], "cannot be a int"),
        ("math:pi", "is a float"),
        ([f"close + {number}" for number in range(5001)], "limit is 5,000"),
    ],
    ids=range(13),
)
def test_bad_lists_are_refused(market, features, message):
    with pytest.raises(InputError, match=message):
        resolve(features, market)


def test_a_set_that_the_panel_cannot_supply_is_refused(market):
    with pytest.raises(InputError, match="no open column"):
        resolve("alpha158", replace(market, open=None))
    with pytest.raises(InputError, match="no characteristics"):
        resolve("characteristics", replace(market, characteristics={}))
