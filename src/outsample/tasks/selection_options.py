"""The options of model selection, for any task that trains models."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from outsample.options import Options
from outsample.tasks.options import nested_settings

MOST_TRIALS = 10_000

ByModel = Annotated[dict[str, dict[str, Any]], BeforeValidator(nested_settings)]


class SelectionOptions(Options):
    """Model selection"""

    tune: int | None = Field(
        None, ge=0, le=MOST_TRIALS, description="Settings to try for each model inside each training window."
    )
    space: ByModel = Field(
        {},
        description="What --tune may try, in place of a model's built-in space: "
        "forest.max_depth=[4,8,12],boosting.learning_rate=0.01..0.3 log.",
    )
    curve: ByModel = Field(
        {}, description="Validation curves to add to the report: forest.max_depth=[2,4,8,16] or tree.max_depth=1..12."
    )
