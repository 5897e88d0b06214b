"""New texts scored by one model, and the sentences that moved each score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from outsample.data.panel import Grid
from outsample.data.texts import Texts
from outsample.models.text.documents import Documents

_MOST_EXPLAINED, _MOVERS = 200, 3
_TEXTS_AT_ONCE = 50_000
"""Their embeddings take 300 MB."""


@dataclass(frozen=True, eq=False)
class Scorer:
    name: str
    classes: Sequence[str]
    chances: Callable[[Documents], Grid]
    """Texts by classes."""

    @property
    def poles(self) -> tuple[str, ...]:
        """The classes whose probabilities make the score: the first's less the second's. Empty if none is evident."""
        if {"positive", "negative"} <= set(self.classes):
            return "positive", "negative"
        return tuple(self.classes[::-1]) if len(self.classes) == 2 else ()

    def score(self, chances: Grid) -> Grid:
        return chances @ np.array([(name == self.poles[0]) - (name == self.poles[1]) for name in self.classes], float)


@dataclass(frozen=True, eq=False)
class Scores:
    scorer: Scorer
    texts: Texts
    chances: Grid
    table: pl.DataFrame
    """A row for each text: its keys, likeliest class, probabilities and score."""
    movers: pl.DataFrame
    """For the long texts with the most extreme scores, the sentences that raised and lowered them most."""

    @classmethod
    def of(cls, scorer: Scorer, texts: Texts) -> Self:
        documents, blocks = Documents.of(texts.frame["text"].to_list()), texts.frame.iter_slices(_TEXTS_AT_ONCE)
        chances = np.vstack([scorer.chances(Documents.of(block["text"].to_list())) for block in blocks])
        # A filing is known by its file, and would not fit in a spreadsheet's cell.
        table = texts.frame.drop("label", "group", strict=False).with_columns(
            pl.Series("text", documents.texts).str.slice(0, 500),
            pl.Series("sentences", np.diff(documents.starts)),
            pl.Series("predicted", scorer.classes).gather(chances.argmax(axis=1)),
            *(pl.Series(f"p_{name}", own) for name, own in zip(scorer.classes, chances.T, strict=True)),
        )
        if not scorer.poles:
            return cls(scorer, texts, chances, table, pl.DataFrame())
        table = table.with_columns(score=scorer.score(chances))
        return cls(scorer, texts, chances, table, _movers(scorer, documents, table))


def _movers(scorer: Scorer, documents: Documents, table: pl.DataFrame) -> pl.DataFrame:
    long = table.with_row_index("at").filter(pl.col("sentences") > 1)
    chosen = long.sort(pl.col("score").abs(), descending=True, maintain_order=True)["at"][:_MOST_EXPLAINED].to_numpy()
    if not len(chosen):
        return pl.DataFrame()
    rows = np.concatenate([np.arange(documents.starts[at], documents.starts[at + 1]) for at in chosen])
    sentences, owners = [documents.passages[row] for row in rows], documents.owners[rows]
    scores = scorer.score(scorer.chances(Documents(sentences, sentences, np.arange(len(rows) + 1))))
    found = table.select("row", "place", text_score="score")[owners].with_columns(
        sentence=pl.Series(sentences), score=scores, contribution=scores * documents.weights[rows]
    )
    # A sentence that recurs moves the score by all its appearances.
    found = found.group_by(pl.exclude("contribution"), maintain_order=True).agg(pl.col("contribution").sum())
    place = pl.col("contribution").abs().rank("ordinal", descending=True).over("row", pl.col("contribution") > 0)
    order = pl.col("text_score").abs(), "row", "contribution"
    return found.filter(place <= _MOVERS).sort(*order, descending=[True, False, True])
