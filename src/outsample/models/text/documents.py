"""Texts of any length through a pretrained model: sentence by sentence, and then averaged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from outsample.data.text_passages import passages, squeezed
from outsample.models.text.hub import Pretrained
from outsample.models.text.reading import Reading, pass_through

_PASSAGES_AT_ONCE = 50_000


@dataclass(frozen=True, eq=False)
class Documents:
    texts: Sequence[str]
    passages: Sequence[str]
    starts: NDArray[np.intp]
    """Of each text among the passages, and then their number."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        cut = [passages(text) for text in texts]
        starts = np.cumsum([0, *map(len, cut)])
        return cls([squeezed(text) for text in texts], [each for own in cut for each in own], starts)

    @cached_property
    def owners(self) -> NDArray[np.intp]:
        return np.repeat(np.arange(len(self.texts)), np.diff(self.starts))

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """Each passage's share of its text's length, so that a heading counts for less than a sentence."""
        lengths = np.array([len(each) for each in self.passages])
        return lengths / np.add.reduceat(lengths, self.starts[:-1])[self.owners]

    def read(
        self, model: Pretrained, reading: Reading, jobs: int | None, advance: Callable[[int], object]
    ) -> NDArray[np.float32]:
        """A row for each text. `advance` is told of each passage that is finished."""
        totals = None
        for first in range(0, len(self.passages), _PASSAGES_AT_ONCE):
            some = slice(first, first + _PASSAGES_AT_ONCE)
            vectors = pass_through(model, reading, self.passages[some], jobs=jobs, advance=advance)
            totals = np.zeros((len(self.texts), vectors.shape[1]), np.float32) if totals is None else totals
            vectors *= self.weights[some, None]
            owners, starts = np.unique(self.owners[some], return_index=True)
            totals[owners] += vectors if len(owners) == len(vectors) else np.add.reduceat(vectors, starts)
        assert totals is not None
        return totals
