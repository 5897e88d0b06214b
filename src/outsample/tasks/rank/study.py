"""A ranking study with its inputs read and its options resolved, checked before anything is computed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outsample.data.characteristics import join_characteristics
from outsample.data.panel import Grid, Panel
from outsample.data.prices import read_prices
from outsample.errors import InputError
from outsample.features.sets import Feature, resolve
from outsample.fitting.entry import Entry
from outsample.judging.ledger.fingerprint import fingerprint_panel
from outsample.judging.ledger.trials import Ledger
from outsample.judging.signals.files import read_signals
from outsample.models.baselines import Column, Constant
from outsample.models.catalog import MODELS, WINDOW_MODELS
from outsample.tasks.lineup import Contender, Labels, line_up
from outsample.tasks.rank.options import PRESET_SIZES, SIZES, WINDOWS, RankOptions
from outsample.tasks.selection import with_selection

BASELINES = ("cash", "reversal_1", "reversal_5", "reversal_20", "momentum")


@dataclass(frozen=True, eq=False)
class Study:
    """Everything the pipeline reads."""

    options: RankOptions
    panel: Panel
    features: tuple[Feature, ...]
    """Empty when no model reads them."""
    channels: tuple[Feature, ...]
    """What each step of a sequence holds; empty likewise."""
    contenders: tuple[Contender, ...]
    signals: Mapping[str, Grid]

    given: Panel
    """The prices as they were read, before outside data was joined or a sealed period cut off."""
    ledger: Ledger

    @classmethod
    def of(cls, options: RankOptions) -> Self:
        given = read_prices(options.prices, **options.reading())
        ledger = Ledger(fingerprint_panel(given), options)
        panel = join_characteristics(given, options)
        options = options.resolved(
            panel.frequency, has_characteristics=bool(panel.characteristics), ready=given.inputs_lagged
        )
        last = ledger.last_date(panel.dates)
        start = ledger.first_scored(options.start, last)
        options = options.model_copy(update={"seal": ledger.seal, "start": start})
        signals: Mapping[str, Grid] = {}
        if options.signal is not None:
            read = read_signals(options.signal, panel)
            signals, panel = read.grids, replace(panel, findings=(*panel.findings, *read.findings))
        for name in signals.keys() & BASELINES:
            raise InputError(f"A signal is called {name!r}, as a baseline is. Rename its column.")
        by_median = options.target == "median"
        contenders = line_up(
            [model for model in options.models or () if model not in BASELINES],
            options.params,
            Labels("median", "excess") if by_median else Labels(None, options.target),
            sizes={**SIZES, **PRESET_SIZES.get(options.preset or "", {})},
            taken=(*BASELINES, *signals),
            catalog=MODELS | WINDOW_MODELS,
        )
        options, contenders = with_selection(options, contenders, options.params)
        if not contenders and not signals:
            raise InputError(
                "There is nothing to judge but the baselines, which always run. Name some --models, or give a --signal."
            )
        read_by_some = {each.entry.inputs for each in contenders}
        features = resolve(options.features or (), panel) if "features" in read_by_some else ()
        channels = resolve(options.channels or (), panel) if "sequences" in read_by_some else ()
        study = cls(options, panel, features, channels, tuple(contenders), signals, given, ledger)
        return study if last == panel.dates[-1] else study.until(last)

    def until(self, last: np.datetime64) -> Self:
        """The same study on the data as it stood on `last`."""
        panel = self.panel.until(last)
        kept = np.isin(self.panel.tickers, panel.tickers)
        signals = {name: grid[: len(panel.dates), kept] for name, grid in self.signals.items()}
        return replace(self, panel=panel, signals=signals)

    def without(self, models: Collection[str]) -> Self:
        """The same study less some models, such as those that failed."""
        return replace(self, contenders=tuple(each for each in self.contenders if each.entry.name not in models))

    def readers(self, inputs: str) -> tuple[str, ...]:
        """The models that read `features`, `sequences` or `charts`."""
        return tuple(each.entry.name for each in self.contenders if each.entry.inputs == inputs)

    @property
    def models(self) -> list[str]:
        """The entries that get a verdict."""
        return [entry.name for entry in self.entries if entry.role == "model"]

    @property
    def entries(self) -> list[Entry]:
        return [
            *(contender.entry for contender in self.contenders),
            *(Entry(name, Column(at), inputs="signals") for at, name in enumerate(self.signals)),
            Entry("cash", Constant(), "baseline", inputs="baselines"),
            *(Entry(name, Column(at), "baseline", inputs="baselines") for at, name in enumerate(self.baseline_scores)),
        ]

    @property
    def baseline_scores(self) -> dict[str, str]:
        """The expression behind each baseline that holds something."""
        windows = WINDOWS[self.panel.frequency]

        def earlier(bars: int, least: int = 0) -> str:
            # A name too young for the whole window is given the history that every ranked name has.
            shorter, whole = self.options.min_history or 0, f"lag(close, {bars})"
            return f"fill_missing({whole}, lag(close, {shorter}))" if least < shorter < bars else whole

        scores = {f"reversal_{bars}": f"-close / {earlier(bars)}" for bars in (1, 5, 20)}
        scores["momentum"] = f"lag(close, {windows.month}) / {earlier(windows.year, windows.month)}"
        return {name: f"fill_missing(cs_zscore({score}), 0)" for name, score in scores.items()}

    @property
    def tradeable(self) -> bool:
        """Whether every input was public before the price at which the book trades."""
        if self.options.entry != "same_close":
            return True
        lagged = {repr(name) for name in self.panel.characteristics} if self.panel.inputs_lagged else set()
        read = (*self.features, *self.channels)
        return not self.signals and not self.readers("charts") and all(each.definition in lagged for each in read)
