"""A task's tables, and the result that holds them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import polars as pl
from numpy.typing import NDArray

from outsample.judging.evidence import Evidence
from outsample.results.content import Section
from outsample.results.report import render_report
from outsample.results.result import Result
from outsample.tasks.options import TaskOptions
from outsample.tasks.recording import store_inputs


def finish(
    options: TaskOptions,
    summary: Mapping[str, Any],
    sections: Sequence[Section],
    *,
    evidence: pl.DataFrame,
    predictions: pl.LazyFrame,
    study: Mapping[str, Any],
    exports: Mapping[str, pl.DataFrame] | None = None,
) -> Result:
    """`study` comes from `study_values`. Sections after the first are left out if they have nothing to say."""
    report = render_report(summary, [sections[0], *(each for each in sections[1:] if each.blocks)])
    return Result(summary, evidence, predictions, report, partial(store_inputs, study, type(options)), exports or {})


def evidence_table(evidence: Evidence, unit: str = "date", **more: Mapping[str, NDArray[Any]]) -> pl.DataFrame:
    """A row for each entry, seed and unit. Each of `more` is one more column: by entry, seeds by units."""
    shared = {unit: evidence.units} | ({} if evidence.groups is None else {"group": evidence.groups})
    return pl.concat(
        (
            pl.DataFrame(
                {"entry": entry, "seed": seed, **shared, evidence.metric: values}
                | {name: each[entry][seed] for name, each in more.items() if entry in each},
                nan_to_null=True,
            )
            for entry, by_seed in evidence.values.items()
            for seed, values in enumerate(by_seed)
        ),
        how="diagonal_relaxed",
    )


def prediction_table(
    keys: pl.DataFrame, outputs: Mapping[str, NDArray[Any]], target: NDArray[Any] | Mapping[str, NDArray[Any]]
) -> pl.LazyFrame:
    """A row for each entry, seed and row of `keys`. Entries share the key columns, so it takes little memory.

    `outputs` are seeds by rows, and the target is one for all or one for each entry. Vectors become array columns.
    """
    targets = target if isinstance(target, Mapping) else dict.fromkeys(outputs, target)
    columns = {id(each): pl.Series(each, nan_to_null=True) for each in targets.values()}
    return pl.concat(
        keys.with_columns(prediction=pl.Series(values, nan_to_null=True), target=columns[id(targets[name])])
        .lazy()
        .select(pl.lit(name).alias("entry"), pl.lit(seed, pl.Int32).alias("seed"), pl.all())
        for name, by_seed in outputs.items()
        for seed, values in enumerate(by_seed)
    )
