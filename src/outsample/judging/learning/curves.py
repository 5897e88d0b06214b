"""Reading a validation curve: which values are too rigid (bias), and which too flexible (variance)."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from outsample.fitting.curves import CurveLosses
from outsample.judging.judgement import Versus
from outsample.judging.learning.history import above, against_zero

Standing = Literal["best", "as good", "underfits", "overfits", "cannot tell"]


@dataclass(frozen=True)
class Curve:
    """Losses are shares of the no-skill loss on the same rows: under 1 is skill."""

    parameter: str
    loss: str
    windows: int
    values: tuple[Any, ...]
    training: tuple[float, ...]
    validation: tuple[float, ...]
    intervals: tuple[tuple[float, float] | None, ...]
    """90%, of each validation loss."""
    standings: tuple[Standing, ...]
    best: Any
    reading: str


def read_curve(losses: CurveLosses) -> Curve:
    """Values are compared date by date, since they share most of their luck."""
    validation = losses.validation.mean(axis=1)
    best = int(validation.argmin())
    skill = against_zero(dict(enumerate(losses.no_skill - losses.validation)), losses.dates, losses.overlap)
    excess = against_zero(dict(enumerate(losses.validation - losses.validation[best])), losses.dates, losses.overlap)

    def standing(at: int) -> Standing:
        if at == best:
            return "best"
        if not above(excess[at]):
            return "as good" if excess[at].edge_interval else "cannot tell"
        # Whichever way the parameter runs, the more flexible model is the one that fits its training rows closer.
        return "overfits" if losses.training[at] < losses.training[best] else "underfits"

    standings = tuple(map(standing, range(len(validation))))
    return Curve(
        losses.parameter,
        losses.loss,
        losses.windows,
        losses.values,
        tuple(losses.training.tolist()),
        tuple(validation.tolist()),
        tuple((1 - ends[1], 1 - ends[0]) if (ends := each.edge_interval) else None for each in skill.values()),
        standings,
        losses.values[best],
        _reading(losses, standings, skill[best]),
    )


def _reading(losses: CurveLosses, standings: tuple[Standing, ...], skill: Versus) -> str:
    def at(standing: Standing) -> str:
        return ", ".join(str(value) for value, own in zip(losses.values, standings, strict=True) if own == standing)

    lowest = f"Validation loss is lowest at {losses.parameter} = {at('best')}"
    if skill.edge_interval is None:
        return f"{lowest}, but there are too few independent validation dates to tell that from luck."
    if not np.ptp(losses.validation, axis=0).any():
        return f"{losses.parameter} changes nothing over these values."
    said = [
        f"{lowest}, where the model beats no skill by more than chance."
        if above(skill)
        else f"{lowest}, but even there the model is not clearly better than predicting the same for every row."
    ]
    if at("underfits"):
        said.append(f"At {at('underfits')} it underfits (bias): it is too rigid, and loses in training and validation.")
    if at("overfits"):
        said.append(
            f"At {at('overfits')} it overfits (variance): training loss falls as it learns noise, "
            "and validation loss rises."
        )
    if at("as good"):
        said.append(f"The data cannot tell {at('as good')} from the best.")
    if above(skill) and losses.training[standings.index("best")] == losses.training.min():
        said.append("The best value is also the most flexible one tried, so a more flexible one may do better still.")
    return " ".join(said)
