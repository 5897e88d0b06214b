"""The pretrained models of a run, and the inputs that they make of some texts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from outsample.data.texts import SENTIMENTS
from outsample.display import counted
from outsample.fitting.progress import progress_bar
from outsample.models.text.documents import Documents
from outsample.models.text.hub import Pretrained
from outsample.problem.problem import Columns
from outsample.tasks.text.options import FINBERT, TextOptions

WORDS, EMBEDDINGS = "texts", "features"
"""The names of two inputs. Each pretrained classifier has one more, under its own name."""
_LEAST_PROBABILITY = 1e-7


def classifiers_among(models: Sequence[Any], known: Collection[str]) -> tuple[list[tuple[str, str]], list[Any]]:
    """The name and source of each pretrained classifier, and the other models as they were given."""
    pretrained, others = [], []
    for item in models:
        for name, model in item.items() if isinstance(item, Mapping) else [("", item)]:
            source = str(model) if isinstance(model, str | Path) else ""
            if not name:
                name, _, source = (part.strip() for part in source.rpartition("="))
            is_folder = bool(source) and source.lower() not in known and Path(source).expanduser().is_dir()
            if source.lower() == "finbert" and not is_folder:
                source = FINBERT
            if is_folder or "/" in source:
                pretrained.append((name or Path(source.partition("@")[0]).absolute().name, source))
            else:
                others.append({name: model} if isinstance(item, Mapping) else item)
    return pretrained, others


@dataclass(frozen=True, eq=False)
class Readers:
    options: TextOptions
    by_input: dict[str, Pretrained]

    def labels(self, name: str) -> tuple[str, ...]:
        """A classifier's own labels, in the words that the data's are put in."""
        meanings = self.options.meanings
        own = (meanings.get(label.lower(), label.lower()) for label in self.by_input[name].labels)
        return tuple(SENTIMENTS.get(label, label) for label in own)

    def columns(self, name: str, documents: Documents) -> Columns:
        """The texts themselves, their embeddings, or a classifier's log probabilities."""
        if name == WORDS:
            return Columns(np.array(documents.texts, object), ("text",))
        model, options, count = self.by_input[name], self.options, len(documents.passages)
        with progress_bar(f"{model.name} reads {counted(count, 'sentence')}", count, shown=options.progress) as advance:
            values = documents.read(
                model, "embeddings" if name == EMBEDDINGS else "probabilities", options.jobs, advance
            )
        if name == EMBEDDINGS:
            return Columns(values, tuple(f"embedding_{at}" for at in range(values.shape[1])))
        return Columns(np.log(np.maximum(values, np.float32(_LEAST_PROBABILITY))), self.labels(name))
