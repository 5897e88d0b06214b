"""Which calls the cache can answer, and what is kept of those that it cannot."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from outsample.fitting.cache import FitCache
from outsample.fitting.entry import Entry
from outsample.fitting.environment import Environment
from outsample.fitting.fit import fit
from outsample.fitting.identity import identity
from outsample.fitting.keys import Keys, joined
from outsample.fitting.references import UnknowableError
from outsample.fitting.workers import Call, is_trivial
from outsample.models.packing import pack
from outsample.models.trust import UntrustedError
from outsample.problem.problem import Problem

_KINDS = {"fit": "fits", "choose": "tunings", "curve_point": "curves"}


@dataclass(frozen=True)
class Slot:
    """Where a call's result is stored, and for a fit, its estimator."""

    result: str
    estimator: str | None


class Reuse:
    """Outputs are kept for every fit. Estimators are kept for the latest fold alone, whose test rows will grow."""

    def __init__(self, problem: Problem, environment: Environment, jobs: int) -> None:
        self.cache, self._keys, self._jobs = FitCache(), Keys(problem, environment), jobs
        self._dated = problem.known_at is not None
        self.refused: dict[str, str] = {}
        """Why each entry that is not cached is not."""

    def slots(self, function: Callable[..., Any], calls: Sequence[Call]) -> list[Slot | None]:
        """Found before any fit begins, since a fit may change what its code refers to."""
        worthwhile = [call for call in calls if self._worthwhile(call.entry)]
        # Rows that cannot be hashed are met again below, entry by entry.
        with suppress(UnknowableError):
            self._keys.prepare([(call.fold, call.entry) for call in worthwhile], self._jobs)
        found = {call: self._slot(function, call) for call in worthwhile}
        return [found.get(call) for call in calls]

    def completed(self, call: Call, slot: Slot | None, *, latest: bool) -> Call:
        """The call to make: with the estimator of an earlier run, or else asking for this one's."""
        if not slot or not slot.estimator:
            return call
        if earlier := self.cache.get(slot.estimator):
            return replace(call, arguments={**call.arguments, "earlier": earlier})
        if latest:
            # Only our own classes are sure to come back from their attributes alone.
            with suppress(UntrustedError):
                pack(call.entry.estimator)
                return replace(call, arguments={**call.arguments, "keep": True})
        return call

    def store(self, call: Call, made: Call, slot: Slot, result: Any, *, latest: bool) -> Any:
        """The result as `call` asked for it."""
        if slot.estimator and result.trained:
            if latest and "earlier" not in made.arguments:
                self.cache.put(slot.estimator, result.trained)
            if not call.arguments.get("keep"):
                result = replace(result, trained=None)
        self.cache.put(slot.result, result)
        return result

    def _worthwhile(self, entry: Entry) -> bool:
        if is_trivial(entry) or entry.name in self.refused:
            return False
        try:
            self._keys.entry(entry)
        except UnknowableError as error:
            self.refused[entry.name] = str(error)
        return entry.name not in self.refused

    def _slot(self, function: Callable[..., Any], call: Call) -> Slot | None:
        fitting = function is fit
        try:
            training, arguments = self._keys.training(call.fold, call.entry), identity(dict(call.arguments))
            scoring = self._keys.scoring(call.fold, call.entry, labelled=not fitting)
        except UnknowableError as error:
            self.refused[call.entry.name] = str(error)
            return None
        return Slot(
            f"{_KINDS[function.__name__]}/{joined(training, scoring, self._keys.complete(arguments))}",
            f"estimators/{joined(training, call.arguments['seed'])}" if fitting and self._dated else None,
        )
