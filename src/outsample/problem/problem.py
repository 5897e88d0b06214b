"""Rows to learn from, with the times at which their inputs and their labels were known."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from outsample.data.panel import Dates
from outsample.features.images import Charts
from outsample.features.sequences import Sequences

RowIndex = NDArray[np.integer[Any]]

_ROW_FACTS = ("known_at", "label_known_at", "groups")
_VIEWS = {kind.__name__: kind for kind in (Sequences, Charts)}


@dataclass(frozen=True, eq=False)
class Columns:
    """A table of numbers, one row for each row of the problem."""

    values: Any
    """An array, or `Sequences` or `Charts` in place of one; their `names` are those of the channels."""
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Problem:
    """What every task poses to the runner. Dates, labels and groups are each optional."""

    inputs: Mapping[str, Columns]
    """Tables by name. Models read `features`; a task may add others, for its baselines say."""
    labels: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Targets by name, NaN where unknown. An entry names the one it learns."""
    known_at: Dates | None = None
    """When each row's inputs were known; never falling."""
    label_known_at: Dates | None = None
    """When each row's labels were known; NaT if never."""
    groups: NDArray[np.integer[Any]] | None = None
    """Rows of one group stay on one side of an undated split."""

    def __len__(self) -> int:
        return len(next(iter(self.inputs.values())).values)

    def known_before(self, rows: RowIndex, scored: RowIndex) -> NDArray[np.bool_]:
        """Which of `rows` had a public outcome by the time of the first `scored` row, and are not scored themselves."""
        if self.known_at is None or self.label_known_at is None:
            return ~np.isin(rows, scored)
        first_scored = self.known_at[scored[0]]
        # Compare label times, not row dates: a 10-day label reaches into the test block.
        return (self.label_known_at[rows] <= first_scored) & (self.known_at[rows] < first_scored)

    def store(self, folder: Path) -> Path:
        """Write the problem as plain arrays, for workers in other processes to map."""
        folder.mkdir(parents=True)
        facts = {name: getattr(self, name) for name in _ROW_FACTS if getattr(self, name) is not None}
        arrays, inputs = [], {}
        for name, columns in self.inputs.items():
            values = columns.values
            viewed = isinstance(values, Sequences)
            arrays += [values.series, values.ends] if viewed else [values]
            inputs[name] = columns.names, (type(values).__name__, int(values.length)) if viewed else None
        for number, array in enumerate([*arrays, *self.labels.values(), *facts.values()]):
            if array.dtype.hasobject:
                (folder / f"{number}.json").write_text(json.dumps(array.tolist()))
            else:
                np.save(folder / f"{number}.npy", array, allow_pickle=False)
        (folder / "index.json").write_text(json.dumps({"inputs": inputs, "labels": [*self.labels], "facts": [*facts]}))
        return folder

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Map a stored problem, read-only."""
        index = json.loads((folder / "index.json").read_text())
        arrays = (_load(folder / f"{number}.npy") for number in count())

        def values(view: tuple[str, int] | None) -> Any:
            return _VIEWS[view[0]](next(arrays), next(arrays), view[1]) if view else next(arrays)

        return cls(
            {name: Columns(values(view), tuple(names)) for name, (names, view) in index["inputs"].items()},
            {name: next(arrays) for name in index["labels"]},
            **{name: next(arrays) for name in index["facts"]},
        )


def _load(path: Path) -> Any:
    """Texts are kept as JSON, since NumPy would pickle them."""
    if path.exists():
        return np.load(path, mmap_mode="r")
    return np.array(json.loads(path.with_suffix(".json").read_text()), object)
