"""A study's model, fitted for use and kept in its run folder."""

import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from outsample.data.panel import Dates
from outsample.errors import InputError
from outsample.fitting.entry import Entry
from outsample.fitting.runner import train
from outsample.fitting.trained import Trained, outputs_of
from outsample.models.stored import load_model, save_model
from outsample.problem.problem import Problem, RowIndex
from outsample.problem.splits import Fold
from outsample.tasks.desk.desk import Desk
from outsample.tasks.desk.drift import Reference

_SAME_OUTPUT = 0.02
"""The gap between two sets of outputs, as a share of their size, that newly rounded prices can explain."""


@dataclass(frozen=True, eq=False)
class SavedModel:
    """An entry's fits, one for each seed; for an ensemble, those of its parts."""

    entry: Entry
    parts: Mapping[str, Sequence[Trained]]
    reference: Reference | None
    folder: Path
    reused: bool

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


def fitted(
    desk: Desk,
    entries: Sequence[Entry],
    tag: str,
    training: Callable[[], tuple[Problem, Fold]],
    witness: tuple[Problem, RowIndex] | None = None,
) -> SavedModel:
    """The desk's model as saved under `tag`, or else newly fitted on `training()` and saved.

    A saved model is reused only while it gives the outputs that it first gave on the `witness` rows. Otherwise the
    data or a feature's code has changed under it.
    """
    by_name, folder = {each.name: each for each in entries}, _folder(desk, tag)
    entry, seeds = by_name[desk.model], desk.study["seeds"]
    parts = [by_name[name] for name in entry.depends_on] or [entry]
    counts = [seeds if part.seed_parameters else 1 for part in parts]
    fits = [(part, seed) for part, count in zip(parts, counts, strict=True) for seed in range(count)]

    def model(trained: Sequence[Trained], reference: Reference | None, *, reused: bool) -> SavedModel:
        each = iter(trained)
        grouped = {part.name: [next(each) for _ in range(count)] for part, count in zip(parts, counts, strict=True)}
        return SavedModel(entry, grouped, reference, folder, reused)

    if folder.exists() and desk.options.refit != "now":
        notes = load_model(folder / "notes")
        trained = [Trained.load(folder / _name(part, seed), part.estimator) for part, seed in fits]
        saved = model(trained, notes["reference"], reused=True)
        if witness is None or _alike(saved.outputs(*witness), notes["witness"]):
            return saved
    problem, fold = training()
    pool = Parallel(n_jobs=desk.options.jobs or -1, prefer="threads")
    trained = pool(delayed(train)(problem, fold, part, seed, jobs=1) for part, seed in fits)
    new = model(trained, Reference.of(problem, fold.train, parts[0].inputs), reused=False)
    notes = {"reference": new.reference, "witness": witness and new.outputs(*witness)}
    _save(folder, {_name(*fit): each for fit, each in zip(fits, trained, strict=True)}, notes)
    return new


def _folder(desk: Desk, tag: str) -> Path:
    return desk.folder / "models" / f"{tag}_{quote(desk.model, safe='')}"


def _name(entry: Entry, seed: int) -> str:
    return f"seed{seed}_{quote(entry.name, safe='')}"


def _alike(new: NDArray[np.float32], old: NDArray[np.float32]) -> bool:
    if new.shape != old.shape:
        return False
    new, old = np.nan_to_num(new), np.nan_to_num(old)
    return bool(np.abs(new - old).mean() <= _SAME_OUTPUT * (old.std(axis=1).mean() or np.abs(old).mean()))


def _save(folder: Path, trained: Mapping[str, Trained], notes: Mapping[str, object]) -> None:
    """Whole or not at all."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            draft = Path(scratch, "new")
            for name, each in trained.items():
                each.save(draft / name)
            save_model(notes, draft / "notes")
            if folder.exists():
                shutil.move(folder, Path(scratch, "old"))
            draft.rename(folder)
    except OSError as error:
        raise InputError(f"The model cannot be saved in {folder}: {error.strerror}. Try again.") from None
