"""The path that macOS takes, forced: LightGBM and torch in one study, and never in one process."""

import json
import os
import subprocess
import sys

import numpy as np

from outsample.models import BoostingRegressor, apart

STUDY = """
import json, sys
import numpy as np
import outsample.tasks.rank.task
from outsample.fitting.entry import Entry
from outsample.fitting.runner import run
from outsample.models import BoostingRegressor, apart
from outsample.models.networks.dense import MLPRegressor
from outsample.problem.problem import Columns, Problem
from outsample.problem.splits import Fold

def loaded():
    return [name for name in ("lightgbm", "torch") if name in sys.modules]

at_start = loaded()
X = np.random.default_rng(0).normal(size=(200, 2)).astype(np.float32)
problem, rows = Problem({"features": Columns(X, ("a", "b"))}, {"y": X[:, 0]}), np.arange(200)
entries = [
    Entry("network", MLPRegressor(epochs=1), label="y"),
    Entry("boosting", BoostingRegressor(5), form="binned", label="y"),
]
fitted = run(problem, [Fold(rows[:150], rows[120:150], rows[150:])], entries, seeds=1, jobs=1).complete()
print(json.dumps([at_start, loaded(), apart.in_other_process(loaded), fitted["boosting"].outputs[0].tolist()]))
"""


def test_no_process_loads_both_and_the_trees_are_the_same():
    forced = os.environ | {"OUTSAMPLE_LIGHTGBM_APART": "1", "LOKY_MAX_CPU_COUNT": "1"}
    printed = subprocess.run([sys.executable, "-c", STUDY], env=forced, stdout=subprocess.PIPE, check=True).stdout
    at_start, in_parent, in_child, outputs = json.loads(printed)
    assert (at_start, in_parent, in_child) == ([], ["torch"], ["lightgbm"])
    X = np.random.default_rng(0).normal(size=(200, 2)).astype(np.float32)
    together = BoostingRegressor(5, random_state=0).fit(X[:150], X[:150, 0]).predict(X[150:])
    np.testing.assert_array_equal(outputs, together.astype(np.float32))


def test_only_a_mac_with_torch_takes_that_path(monkeypatch):
    for system, has_torch in [("darwin", True), ("darwin", False), ("linux", True)]:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", system)
            patch.setattr(apart, "available", lambda _, found=has_torch: found)
            assert apart.must_keep_apart() == (system == "darwin" and has_torch)
