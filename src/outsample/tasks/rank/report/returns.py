"""What the books earned, and where it came from."""

from collections.abc import Callable, Sequence

import numpy as np

from outsample.display import show
from outsample.portfolio.backtest import capacity, capacity_curve, drawdown
from outsample.portfolio.ledger import Series
from outsample.portfolio.market import BASIS_POINT
from outsample.results.charts import bars, lines
from outsample.results.content import Block, Chart, Section, Table
from outsample.results.formats import COUNT, METRICS, PER_PERIOD, SHARE, Heading
from outsample.tasks.rank.run import Run
from outsample.tasks.rank.study import BASELINES
from outsample.tasks.rank.words import TIMINGS

_CAPITALS = tuple(10.0 ** np.arange(4, 8.5, 0.5))


def _metric_table(run: Run, names: Sequence[str]) -> Table:
    rows = [[entry, *(metrics[name] for name in names)] for entry, metrics in run.metrics.items()]
    return Table([Heading("Entry"), *(METRICS[name] for name in names)], rows)


def equity(run: Run) -> Section:
    long_only = run.study.options.long_only

    def chart(title: str, series: str, path: Callable[[Series], Series], wide: bool = False) -> Chart:
        market = run.scored.universe if long_only else 0
        shown = {name: path(run.scored.outcomes[name].mean(series) - market) for name in (*run.charted, *BASELINES)}
        return lines(title, run.scored.dates, shown, style=run.style, spec=SHARE, wide=wide)

    text = "Running totals on a fixed unit of capital a side, not compounded, averaged over seeds. Baselines are grey."
    if long_only:
        text += (
            " Returns are over the equal-weight universe, which is what the `cash` baseline holds in a long-only book."
        )
    return Section(
        "Returns",
        [
            text,
            chart("Before costs", "gross", np.cumsum),
            chart("After costs", "net", np.cumsum),
            chart("Drawdown before costs", "gross", drawdown),
            chart("Drawdown after costs", "net", drawdown),
        ],
    )


def deciles(run: Run) -> Section:
    ladder = run.scored.outcomes[run.lead].deciles
    text = (
        "An AUC of 0.50 is a coin toss, and 0.51 can still pay: AUC grades every pair of names, while the book bets "
        f"only on the ends of the ranking. With an AUC of {show(run.metrics[run.lead]['auc'], '.3f')}, the "
        f"top tenth by {run.lead} returns {show(ladder[-1] - ladder[0], PER_PERIOD)} against its bottom tenth over "
        "each holding period."
    )
    series = {name: run.scored.outcomes[name].deciles for name in run.charted}
    title, x_title = "Return over the average name, before costs", "Decile of score, lowest first"
    chart = bars(title, range(1, 11), series, style=run.style, spec=PER_PERIOD, x_title=x_title, wide=True)
    return Section("Return by decile", [text, chart])


def years(run: Run) -> Section:
    calendar, year_of = np.unique(run.scored.dates.astype("datetime64[Y]").astype(int) + 1970, return_inverse=True)
    periods = np.bincount(year_of)

    def yearly(name: str, series: str) -> Series:
        return np.bincount(year_of, run.scored.outcomes[name].mean(series)) / periods

    charts = [
        lines(
            f"{title}, per {run.period}",
            calendar,
            {name: yearly(name, series) for name in run.charted},
            style=run.style,
            spec=PER_PERIOD,
        )
        for title, series in (("Before costs", "gross"), ("After costs", "net"))
    ]
    entries = [*run.charted, *BASELINES[1:]]
    table = Table(
        [
            Heading("Year"),
            Heading(f"{run.period.capitalize()}s", COUNT),
            *(Heading(name, PER_PERIOD) for name in entries),
        ],
        list(zip(calendar, periods, *(yearly(name, "net") for name in entries), strict=True)),
        f"Net return per {run.period} by year, baselines included",
        folded=True,
    )
    return Section("Year by year", [*charts, table])


def costs(run: Run) -> Section:
    options, outcomes = run.study.options, run.scored.outcomes
    rates = np.linspace(0, max(10, 2 * options.cost_bps), 11)
    net_at = {
        name: outcomes[name].mean("net").mean()
        + outcomes[name].mean("turnover").mean() * (options.cost_bps - rates) * BASIS_POINT
        for name in (*run.charted, *BASELINES)
    }
    blocks: list[Block] = [
        "Break-even is the cost per unit traded at which a book nets nothing. This study charges "
        f"{options.cost_bps:g} bp.",
        lines(
            f"Net return per {run.period}, by cost",
            rates,
            net_at,
            style=run.style,
            spec=PER_PERIOD,
            x_title="Basis points a trade",
        ),
    ]
    curves = {name: [capacity_curve(each, _CAPITALS) for each in outcomes[name].backtests] for name in run.charted}
    if curves[run.lead][0] is not None:
        by_capital = {name: np.mean(np.array(each), axis=0) for name, each in curves.items()}
        title = f"Capacity: net return per {run.period} with market impact"
        blocks.append(
            lines(title, _CAPITALS, by_capital, style=run.style, spec=PER_PERIOD, x_title="Capital a side", log_x=True)
        )
        if room := np.mean([capacity(each) or 0 for each in outcomes[run.lead].backtests]):
            blocks.append(
                f"Market impact would take the last of the net return of {run.lead} at about "
                f"{float(f'{room:.2g}'):,.0f} a side."
            )
    blocks.append(_metric_table(run, ("gross_mean", "turnover", "net_mean", "net_t", "break_even_bps")))
    if options.cost_aware:
        blocks.append(_paces(run))
    return Section("Costs", blocks)


def _paces(run: Run) -> Table:
    paces = (Heading(name, "g") for name in ("Rebalance every", "Smoothing", "Buffer"))
    return Table(
        [Heading("Entry"), Heading("Fold opens"), *paces, Heading("Net on earlier dates", PER_PERIOD)],
        [
            [name, choice.fold_start, *choice.pace, choice.validation_net_mean]
            for name, outcome in run.scored.outcomes.items()
            for choice in outcome.choices
        ],
        "The pace that each book chose for each fold, from returns already realised",
        folded=True,
    )


def timing(run: Run) -> Section:
    outcomes = run.scored.outcomes
    timings = [each for each in TIMINGS if each in outcomes["cash"].by_timing]
    means = {name: np.mean([outcome.by_timing[each] for each in timings], axis=2) for name, outcome in outcomes.items()}
    labels = [TIMINGS[each].removeprefix("the ") for each in timings]
    gross = {name: means[name][:, 0] for name in run.charted}
    headings = [Heading(f"{kind}, {label}", PER_PERIOD) for kind in ("Gross", "Net") for label in labels]
    return Section(
        "When the book trades",
        [
            "The same scores, traded at each time. The same close is what most papers report; nobody can trade a close "
            "on a signal that is computed from it.",
            bars(f"Return per {run.period}, before costs", labels, gross, style=run.style, spec=PER_PERIOD, wide=True),
            Table([Heading("Entry"), *headings], [[name, *each.T.ravel()] for name, each in means.items()]),
        ],
    )


def exposure(run: Run) -> Section:
    text = (
        "Beta is to the equal-weight universe, which returned "
        f"{show(run.scored.universe.mean(), PER_PERIOD)} a {run.period}. The legs are before costs, and "
        "each carries the market's own move."
    )
    names = ("beta", "long_mean", "short_mean", "volatility", "max_drawdown")
    return Section("Market exposure and legs", [text, _metric_table(run, names)])
