"""Mitchell's (1997) test: a program learns if its performance on a task improves with experience."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from outsample.judging.evidence import Evidence
from outsample.judging.judgement import LEVEL, Versus
from outsample.judging.scores import Floats
from outsample.judging.verdict import judge

Answer = Literal["yes", "no", "cannot tell"]


@dataclass(frozen=True)
class Learning:
    """One model's answer. Intervals are 90%, and None where there are too few independent dates."""

    answer: Answer
    reason: str
    scores: tuple[float, ...]
    """For each history, shortest first."""
    intervals: tuple[tuple[float, float] | None, ...]
    gain: float
    """The longest history's score less the shortest's, on the same dates."""
    gain_interval: tuple[float, float] | None
    p_gain: float
    p_skill: float
    """That the longest history does better than no skill. Both p-values allow for the other models."""


def against_zero(series: Mapping[Any, Floats], dates: NDArray[Any], overlap: int) -> dict[Any, Versus]:
    """Each series' mean, by the verdict's block bootstrap, allowing for the others. A series may be seeds by dates."""
    values = {f"series {at}": np.atleast_2d(each) for at, each in enumerate(series.values())}
    evidence = Evidence("mean", {**values, "zero": np.zeros((1, len(dates)))}, ("zero",), dates, overlap=overlap)
    entries = judge(evidence).entries
    return {key: entries[name].baselines["zero"] for key, name in zip(series, values, strict=True)}


def above(versus: Versus) -> bool:
    return versus.edge_interval is not None and versus.p_beats <= LEVEL


def below(versus: Versus) -> bool:
    return versus.edge_interval is not None and versus.p_loses <= LEVEL


def judge_learning(
    scores: Mapping[str, Floats], dates: NDArray[Any], *, overlap: int, worthwhile: float
) -> dict[str, Learning]:
    """`scores` are histories by seeds by dates, with zero for no skill. A `no` rules out a `worthwhile` gain.

    The two histories compared are the ends, whatever happens between them, so that the test period picks nothing.
    """
    histories = len(next(iter(scores.values())))
    levels = [
        against_zero({name: each[at] for name, each in scores.items()}, dates, overlap) for at in range(histories)
    ]
    gains = against_zero({name: each[-1] - each[0] for name, each in scores.items()}, dates, overlap)
    return {
        name: Learning(
            *_answer(gain, levels[-1][name], worthwhile, unmoved=bool((scores[name] == scores[name][0]).all())),
            scores=tuple(level[name].edge for level in levels),
            intervals=tuple(level[name].edge_interval for level in levels),
            gain=gain.edge,
            gain_interval=gain.edge_interval,
            p_gain=gain.p_beats,
            p_skill=levels[-1][name].p_beats,
        )
        for name, gain in gains.items()
    }


def _answer(gain: Versus, skill: Versus, worthwhile: float, *, unmoved: bool) -> tuple[Answer, str]:
    if unmoved:
        return "no", "It scores the same on every date, whatever it is trained on."
    if gain.edge_interval is None or skill.edge_interval is None:
        return "cannot tell", "The test period has too few independent dates to tell a gain from luck."
    if above(gain) and above(skill):
        return "yes", "With the longest history it beats no skill, and its shortest history, by more than chance."
    if below(gain):
        return "no", "It does worse with the longest history than with the shortest, by more than chance."
    if skill.edge_interval[1] < worthwhile and not above(skill):
        return "no", f"Even with the longest history it shows no skill, and a score of {worthwhile:g} is ruled out."
    if gain.edge_interval[1] < worthwhile and not above(gain):
        had = "It has skill, but had it from the start:" if above(skill) else "More history does not help:"
        return "no", f"{had} a gain of {worthwhile:g} is ruled out."
    if above(gain):
        return "cannot tell", "It improves with history, but where it ends up could still be no skill at all."
    if above(skill):
        return "cannot tell", "It has skill with the longest history, but its gain over the shortest could be chance."
    return "cannot tell", (
        f"Its skill and its gain could both be chance, yet a gain as large as {gain.edge_interval[1]:.3f} is not ruled "
        "out. A longer test period would narrow that."
    )
