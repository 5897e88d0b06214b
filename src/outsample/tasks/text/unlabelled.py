"""Texts with no labels, scored by a pretrained classifier. Nothing can be judged, so there is no verdict."""

import numpy as np
import polars as pl

from outsample.data.texts import Texts
from outsample.display import counted, listed
from outsample.errors import InputError
from outsample.models.text.hub import locate
from outsample.options import flag
from outsample.results.folder import plain
from outsample.results.formats import RATIO, SHARE, Heading
from outsample.results.result import Result, summary_head
from outsample.tasks.frame.result import finish, prediction_table
from outsample.tasks.recording import describe_frame, study_values
from outsample.tasks.text.entries import CATALOG
from outsample.tasks.text.options import TextOptions
from outsample.tasks.text.readers import Readers, classifiers_among
from outsample.tasks.text.report import data_section, scoring_sections
from outsample.tasks.text.scores import Scorer
from outsample.tasks.text.scoring import Scoring, conversions, hindsight

_NEED_LABELS = (
    "folds",
    "group",
    "split",
    "horizon",
    "params",
    "seal",
    "open_seal",
    "prior_trials",
    "metric",
    "encoder",
)
_INPUT = "classifier"


def keys_of(texts: Texts) -> pl.DataFrame:
    return texts.frame.select(name for name in ("row", "date", "ticker") if texts.has(name))


def score_alone(texts: Texts, options: TextOptions) -> Result:
    pretrained, others = classifiers_among(options.models or ("finbert",), CATALOG)
    _refuse_what_needs_labels(texts, options, trains=bool(others))
    if len(pretrained) > 1:
        raise InputError(f"{texts.name} has no labels to compare models on. Name one in --models, and run it for each.")
    name, source = pretrained[0]
    readers = Readers(options, {_INPUT: (model := locate(source))})
    classes = readers.labels(_INPUT)
    if len(set(classes)) < len(classes):
        raise InputError(f"Two labels of {name} would have one name ({listed(classes)}). Change --labels.")
    scorer = Scorer(name, classes, lambda texts: np.exp(readers.columns(_INPUT, texts).values.astype(float)))
    scoring = Scoring.of(scorer, texts, options)
    texts, table = scoring.scores.texts, scoring.scores.table
    metrics = {"mean_score": table["score"].mean()} if scorer.poles else {}
    metrics |= {f"share_{each}": (table["predicted"] == each).mean() for each in classes}
    headings = {"mean_score": Heading("Mean score", RATIO)} if scorer.poles else {}
    headings |= {f"share_{each}": Heading(each.capitalize(), SHARE) for each in classes}
    too_late = hindsight([model], table["date"]) if texts.has("date") else ()
    summary = {
        **summary_head(options.task),
        "headline": f"{name} scored {counted(len(table), 'text')}. They have no labels, so there is no verdict.",
        "scope": f"{texts.name}; the run folder's exports are {listed(list(scoring.exports))}.",
        "cautions": [*scoring.cautions, *conversions([model]), *too_late],
        "entries": {name: {"role": "model", "verdict": None, "metrics": metrics}},
        "failed": {},
        "classes": list(classes),
        "leaderboard": {
            "decided_on": next(iter(metrics)),
            "higher_is_better": True,
            "verdicts": [],
            "metrics": headings,
            "units": "The share of the texts for which each class is the likeliest.",
        },
        "data": describe_frame(texts.frame.drop("place"), texts.name, texts.findings),
    }
    chances = scoring.scores.chances.astype(np.float32)
    outputs = {name: (chances[:, 1] if len(classes) == 2 else chances)[None]}
    return finish(
        options,
        plain(summary),
        [*scoring_sections(scoring), data_section([texts], [model])],
        evidence=table.select(pl.lit(name).alias("entry"), pl.lit(0).alias("seed"), "row", "predicted"),
        predictions=prediction_table(keys_of(texts), outputs, np.full(len(table), np.nan)),
        study=study_values(options, models=[f"{name}={model.spec}"]),
        exports=scoring.exports,
    )


def _refuse_what_needs_labels(texts: Texts, options: TextOptions, *, trains: bool) -> None:
    fields = type(options).model_fields
    asked = [flag(name) for name in (*_NEED_LABELS, "score") if _is_set(getattr(options, name), fields[name].default)]
    if trains or asked:
        raise InputError(
            f"{texts.name} has no labels, which {listed(['the models to train'] * trains + asked)} would need. Name "
            f"their column with --target, or train on other texts: outsample text LABELLED --score {texts.name}."
        )
    if (options.start or options.end) and not texts.has("date"):
        raise InputError(f"--start and --end need dates, and {texts.name} has none. Use --columns date=NAME.")


def _is_set(value: object, default: object) -> bool:
    return value is not None if default is None else value != default
