"""A study's model, fitted for use and kept in its run folder."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from outsample.data.panel import Dates
from outsample.errors import InputError
from outsample.fitting.entry import Entry
from outsample.fitting.environment import environment
from outsample.fitting.keys import Keys, joined
from outsample.fitting.references import UnknowableError
from outsample.fitting.runner import train
from outsample.fitting.trained import Trained, outputs_of
from outsample.models.stored import NeedsPickleError, load_model, save_model
from outsample.problem.problem import Problem, RowIndex
from outsample.problem.splits import Fold
from outsample.tasks.desk.desk import Desk
from outsample.tasks.desk.drift import Reference, some_of

_SAME_VALUES = 0.02
"""The gap between two sets of values, as a share of their size, that newly rounded prices can explain."""
_WITNESS_ROWS = 1000
_NOTES = "notes"


@dataclass(frozen=True, eq=False)
class SavedModel:
    """An entry's fits, one for each seed; for an ensemble, those of its parts."""

    entry: Entry
    parts: Mapping[str, Sequence[Trained]]
    reference: Reference | None
    folder: Path | None
    """None if it cannot be saved."""
    reused: bool
    cautions: Sequence[str]

    def outputs(self, problem: Problem, rows: RowIndex | None = None) -> NDArray[np.float32]:
        """Seeds by rows."""
        by_part = [[each.outputs(problem, rows) for each in fits] for fits in self.parts.values()]
        if not self.entry.depends_on:
            return np.stack(by_part[0])
        by_seed = ([part[seed % len(part)] for part in by_part] for seed in range(max(map(len, by_part))))
        return np.stack([outputs_of(self.entry.estimator, np.stack(each, axis=1)) for each in by_seed])


def date_tag(date: np.datetime64) -> str:
    return str(date).replace(":", "")


def opening(desk: Desk, dates: Dates, every: int) -> np.datetime64:
    """The first date that the model in use scores. It is fitted on what was known then. `dates` end today."""
    if desk.options.refit == "schedule":
        return desk.calendar(dates)[::every][-1]
    recent = dates[::-1][:every] if desk.options.refit == "due" else ()
    return next((each for each in recent if _folder(desk, date_tag(each)).exists()), dates[-1])


def fitted(desk: Desk, entries: Sequence[Entry], tag: str, problem: Problem, fold: Fold) -> SavedModel:
    """The desk's model as saved under `tag`, or else newly fitted on the fold and saved.

    A saved model is reused only while its code, its options and its training rows are what they were.
    """
    by_name, folder = {each.name: each for each in entries}, _folder(desk, tag)
    entry, seeds = by_name[desk.model], desk.study["seeds"]
    parts = [by_name[name] for name in entry.depends_on] or [entry]
    counts = [seeds if part.seed_parameters else 1 for part in parts]
    fits = [(part, seed) for part, count in zip(parts, counts, strict=True) for seed in range(count)]
    code, rows, cautions = None, some_of(fold.train, _WITNESS_ROWS), []
    try:
        keys = Keys(problem, environment())
        code = joined(len(fold.train), [(keys.complete(keys.entry(part)), seed) for part, seed in fits])
    except UnknowableError as error:
        cautions.append(f"{desk.model} is fitted anew each time, since it {error}.")

    def model(trained: Sequence[Trained], reference: Reference | None, *, reused: bool) -> SavedModel:
        each = iter(trained)
        grouped = {part.name: [next(each) for _ in range(count)] for part, count in zip(parts, counts, strict=True)}
        return SavedModel(entry, grouped, reference, folder, reused, cautions)

    def witness(of: SavedModel) -> list[NDArray[Any]]:
        """On a sample of the training rows. Of inputs that are windows or images, only the outputs show a change."""
        values = [problem.inputs[name].values for name in dict.fromkeys(part.inputs for part in parts)]
        tables = [np.asarray(each[rows]).T for each in values if isinstance(each, np.ndarray)]
        labels = [problem.labels[part.label][rows][None] for part in parts if part.label]
        return [of.outputs(problem, rows), *tables, *labels] if len(rows) else []

    if code and desk.options.refit != "now":
        # One that cannot be read is fitted again, and set aside like any other that is replaced.
        with suppress(InputError):
            if (notes := load_model(folder / _NOTES))["code"] == code:
                trained = [Trained.load(folder / _name(part, seed), part.estimator) for part, seed in fits]
                saved = model(trained, notes["reference"], reused=True)
                if all(map(_alike, witness(saved), notes["witness"])):
                    return saved
    pool = Parallel(n_jobs=desk.options.jobs or -1, prefer="threads")
    trained = pool(delayed(train)(problem, fold, part, seed, jobs=1) for part, seed in fits)
    new = model(trained, Reference.of(problem, fold.train, parts[0].inputs), reused=False)
    notes = {"code": code, "reference": new.reference, "witness": witness(new)}
    try:
        replaced = _save(folder, {_name(*fit): each for fit, each in zip(fits, trained, strict=True)}, notes)
    except NeedsPickleError as error:
        # The folder still marks the date of the fit, so that the same training window is used until the next is due.
        _save(folder, {}, {"code": None})
        return replace(new, folder=None, cautions=[*cautions, f"{desk.model} is fitted anew each time. {error}"])
    if replaced and desk.options.refit != "now":
        cautions.append(
            f"The data or code changed under the saved model, so it was refitted. The old is in {replaced}."
        )
    return new


def _folder(desk: Desk, tag: str) -> Path:
    return desk.folder / "models" / f"{tag}_{quote(desk.model, safe='')}"


def _name(entry: Entry, seed: int) -> str:
    return f"seed{seed}_{quote(entry.name, safe='')}"


def _alike(new: NDArray[Any], old: NDArray[Any]) -> bool:
    """Row by row, since each is a seed's outputs or a column with a scale of its own."""
    if new.shape != old.shape:
        return False
    new, old = (np.nan_to_num(each).astype(np.float64).reshape(len(each), -1) for each in (new, old))
    size = np.where(np.ptp(old, axis=1), old.std(axis=1), np.abs(old[:, 0]))
    return bool((np.abs(new - old).mean(axis=1) <= _SAME_VALUES * size).all())


def _save(folder: Path, trained: Mapping[str, Trained], notes: Mapping[str, object]) -> Path | None:
    """Whole or not at all. A different model that was there made logged predictions, so it is kept: returns where."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            draft, kept = Path(scratch, "new"), None
            for name, each in trained.items():
                each.save(draft / name)
            save_model(notes, draft / _NOTES)
            if _fits_in(folder) not in ({}, _fits_in(draft)):
                kept = folder.parent / "replaced" / f"{folder.name}_until_{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"
                kept.parent.mkdir(exist_ok=True)
            if folder.exists():
                folder.rename(kept or Path(scratch, "old"))
            draft.rename(folder)
    except OSError as error:
        raise InputError(f"The model cannot be saved in {folder}: {error.strerror}. Try again.") from None
    return kept


def _fits_in(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("seed*/*.json")}
