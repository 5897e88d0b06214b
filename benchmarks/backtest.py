"""A warm long-short backtest of 500 names by 5,000 days, beside vectorbt. The market is simulated."""

import tempfile
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import HERE, best_of, measure, peer_python

from outsample.data.simulate import simulate_market
from outsample.portfolio.backtest import backtest
from outsample.portfolio.ledger import trade
from outsample.portfolio.market import Market
from outsample.portfolio.options import BookOptions
from outsample.portfolio.targets import plan

OPTIONS = BookOptions(borrow_bps=0)


def market_of(assets: int, days: int):
    """Closes alone, filled forward, since vectorbt has no rule for gaps and delistings; and 5-day reversal."""
    panel = simulate_market(assets, days, seed=0)
    last_bar = np.maximum.accumulate(np.where(panel.has_bar, np.arange(days)[:, None], 0), axis=0)
    close = np.take_along_axis(panel.close, last_bar, axis=0)
    scores = np.full(panel.shape, np.nan, np.float32)
    # The last dates have no scores, so that both books end flat.
    scores[5:-3] = np.where(panel.has_bar[5:-3], 1 - close[5:-3] / close[:-8], np.nan)
    return replace(panel, close=close, volume=None, delisting_return=None), scores


def run(panel, scores):
    return backtest(Market.of(replace(panel), OPTIONS), scores, OPTIONS).net


def main() -> None:
    panel, scores = market_of(500, 5000)
    with tempfile.TemporaryDirectory() as folder:
        inputs = Path(folder) / "inputs.npz"
        np.savez(
            inputs, dates=panel.dates, close=panel.close, scores=scores, top=OPTIONS.top, cost_bps=OPTIONS.cost_bps
        )
        peer = measure([peer_python("vectorbt", "vectorbt>=1.2,<1.3"), HERE / "peer_vectorbt.py", inputs])
    profit = run(panel, scores).sum()
    market = Market.of(panel, OPTIONS)
    targets = plan(market, scores, OPTIONS)
    print(f"{'500 x 5,000, warm':24}{'Outsample s':>12}{'vectorbt ' + peer['version'] + ' s':>18}{'ratio':>8}")
    for work, ours, theirs in [
        ("scores to net returns", best_of(lambda: run(panel, scores), 5), peer["total_s"]),
        ("weights to net returns", best_of(lambda: trade(market, targets).net, 5), peer["simulate_s"]),
    ]:
        print(f"{work:24}{ours:12.4f}{theirs:18.3f}{theirs / ours:7.1f}x")
    print(f"{'total net return':24}{profit:12.6f}{peer['profit']:18.6f}")
    if abs(profit - peer["profit"]) > 1e-6:
        raise SystemExit("The two books differ, so the times do not compare.")

    for assets in (500, 5000):
        wide = replace(panel, tickers=tuple(map(str, range(assets))), close=np.tile(panel.close, assets // 500))
        noise = np.random.default_rng(0).random(wide.shape, np.float32)
        seconds = best_of(lambda wide=wide, noise=noise: run(wide, noise))
        tracemalloc.start()
        run(wide, noise)
        print(f"{assets:,} names: {seconds:.3f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB beyond the inputs")
        tracemalloc.stop()


if __name__ == "__main__":
    main()
