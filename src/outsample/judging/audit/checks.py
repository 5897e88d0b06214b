"""What a leak audit found: each check with its outcome, and the entries that it makes suspect."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

from outsample.fitting.entry import Entry

Status = Literal["passed", "failed", "not checked"]


@dataclass(frozen=True)
class Check:
    """One outcome. A check that fails for several features has an outcome for each."""

    name: str
    status: Status
    detail: str
    """Whole sentences: what was done, what was seen, or why nothing could be."""
    entries: tuple[str, ...] = ()
    """The entries that it bears on."""


@dataclass(frozen=True)
class Audit:
    """Checks, those that best name a cause first."""

    checks: tuple[Check, ...]

    @classmethod
    def of(cls, checks: Iterable[Check], entries: Iterable[Entry]) -> Self:
        """What bears on an entry bears on every ensemble that it is part of."""
        parts = {entry.name: set(entry.depends_on) for entry in entries}

        def inherited(check: Check) -> Check:
            heirs = [name for name, own in parts.items() if own & {*check.entries} and name not in check.entries]
            return replace(check, entries=(*check.entries, *heirs))

        return cls(tuple(map(inherited, checks)))

    @property
    def suspects(self) -> dict[str, str]:
        """For each entry that failed a check, the evidence of the first, and how many more there are."""
        failures: dict[str, list[str]] = {}
        for check in self.checks:
            for name in check.entries if check.status == "failed" else ():
                failures.setdefault(name, []).append(check.detail)
        return {
            name: first + (f" The audit lists {len(more)} more against it." if more else "")
            for name, (first, *more) in failures.items()
        }

    @property
    def cautions(self) -> list[str]:
        """What could not be checked."""
        return [check.detail for check in self.checks if check.status == "not checked"]

    def as_dict(self) -> dict[str, Any]:
        checks = [asdict(check) | {"entries": list(check.entries)} for check in self.checks]
        return {"suspects": self.suspects, "checks": checks}


def outcomes(name: str, faults: Mapping[Any, str | None], passed: str, entries: tuple[str, ...] = ()) -> list[Check]:
    """A failure for each subject that has a fault, or else one pass. Without `entries`, the subjects are entries."""
    failed = [Check(name, "failed", fault, entries or (subject,)) for subject, fault in faults.items() if fault]
    return failed or ([Check(name, "passed", passed, entries or tuple(faults))] if faults else [])
