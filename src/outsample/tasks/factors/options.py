"""The options of `factors`."""

from typing import ClassVar, Literal

from pydantic import Field

from outsample.options import Day, Several
from outsample.tasks.moves.options import MovesOptions

WINDOWS = {"intraday": (1250, 750), "daily": (1250, 750), "weekly": (260, 104), "monthly": (240, 60)}
"""The default dates to train on and to score."""


class FactorsOptions(MovesOptions):
    """Factors"""

    task: ClassVar[str] = "factors"

    components: int | None = Field(
        None, ge=1, le=100, description="How many factors: 3, or one fewer than the series if there are so few."
    )
    scale: Literal["none", "zscore"] | None = Field(
        None, description="zscore gives every series the same variance first. It is the default for a table alone."
    )
    metric: Literal["rmse", "mae", "explained"] = Field("rmse", description="The reconstruction error that decides.")
    regimes: Several[Day] = Field(
        (), max_length=11, description="The dates on which new regimes begin; by default there are four equal ones."
    )
    hedge_with: Several[str] = Field(
        (), description="One series for each factor to hedge with; by default those that tell the factors apart best."
    )
