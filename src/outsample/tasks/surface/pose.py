"""A chain as a problem: one fold holds out quotes, and another holds out whole expiries."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.data.chains.chain import Chain
from outsample.data.chains.clock import DAYS_PER_YEAR
from outsample.data.chains.quotes import Quotes, usable_quotes
from outsample.errors import InputError
from outsample.models.surfaces.arbitrage import Grid
from outsample.models.surfaces.smiles import FEATURES, QUOTE_COLUMNS
from outsample.problem.problem import Columns, Problem, RowIndex
from outsample.problem.splits import Fold

LABEL = "volatility"
FEWEST_DAYS, LEAST_DELTA = 7, 0.05
_FEWEST_TRAINING = 4
_VALIDATION_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Posed:
    """The problem's rows are the quotes, and then the points of the grid, which have no label."""

    quotes: Quotes
    grid: Grid
    problem: Problem
    held_quotes: RowIndex
    held_expiries: RowIndex
    """The quotes of every second expiry, never the first or the last."""

    @classmethod
    def of(cls, chain: Chain, share: float) -> Self:
        quotes = usable_quotes(chain, _held_out(chain.contracts, share))
        frame = quotes.frame
        held, expiry = frame["held_out"].to_numpy(), frame["expires"].rank("dense").to_numpy()
        if not held.any() or np.sum(~held) < _FEWEST_TRAINING:
            raise InputError(
                f"{chain.table.name} has {len(frame):,} usable quotes, too few to fit some and score others. "
                "Give a chain with more strikes."
            )
        half_spread = (pl.col("ask_volatility") - pl.col("bid_volatility")) / 2
        table, label = frame.select(*FEATURES, half_spread).to_numpy(), frame[LABEL].to_numpy()
        grid = Grid.over(table[:, 0], table[:, 1], table[:, 2], label * np.sqrt(table[:, 1]))
        points = np.pad(grid.rows, ((0, 0), (0, 1)))
        table = np.vstack([table, points])
        inputs = {"quotes": Columns(table, QUOTE_COLUMNS), "features": Columns(table[:, :3].copy(), FEATURES)}
        problem = Problem(inputs, {LABEL: np.append(label, np.full(len(points), np.nan))})
        between = np.flatnonzero((expiry % 2 == 0) & (expiry < expiry.max()))
        return cls(quotes, grid, problem, np.flatnonzero(held), between)

    @property
    def folds(self) -> list[Fold]:
        on_grid = np.arange(len(self.quotes.frame), len(self.problem))
        second = [self.fold(self.held_expiries)] if len(self.held_expiries) else []
        return [self.fold(np.append(self.held_quotes, on_grid)), *second]

    def fold(self, test: RowIndex) -> Fold:
        """Every other quote trains."""
        train = np.setdiff1d(np.arange(len(self.quotes.frame)), test)
        validation = np.random.default_rng(1).permutation(train)[: max(int(_VALIDATION_SHARE * len(train)), 1)]
        return Fold(train, np.sort(validation), test)

    @property
    def liquid(self) -> NDArray[np.bool_]:
        """The quotes that the headline covers. Elsewhere one tick of the price is whole points of volatility."""
        frame = self.quotes.frame
        return ((frame["years"] * DAYS_PER_YEAR >= FEWEST_DAYS - 1e-9) & (frame["delta"] >= LEAST_DELTA)).to_numpy()


def _held_out(contracts: pl.DataFrame, share: float) -> NDArray[np.bool_]:
    """By strike, call and put together, and before any price is read, so that parity can leave them out too."""
    strikes = contracts.filter(pl.col("fault").is_null()).select("expires", "strike").unique(maintain_order=True)
    drawn = strikes.with_columns(draw=np.random.default_rng(0).random(len(strikes)))
    held = drawn.select("expires", "strike", held=(pl.col("draw").rank() <= (pl.len() * share).round()).over("expires"))
    return (
        contracts.join(held, on=["expires", "strike"], how="left", maintain_order="left")["held"]
        .fill_null(False)
        .to_numpy()
    )
