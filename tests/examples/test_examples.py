import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"

# What each example claims to teach, in terms of its own variables.
LESSONS = {
    "model_loss_optimiser": lambda v: v.descended.coef_ == pytest.approx(v.solved.coef_) != v.absolute.coef_,
    "market_beta": lambda v: (
        v.whole == pytest.approx(v.by_hand) and max(v.by_year.values()) > 1.5 * min(v.by_year.values())
    ),
    "why_scale": lambda v: v.scaled.converged_ and "unscaled" in v.unscaled.diagnosis_,
    "shuffled_split": lambda v: v.shuffled > 0.3 > 0 > v.walked,
    "survivorship": lambda v: v.todays > 0.05 > abs(v.at_the_time),
    "bias_and_variance": lambda v: (
        v.errors[16][0] < v.errors[4][0] and v.errors[1][1] > v.errors[4][1] < v.errors[16][1]
    ),
    "averaging_trees": lambda v: sorted(v.averaged.values(), reverse=True) == list(v.averaged.values()),
    "mitchells_test": lambda v: v.answers["with a pattern"] == "yes" != v.answers["pure noise"],
}


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_an_example_runs_and_shows_what_it_says(name):
    assert LESSONS[name](SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py"))))
