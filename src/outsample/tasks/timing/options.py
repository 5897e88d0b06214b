"""The options of `timing`, with their defaults for each frequency and preset."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from outsample.data.characteristics import as_text
from outsample.data.settings import DataSource, ReadOptions, TableOptions
from outsample.judging.ledger.options import LedgerOptions
from outsample.options import Day, Several
from outsample.problem.timing import Timing
from outsample.tasks.options import Named, TaskOptions

Frequency = Literal["intraday", "daily", "weekly", "monthly", "quarterly", "annual"]


class Defaults(NamedTuple):
    """What suits a frequency. Windows and leaves are in periods."""

    period: str
    train: int
    trade: int
    leaf: int


DEFAULTS: Mapping[Frequency, Defaults] = {
    "intraday": Defaults("bar", train=750, trade=250, leaf=100),
    "daily": Defaults("day", train=750, trade=250, leaf=100),
    "weekly": Defaults("week", train=260, trade=52, leaf=50),
    "monthly": Defaults("month", train=120, trade=12, leaf=24),
    "quarterly": Defaults("quarter", train=60, trade=4, leaf=12),
    "annual": Defaults("year", train=20, trade=1, leaf=5),
}
PRESETS: Mapping[str, Mapping[str, Any]] = {
    "welch_goyal": {
        "frequency": "annual",
        "target": "log_return",
        "features": ("predictors",),
        "models": (),
        "each_predictor": True,
        "publication_lag_days": ("0",),
        "entry": "same_close",
        "trade": 1,
    },
    "lasso50": {"features": ("signals50",), "models": ("lasso",), "horizon": 21, "entry": "same_close"},
}


def _as_for_prices(name: str) -> Any:
    field = ReadOptions.model_fields[name]
    return Field(field.default, description=field.description)


class TimingOptions(TaskOptions, LedgerOptions, TableOptions):
    """Timing"""

    task: ClassVar[str] = "timing"
    positional: ClassVar[tuple[str, ...]] = ("prices",)

    prices: DataSource = Field(
        description="One market's prices or returns, Amit Goyal's predictor file, or a Ken French factor file."
    )
    ticker: str | None = Field(None, description="Which series to time, where the file holds several.")
    target: Literal["return", "log_return", "sign", "classes"] = Field(
        "return", description="What is forecast: the return over cash, its logarithm, its sign, or buy, hold and sell."
    )
    threshold: float | None = Field(
        None,
        gt=0,
        description="For classes: buy above this return and sell below minus it, as a fraction. By default a third of "
        "the first training window is hold.",
    )
    horizon: int = Field(1, ge=1, le=10_000, description="Periods that each forecast covers, and is held for.")
    frequency: Frequency | None = Field(None, description="How often to forecast; by default, on every bar.")
    features: Named = Field(
        None, description="Sets (history, signals50, predictors), expressions or package.module:function."
    )
    predictors: DataSource = Field(None, description="Dated files of outside predictors: yields, ratios, surveys.")
    predictor_columns: Annotated[Several[str], BeforeValidator(as_text)] = Field(
        (), description="What unusual columns of those files hold: date=Month,published=Released."
    )
    publication_lag_days: Annotated[Several[str], BeforeValidator(as_text)] = Field(
        (),
        description="Calendar days from a predictor's date until it was public: 0, or by file name, cpi=20,vix=0. By "
        "default 1 for daily series, 7 for weekly, 45 for monthly, 90 for quarterly and 180 for annual ones.",
    )
    stale_after_days: int = Field(
        450, ge=1, le=36_500, description="Days after publication at which a predictor that was not renewed is dropped."
    )
    trusted_columns: Several[str] = _as_for_prices("trusted_columns")
    each_predictor: bool = Field(
        False, description="Also regress on each feature alone and on all, as Welch and Goyal's table does."
    )
    metric: Literal["mse", "log_loss", "accuracy", "net_sharpe"] | None = Field(
        None, description="What decides the verdict; by default squared error, or log loss for signs and classes."
    )
    train: int | None = Field(
        None,
        ge=5,
        description="Periods in the first training window: 750 days, 260 weeks, 120 months or 20 years, and fewer in a "
        "short file.",
    )
    trade: int | None = Field(None, ge=1, description="Periods between refits; by default a year.")
    window: Literal["rolling", "expanding"] = Field("expanding", description="Whether training keeps all earlier data.")
    split: Day | None = Field(None, description="Train through this date and freeze, in place of walking forward.")
    entry: Timing = Field(
        "next_close", description="When a forecast is traded. same_close reproduces papers and cannot be traded."
    )
    sizing: Literal["sign", "scaled"] = Field(
        "sign",
        description="Hold one unit on the forecast's side, or its size over three times the variance, up to 1.5.",
    )
    long_only: bool = Field(False, description="Hold cash in place of a short position.")
    cost_bps: float = Field(5, ge=0, description="Cost of each unit traded, in basis points.")
    borrow_bps: float = Field(25, ge=0, description="Fee on a short position, in basis points a year.")
    preset: Literal["welch_goyal", "lasso50"] | None = Field(
        None, description="Welch and Goyal's table, or a lasso of 50 signals on 21-day returns."
    )
    duplicates: Literal["refuse", "first", "last"] = _as_for_prices("duplicates")
    splits: Literal["refuse", "adjust", "keep"] = _as_for_prices("splits")

    @property
    def classifies(self) -> bool:
        return self.target in ("sign", "classes")

    @model_validator(mode="after")
    def _refuse_what_cannot_apply(self) -> Self:
        if self.threshold is not None and self.target != "classes":
            raise ValueError("--threshold divides buy, hold and sell. Add --target classes, or drop it.")
        if self.metric == ("mse" if self.classifies else "log_loss"):
            raise ValueError(f"--metric {self.metric} cannot score --target {self.target}. Drop it, or change one.")
        if self.classifies and (self.sizing == "scaled" or self.each_predictor):
            asked = "--each-predictor" if self.each_predictor else "--sizing scaled"
            raise ValueError(f"{asked} needs a forecast of the return. Drop it, or use --target return.")
        if self.split and (self.train or self.trade or self.window == "rolling"):
            raise ValueError("--split trains once, on all before it. Drop it, or drop --train, --trade and --window.")
        if self.split and self.start and self.start <= self.split:
            raise ValueError(f"--start {self.start} is inside the training period, which ends on --split {self.split}.")
        return self

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """What the user set always stands."""
        given = {name: value for name in self.model_fields_set if (value := getattr(self, name)) is not None}
        unused = ("train", "trade") if self.split or "split" in defaults else ()
        return self.parse(**{name: value for name, value in defaults.items() if name not in unused} | given)
