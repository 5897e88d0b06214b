"""What `predict` returns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from rich.console import Group, RenderableType
from rich.text import Text

from outsample.data import export
from outsample.display import Printable, TerminalTable, listed, show
from outsample.errors import InputError
from outsample.results.formats import COUNT, Heading
from outsample.results.leaderboard import VERDICT_COLOURS
from outsample.tasks.desk import log
from outsample.tasks.desk.desk import Desk
from outsample.tasks.desk.models import SavedModel
from outsample.tasks.desk.record import Measure, Record, records
from outsample.tasks.frame.words import SIMULATED
from outsample.tasks.target_book import TargetBook

_MOST_SHOWN = 60
_RARE = 0.05


@dataclass(frozen=True, eq=False)
class Forecast:
    """A task's part of a prediction."""

    headline: str
    table: pl.DataFrame
    """What the user gets: a row for each thing scored."""
    shown: Mapping[str, Heading]
    """The columns that the terminal shows."""
    model: SavedModel
    logged: pl.DataFrame
    """The rows for the log: their keys, `prediction`, and whatever `measures` needs."""
    measures: Callable[[], Sequence[Measure]]
    """Called once the prediction is in the log."""
    drift: pl.DataFrame | None = None
    """`input`, `index` and `drifted`."""
    shown_rows: pl.Expr | None = None
    cautions: Sequence[str] = ()
    book: TargetBook | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Printable):
    """New rows scored by a study's model. Print it, or take its `table`."""

    headline: str
    table: pl.DataFrame
    model: str
    verdict: str | None
    """The study's verdict on the model; None for a baseline."""
    model_folder: Path | None
    """None if the model cannot be saved."""
    refitted: bool
    book: TargetBook | None
    """For a ranking study."""
    drift: pl.DataFrame | None
    record: Sequence[Record]
    cautions: Sequence[str]
    _view: TerminalTable

    def __rich__(self) -> Group:
        verdict = Text(self.verdict or "none, as it is a baseline", VERDICT_COLOURS.get(self.verdict or "", ""))
        source = "Fitted now and saved in" if self.refitted else "Model read from"
        parts: list[RenderableType] = [
            Text(self.headline, "bold"),
            Text.assemble(f"The study's verdict on {self.model}: ", verdict, "."),
            Text(f"{source} {self.model_folder}" if self.model_folder else "Fitted now, and not saved", "dim"),
            Text(),
            self._view,
        ]
        if len(self._view.rows) < len(self.table):
            parts.append(Text(f"{len(self._view.rows):,} of {len(self.table):,} rows; --out writes them all.", "dim"))
        if self.record:
            parts += [Text(), _record_table(self.record)]
        if self.drift is not None and not self.drift["drifted"].any():
            parts.append(Text("No input has drifted from the training data.", "dim"))
        return Group(*parts, *(Text(f"! {caution}", "yellow") for caution in self.cautions))


def _record_table(record: Sequence[Record]) -> TerminalTable:
    titles = ("Forward record", ""), ("Made", ""), ("Outcomes", COUNT), ("Achieved", "s"), ("Backtest", "s")
    rows = [
        [
            each.heading.title,
            "live" if each.live else "after the fact",
            each.units,
            *(show(value, each.heading.spec) for value in (each.forward, each.backtest)),
            each.share_worse,
        ]
        for each in record
    ]
    return TerminalTable([*titles, ("Backtest stretches that did worse", ".0%")], rows)


def _targets(out: Path | None) -> list[Path]:
    if out is None:
        return []
    return [out] if out.suffix and not out.is_dir() else [out / "predictions.csv", out / "predictions.parquet"]


def check_target(out: Path | None) -> None:
    for path in _targets(out):
        export.check_target(path)
        if path.exists():
            raise InputError(f"{path} already exists, and is never overwritten. Choose another --out.")


def conclude(desk: Desk, forecast: Forecast) -> Prediction:
    """Log a forecast, write it where asked, and set the record so far beside the backtest."""
    log.write(desk, forecast.logged)
    for path in _targets(desk.options.out):
        export.export_frame(forecast.table, path)
    record = [each for measure in forecast.measures() for each in records(measure)]
    rows = forecast.table if forecast.shown_rows is None else forecast.table.filter(forecast.shown_rows)
    if len(rows) > _MOST_SHOWN:
        rows = pl.concat([rows.head(_MOST_SHOWN // 2), rows.tail(_MOST_SHOWN // 2)])
    return Prediction(
        forecast.headline,
        forecast.table,
        desk.model,
        desk.verdict,
        forecast.model.folder,
        not forecast.model.reused,
        forecast.book,
        forecast.drift,
        record,
        [*_cautions(desk, forecast.drift, record), *forecast.model.cautions, *forecast.cautions],
        TerminalTable(list(forecast.shown.values()), rows.select(list(forecast.shown)).rows()),
    )


def _cautions(desk: Desk, drift: pl.DataFrame | None, record: Sequence[Record]) -> Iterator[str]:
    if desk.verdict not in ("beats", None):
        reason = desk.summary["entries"][desk.model]["reason"]
        yield f"The study did not show that {desk.model} beats the baselines. {reason}"
    if desk.summary["data"]["simulated"]:
        yield SIMULATED
    if drift is not None and (drifted := drift.filter("drifted")).height:
        names = [f"{name} ({index:.2f})" for name, index in drifted.select("input", "index").rows()]
        yield f"These inputs have drifted from the training data, by population stability index: {listed(names)}."
    for each in record:
        if each.live and each.share_worse is not None and each.share_worse < _RARE:
            yield f"{each.heading.title} is worse live than in {1 - _RARE:.0%} of the backtest's stretches as long."
