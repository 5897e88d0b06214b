import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from outsample.errors import InputError
from outsample.judging.audit.changes import Output, Stage, as_values, changed, cut_off

DATES = np.arange("2020-01-01", "2020-01-11", dtype="datetime64[D]")
SERIES = np.arange(1.0, 11.0)[:, None]
FIRST, SECOND, OTHER = Stage("the first", ("a",)), Stage("the second", ("a",)), Stage("another", ("b",))


def checks_of(stages):
    def pipeline(last):
        known = last >= DATES
        return {stage: Output(DATES[known], ["X"], as_values(step(SERIES[known]))) for stage, step in stages.items()}

    return cut_off("Cut", "the steps", pipeline(DATES[-1]), pipeline, DATES[[2, 5]])


def test_rounding_is_no_change_but_a_value_that_vanishes_is():
    before = as_values(np.array([1, 1, 0, 1, np.nan, np.inf, 0.0]))
    after = as_values(np.array([1 + 2e-7, 1.001, 1e-12, np.nan, 1, -np.nan, -0.0]))
    assert changed(before, after).tolist() == [False, True, False, True, True, False, False]


@given(st.lists(st.floats(), min_size=1))
def test_nothing_differs_from_itself(numbers):
    assert not changed(as_values(np.array(numbers)), as_values(np.array(numbers))).any()


def test_only_the_first_stage_to_change_is_named():
    failed, passed = checks_of({FIRST: lambda x: x / x.max(), SECOND: lambda x: x - x.mean(), OTHER: np.sqrt})
    assert (failed.status, failed.entries, passed.status, passed.entries) == ("failed", ("a",), "passed", ("b",))
    assert failed.detail == (
        "The future leaks into the first: with the data cut off after 2020-01-03, 3 values changed "
        "(X on 2020-01-03: from 0.3 to 1)."
    )


def test_chance_is_not_called_a_leak():
    (check,) = checks_of({FIRST: lambda x: np.random.default_rng().random(x.shape)})
    assert check.status == "not checked"
    assert "Two runs on the same data differ" in check.detail


def test_a_pipeline_that_refuses_every_cut_is_not_passed():
    def needs_everything(x):
        if len(x) < len(DATES):
            raise InputError("Too little history.")
        return x

    (check,) = checks_of({FIRST: needs_everything})
    assert (check.status, check.detail.endswith("Too little history.")) == ("not checked", True)
