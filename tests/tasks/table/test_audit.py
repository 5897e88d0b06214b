import numpy as np
import polars as pl
import pytest

from outsample.tasks.table.audit import audit_table
from outsample.tasks.table.entries import line_up_table
from outsample.tasks.table.folds import pose

BAD = pl.col("default") == "yes"
DRAW = pl.lit(pl.Series(np.random.default_rng(5).random(600)))


def suspects(study):
    return audit_table(study, pose(study), line_up_table(study)[1], {"tree": {"auc": 0.8, "r2": 0.5}}).suspects


@pytest.mark.parametrize(
    ("target", "leak"),
    [
        ("default", pl.when(BAD).then(pl.lit("written off")).otherwise(pl.lit("current"))),
        ("default", BAD ^ (DRAW < 0.02)),
        ("default", DRAW - BAD * 0.9),
        ("default", pl.when(BAD & (DRAW < 0.4)).then(100 * DRAW).otherwise(0)),
        ("default", pl.when(~BAD).then(DRAW)),
        ("default", pl.when(~BAD & (DRAW < 0.5)).then(DRAW)),
        ("use", pl.col("use").str.len_chars() + (pl.col("use") == "boat")),
        ("income", (pl.col("income") / 10).exp() + DRAW),
    ],
    ids=["status", "noisy copy", "score", "recovery", "missing", "partly filled", "recoded", "transformed"],
)
def test_a_column_that_gives_the_target_away_is_named(loans, understood, target, leak):
    frame = loans().with_columns(later=leak)
    assert "'later' seems to give the target away" in suspects(understood(frame, target=target))["tree"]
    for remedy in ("exclude", "trusted_columns"):
        assert not suspects(understood(frame, target=target, **{remedy: "later"}))


def test_a_strong_honest_column_is_not(loans, understood):
    noise = np.random.default_rng(5).normal(size=600)
    assert not suspects(understood(loans().with_columns(score=2.2 * BAD + pl.Series(noise), prior=BAD ^ (DRAW < 0.08))))


def test_the_verdict_is_suspect_also_when_only_two_columns_together_hold_the_target(loans, quick):
    hidden = loans().with_columns(a=10 * DRAW, b=10 * DRAW + BAD)
    result = quick(hidden)
    assert result.verdicts == {"tree": "suspect"}
    assert "too good to be true" in result.summary["cautions"][0]


@pytest.mark.parametrize(
    ("file", "target", "positive", "date", "group"),
    [
        ("credit/UCI_Credit_Card.csv", "default_payment_next_month", "1", None, None),
        ("credit/german_credit.csv", "Class", "2", None, None),
        ("credit/corporate_rating.csv", "Rating", "D", "Date", "Name"),
        ("fraud/creditcard_small.csv", "Class", "1", "Time", None),
        ("fraud/sales_reports.parquet", "Insp", "fraud", None, "ID"),
    ],
)
def test_real_tables_are_understood_and_not_suspect(shared, understood, file, target, positive, date, group):
    study = understood(shared / file, target=target)
    assert (study.classes[-1], study.layout.date, study.layout.group) == (positive, date, group)
    assert not {"ID", "Name", "Symbol"} & {*study.layout.inputs.names}
    assert not suspects(study)
