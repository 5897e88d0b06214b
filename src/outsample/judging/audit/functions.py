"""Users' feature functions, called again on altered panels.

Only a cut-off convicts: the function is given the past alone and must return what it returned before. A cut sees a
leak that is confined to a few dates only if it falls on one of them, so cheaper probes first look for where to cut.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from outsample.data.panel import Mask, Panel
from outsample.display import counted
from outsample.errors import InputError
from outsample.features.functions import call_function
from outsample.judging.audit.changes import Output, Values, as_values, changed, typical_size
from outsample.judging.audit.checks import Check, outcomes
from outsample.judging.audit.foresight import Foresight
from outsample.judging.audit.levels import level_fault
from outsample.judging.audit.panels import COMB_DATES, blanked, comb, on_calendar_of, rescaled, staircase, window

NAME = "Functions on cut-off data"

_EARLY_CUTS, _HINTED_CUTS, _MOST_RANDOM_CUTS, _MOST_TURNS = 6, 2, 32, 16
_RANDOM_CUT_CELLS = 8_000_000
_LISTING_CUT_DATES = 60
_LISTING_SHARE = 0.001
"""With fewer columns a sum rounds differently, which can break a few ties."""
_GONE = 1e3
"""A value that appears or vanishes counts as this many typical sizes of change."""


class _Subject:
    """One function, and what has been seen of it."""

    def __init__(self, name: str, function: Callable[[Panel], Any], panel: Panel) -> None:
        self.name, self.function = name, function
        self.values = as_values(call_function(name, function, panel))
        self.size = typical_size(self.values) or 1.0
        self.reads_panel = False
        self.overshoots = False
        self.hints: list[int] = []
        self.cuts_made = 0
        self.error = "there is no date to cut at"
        self.fault: str | None = None

    def on(self, panel: Panel) -> Values | None:
        """None if it raises, as an honest function may on a history shorter than its window."""

        def watched(panel: Panel) -> Any:
            result = self.function(panel)
            self.overshoots |= getattr(result, "shape", (0,))[:1] > (len(panel.dates),)
            return result

        try:
            return as_values(call_function(self.name, watched, panel))
        except InputError as error:
            cause = error.__cause__
            self.error = f"{type(cause).__name__}: {str(cause).rstrip('.')}"
            return None


class FunctionAudit:
    """Checks of the functions that fill the `rows` of a panel. Their time grows in proportion to `effort`."""

    def __init__(self, panel: Panel, functions: dict[str, Callable[[Panel], Any]], rows: Mask, effort: int = 1) -> None:
        self._panel, self._rows, self._effort = panel, rows, effort
        # Nothing reads the values of the warm-up before the first row.
        self._first = int(np.argmax(rows.any(axis=1)))
        self._subjects = [_Subject(name, function, panel) for name, function in functions.items()]

    def foresight(self, foresight: Foresight) -> dict[str, str | None]:
        """Each function's fault as a forecast. Call it before `cut_off`, which cuts where a function knew most."""
        faults = {}
        for each in self._subjects:
            faults[each.name], days = foresight.screen(f"Feature {each.name!r}", each.values[foresight.days])
            each.hints += days[: _HINTED_CUTS * self._effort].tolist()
        return faults

    def cut_off(self, entries: tuple[str, ...]) -> list[Check]:
        """Whether each function's past is the same without the future."""
        with warnings.catch_warnings():
            # Blanks and short histories make functions warn of empty slices.
            warnings.simplefilter("ignore")
            self._probe(partial(comb, self._panel))
            self._probe(partial(staircase, self._panel, self._first))
            common = [*self._blind_cuts(), *self._filling_cuts()]
            for each in self._subjects:
                self._cut(each, sorted({*common, *each.hints} & {*range(self._first, len(self._panel.dates) - 1)}))
            self._drop_later_listings()
        unseen = {each.name: why for each in self._subjects if (why := _why_unseen(each))}
        seen = [each for each in self._subjects if each.name not in unseen]
        cuts = counted(min((each.cuts_made for each in seen), default=0), "date")
        passed = f"{counted(len(seen), 'function')} gave the same past with the data cut off at {cuts} or more."
        return [
            *outcomes(NAME, {each.name: each.fault for each in seen}, passed, entries),
            *(Check(NAME, "not checked", why, entries) for why in unseen.values()),
        ]

    def levels(self) -> dict[str, str | None]:
        """Each function's fault on rescaled prices, but for those that are already suspect."""
        twin, assets, faults = rescaled(self._panel), np.nonzero(self._rows)[1], {}
        for each in self._subjects:
            if not each.fault and (after := each.on(twin)) is not None:
                fault = level_fault(each.name, each.values[self._rows], after[self._rows], assets)
                faults[each.name] = fault and (self._unrepeatable(each) or fault)
        return faults

    def _probe(self, holes: Callable[[int], Mask]) -> None:
        """Blank each asset on dates of its own, and note where the value just before a hole reacts most.

        That tries hundreds of dates in one call. It proves nothing, as a value may honestly depend on other assets.
        """
        found: dict[_Subject, list[tuple[float, int]]] = {each: [] for each in self._subjects}
        for turn in range(min(-(-COMB_DATES // len(self._panel.tickers)), _MOST_TURNS) * self._effort):
            cells = holes(turn)
            probe = blanked(self._panel, cells)
            days, assets = np.nonzero(cells[self._first + 1 :] & ~cells[self._first : -1])
            days += self._first
            for each in self._subjects:
                after = each.on(probe)
                each.reads_panel = each.reads_panel or after is None or bool(changed(each.values, after).any())
                if after is not None:
                    now, earlier = (_reaction(each, after, at, assets) for at in (days, np.maximum(days - 1, 0)))
                    # What an earlier hole or another asset does to a value, it does to the one before it too.
                    excess = now - earlier / 2
                    found[each] += zip(excess[excess > 0].tolist(), days[excess > 0].tolist(), strict=True)
        for each, reactions in found.items():
            strongest = dict.fromkeys(day for _, day in sorted(reactions, reverse=True))
            each.hints += list(strongest)[: _HINTED_CUTS * self._effort]

    def _blind_cuts(self) -> list[int]:
        """Early cuts cost little and move whole-sample statistics most; a small panel affords many more."""
        first, dates = self._first, len(self._panel.dates)
        early = first - 1 + np.geomspace(1, max((dates - first) / 2, 1), _EARLY_CUTS * self._effort)
        count = int(np.clip(_RANDOM_CUT_CELLS // self._panel.close.size, 1, _MOST_RANDOM_CUTS)) * self._effort
        return [*early.astype(int).tolist(), *np.random.default_rng(0).integers(first, dates, count).tolist()]

    def _filling_cuts(self) -> list[int]:
        """Filling backwards and interpolating show only with a cut in a hole, or in a new listing's warm-up."""
        panel, first = self._panel, self._first
        holes = [panel.listed & ~panel.has_bar, np.diff(panel.listed, axis=0, prepend=True) & panel.listed]
        counts = [cells[first:-1].sum(axis=1) for cells in holes]
        if panel.volume is not None:
            counts.append((panel.has_bar & ~(panel.volume > 0))[first:-1].sum(axis=1))
        for grid in panel.characteristics.values():
            missing = np.isnan(grid[first:])
            counts.append((missing[:-1] & ~missing[1:]).sum(axis=1))
        fullest = [first + int(each.argmax()) for each in counts if each.any()]
        return list(dict.fromkeys(fullest))[: 8 * self._effort]

    def _cut(self, each: _Subject, days: Sequence[int]) -> None:
        panel, refused = self._panel, []
        for day in days:
            after = each.on(window(panel, slice(day + 1)))
            if after is None:
                refused.append(day)
                continue
            each.cuts_made += 1
            cells = self._changes(each, after, day)
            # Whether a date ends its month is read from the next date, and exchanges publish their calendars.
            if cells.any() and (cells[:-1].any() or not self._needs_only_the_calendar(each, day)):
                self._convict(each, after, cells, f"cut off after {panel.dates[day]}")
                return
        # A function that looks up a later date raises without it. It still runs when the future is merely blank.
        for day in refused[:: max(len(refused) // 3, 1)] if each.reads_panel else ():
            after = each.on(self._blank_after(day))
            if after is not None and (cells := self._changes(each, after, day)).any():
                self._convict(each, after, cells, f"left blank after {panel.dates[day]}")
                return

    def _blank_after(self, day: int) -> Panel:
        return blanked(self._panel, (np.arange(len(self._panel.dates)) > day)[:, None])

    def _needs_only_the_calendar(self, each: _Subject, day: int) -> bool:
        after = each.on(self._blank_after(day))
        return after is not None and not self._changes(each, after, day).any()

    def _changes(self, each: _Subject, after: Values, day: int) -> Mask:
        """By date up to `day`, among the assets that had been seen by then."""
        cells = changed(each.values[: day + 1], after[: day + 1])
        cells[: self._first] = False
        return cells & self._panel.has_bar[: day + 1].any(axis=0) if cells.any() else cells

    def _convict(self, each: _Subject, after: Values, cells: Mask, how: str) -> None:
        change = Output(self._panel.dates, self._panel.tickers, each.values).describe(after, cells)
        leak = f"Feature {each.name!r} reads the future: with the data {how}, {change}."
        each.fault = self._unrepeatable(each) or leak

    def _unrepeatable(self, each: _Subject) -> str | None:
        again = each.on(self._panel)
        if again is None or not changed(each.values, again).any():
            return None
        return (
            f"Feature {each.name!r} gives different values each time it is called on the same data, so the study can "
            "be neither audited nor repeated. Seed its random numbers inside the function."
        )

    def _drop_later_listings(self) -> None:
        panel = self._panel
        day = min(self._first + _LISTING_CUT_DATES, len(panel.dates) - 1)
        kept = panel.has_bar[: day + 1].any(axis=0)
        if kept.all():
            return
        then = on_calendar_of(panel, panel.until(panel.dates[day]))
        for each in self._subjects:
            if each.fault or not each.reads_panel or (after := each.on(then)) is None:
                continue
            before = Output(then.dates, then.tickers, each.values[: day + 1, kept])
            cells = changed(before.values, after) & self._rows[: day + 1, kept]
            # The last date is for `_cut` to judge, since it may need the calendar.
            cells[-1] = False
            if cells.sum() > _LISTING_SHARE * self._rows[: day + 1].sum():
                each.fault = self._unrepeatable(each) or (
                    f"Feature {each.name!r} depends on how many assets list later, or on where their columns lie: "
                    f"without those that list after {then.dates[-1]}, {before.describe(after, cells)}."
                )


def _reaction(each: _Subject, after: Values, days: np.ndarray, assets: np.ndarray) -> np.ndarray:
    old, new = each.values[days, assets].astype(np.float64), after[days, assets]
    moved = np.minimum(np.nan_to_num(np.abs(new - old)) / each.size, _GONE)
    return np.where(np.isnan(old) != np.isnan(new), _GONE, moved)


def _why_unseen(each: _Subject) -> str | None:
    if each.fault:
        return None
    if not each.reads_panel:
        cause = "gives the same values whatever prices it is handed"
    elif each.overshoots:
        cause = "returns more dates than it is handed"
    elif not each.cuts_made:
        cause = f"fails on every shorter panel ({each.error})"
    else:
        return None
    return (
        f"Feature {each.name!r} {cause}, so it may read a file or a variable, which the audit cannot cut off. Such "
        "data is taken on trust, unless it is too good to be true."
    )
