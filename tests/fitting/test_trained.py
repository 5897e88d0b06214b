"""A kept model, saved and loaded, scores rows as the backtest did."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from outsample.errors import InputError
from outsample.fitting.entry import Entry
from outsample.fitting.runner import run, train
from outsample.fitting.trained import Trained
from outsample.models import BoostingRegressor, ForestRegressor, Ridge
from outsample.problem.problem import Columns, Problem


def alone(problem, rows):
    """Those rows as a problem of their own, with no labels."""
    columns = problem.inputs["features"]
    return Problem({"features": Columns(columns.values[rows], columns.names)})


@pytest.mark.parametrize(
    "entry",
    [
        Entry("forest", ForestRegressor(5), form="binned", label="y"),
        Entry("boosting", BoostingRegressor(10), form="binned", label="y", space={"max_depth": (1, 2)}, trials=2),
        Entry("ridge", Ridge(), label="y"),
        Entry("line", LinearRegression(), form="filled", label="y"),
    ],
    ids=lambda entry: entry.name,
)
def test_a_loaded_model_gives_the_backtests_bits(entry, market, tmp_path):
    problem, folds = market()
    fold = folds[-1]
    backtest = run(problem, [fold], [entry], seeds=2, jobs=1)[entry.name].outputs
    seed = len(backtest) - 1
    train(problem, replace(fold, test=fold.test[:0]), entry, seed).save(tmp_path / "model")
    np.testing.assert_array_equal(Trained.load(tmp_path / "model").outputs(alone(problem, fold.test)), backtest[seed])


def test_a_gap_in_a_column_that_had_none_takes_its_training_median(market):
    problem, folds = market()
    trained = train(problem, folds[0], Entry("line", LinearRegression(), form="filled", label="y"))
    new = Problem({"features": Columns(np.full((1, 3), np.nan, np.float32), trained.names)})
    medians = np.nanmedian(problem.inputs["features"].values[folds[0].train], axis=0)
    np.testing.assert_array_equal(trained.view(new), [medians])


def test_other_columns_are_refused(market):
    problem, folds = market()
    trained = train(problem, folds[0], Entry("ridge", Ridge(), label="y"))
    with pytest.raises(InputError, match="lack c and add d"):
        trained.outputs(Problem({"features": Columns(np.zeros((1, 3)), ("a", "b", "d"))}))
