"""Labelled texts made ready to learn from: their classes, and folds that keep copies and the future out of training."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from outsample.data.texts import SENTIMENTS, Texts
from outsample.display import counted, listed, show
from outsample.errors import InputError
from outsample.judging.ledger.row_fingerprint import RowFingerprint
from outsample.judging.ledger.trials import Ledger
from outsample.options import flag
from outsample.problem.problem import Columns, Problem, RowIndex
from outsample.problem.splits import Fold, Schedule, dated_fold, deal, fifth_of_groups, k_fold, keep_apart, walk_forward
from outsample.tasks.text.entries import LABEL
from outsample.tasks.text.options import TextOptions

_FOLDS, _MOST_CLASSES = 5, 100
_FINNISH_NEWS = r"(?i)finnish|finland|oyj|helsinki|\beur ?\d|\bml?n\b"


def plain_words(texts: pl.Series) -> pl.Series:
    """The same for texts that differ only in case, spacing and punctuation."""
    return texts.str.to_lowercase().str.replace_all(r"\W+", "")


@dataclass(frozen=True, eq=False)
class Labelled:
    texts: Texts
    """In date order, if they are split by time."""
    classes: tuple[str, ...]
    problem: Problem
    """With no input but each row's number."""
    copies: RowIndex
    folds: list[Fold]
    ledger: Ledger

    @classmethod
    def of(cls, texts: Texts, options: TextOptions) -> Self:
        ledger = Ledger(RowFingerprint.of(plain_words(texts.frame["text"]).to_frame()), options)
        named = pl.col(LABEL).replace(options.meanings).replace(SENTIMENTS)
        texts = replace(texts, frame=texts.frame.with_columns(named))
        texts = texts.without(pl.col(LABEL).is_null(), "no_label", "Texts with no label are left out.")
        texts, by_time = _in_period(texts, options, ledger), texts.has("date") and not options.folds
        frame, classes = texts.frame, _classes(texts)
        labels = frame[LABEL].cast(pl.Enum(classes)).to_physical().to_numpy().astype(float)
        copies = _numbered(plain_words(frame["text"]))
        groups = _numbered(frame["group"].fill_null(frame["place"])) if texts.has("group") else copies
        days = frame["date"].cast(pl.Date).to_numpy() if by_time else None
        known = None if days is None else days + np.timedelta64(options.horizon, "D")
        problem = Problem({"rows": Columns(copies[:, None], ("row",))}, {LABEL: labels}, days, known, groups)
        if by_time:
            folds = _by_time(problem, options, ledger)
        else:
            folds = k_fold(problem, options.folds or _FOLDS, classes=labels)
        folds = [keep_apart(keep_apart(fold, copies), groups) for fold in folds]
        for fold in folds:
            for absent in sorted(set(range(len(classes))) - set(labels[fold.train])):
                where = f"before {show(days[fold.test[0]])}" if days is not None else "once its copies are set aside"
                raise InputError(
                    f"{texts.name}: the class {classes[absent]!r} has {counted(int(sum(labels == absent)), 'text')}, "
                    f"and none trains {where}. Add some, or merge it into another with --labels."
                )
        return cls(texts, classes, problem, copies, folds, ledger)

    @property
    def labels(self) -> np.ndarray:
        return self.problem.labels[LABEL]

    @property
    def whole(self) -> Fold:
        """For a fit on every text."""
        rows = np.arange(len(self.labels))
        if self.problem.known_at is not None:
            held = self.problem.known_at >= self.problem.known_at[int(0.8 * len(rows))]
        else:
            assert self.problem.groups is not None
            held = fifth_of_groups(*deal(self.problem.groups, self.labels))
        return Fold(rows, rows[held], rows[:0])

    @property
    def is_phrasebank(self) -> bool:
        """By name or, for a copy or a part, by its Finnish company news with a space before each full stop."""
        texts, name = self.texts.frame["text"], self.texts.name.lower()
        styled = texts.str.ends_with(" .").sum() > len(texts) / 2
        finnish = texts.str.contains(_FINNISH_NEWS).sum() > len(texts) / 7
        return "phrasebank" in name or ("sentences_" in name and "agree" in name) or (styled and finnish)


def _numbered(values: pl.Series) -> RowIndex:
    return values.rank("dense").to_numpy().astype(np.intp) - 1


def _classes(texts: Texts) -> tuple[str, ...]:
    classes = tuple(sorted(texts.frame[LABEL].unique()))
    if len(classes) < 2:
        raise InputError(
            f"{texts.name}: every text has the label {classes[0]!r}, so there is nothing to learn. Add another class, "
            "or give --target none to score the texts."
        )
    if len(classes) > min(_MOST_CLASSES, max(len(texts.frame) // 2, 3)):
        raise InputError(
            f"{texts.name} has {len(classes):,} different labels ({listed(classes, 4)}), too many to be classes. Name "
            "another column with --target, or give --target none to score the texts."
        )
    return classes


def _in_period(texts: Texts, options: TextOptions, ledger: Ledger) -> Texts:
    if not texts.has("date"):
        # With --score, a period can still choose among the new texts.
        dated = ("split", "horizon", "seal", *(() if options.score is not None else ("start", "end")))
        for name in (name for name in dated if getattr(options, name)):
            raise InputError(
                f"{flag(name)} needs dates, and {texts.name} has none. Drop it, or use --columns date=NAME."
            )
        return texts
    texts = texts.without(pl.col("date").is_null(), "no_date", "Texts with no date are left out.")
    frame, day = texts.frame.sort("date", maintain_order=True), pl.col("date").cast(pl.Date)
    last: Any = ledger.last_date(frame.select(day).to_series().to_numpy()).item()
    frame = frame.filter(day <= min(last, options.end or last))
    frame = frame.filter(day >= options.start) if options.folds and options.start else frame
    if frame.is_empty():
        raise InputError(f"{texts.name} has no text between --start and --end. Check them.")
    return replace(texts, frame=frame)


def _by_time(problem: Problem, options: TextOptions, ledger: Ledger) -> list[Fold]:
    """By default the first half of the dates trains, and the rest is scored in five blocks."""
    assert problem.known_at is not None
    days, rows = np.unique(problem.known_at), np.arange(len(problem))
    start = options.start or (ledger.seal if options.open_seal else None)
    first = int(np.searchsorted(days, np.datetime64(start))) if start else len(days) // 2
    if options.split:
        first = int(np.searchsorted(days, np.datetime64(options.split), side="right"))
    if not 2 <= first < len(days):
        raise InputError(
            f"The texts' {counted(len(days), 'date')}, {days[0]} to {days[-1]}, leave too few to train on or none to "
            "score. Move --split or --start inside them, or shuffle with --folds 5."
        )
    if options.split:
        later = problem.known_at >= days[first]
        return [dated_fold(problem, rows[~later], rows[later])]
    return walk_forward(problem, Schedule(first, -(-(len(days) - first) // _FOLDS), expanding=True))
