"""CRSP's conventions, in its legacy and CIZ layouts."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from outsample.data.columns import name_key
from outsample.data.panel import Grid
from outsample.data.reading.roles import Roles

PERFORMANCE_DELISTING_RETURN = -0.3
"""Customary where a delisting for poor performance has no recorded return (Shumway, 1997)."""
_PERFORMANCE_CODES = [500, 520, *range(551, 575), 580, 584]
_MISSING_CODES = [-44, -55, -66, -77, -88, -99]
_CIZ_RETURNS = ("dlyret", "mthret")
_COMMON_STOCK = {
    "shrcd": ["10", "11"],
    "exchcd": ["1", "2", "3"],
    "sharetype": ["NS"],
    "securitytype": ["EQTY"],
    "securitysubtype": ["COM"],
    "usincflg": ["Y"],
    "primaryexch": ["N", "A", "Q"],
    "issuertype": ["ACOR", "CORP"],
}
_FLAGS = (*_COMMON_STOCK, "dlstcd", "dlydelflg")


@dataclass(frozen=True)
class Extract:
    flags: dict[str, str]
    """The column of each flag that is present."""
    is_ciz: bool

    @property
    def columns(self) -> list[str]:
        return list(self.flags.values())

    def describe(self, *, common_only: bool) -> str:
        layout = "CIZ, whose returns include delistings" if self.is_ciz else "legacy"
        screens = [name for key, name in self.flags.items() if key in _COMMON_STOCK]
        return layout + (f"; common stock by {', '.join(screens)}" if screens and common_only else "")

    def apply(self, frame: pl.DataFrame, values: dict[str, Grid], *, common_only: bool) -> None:
        """Replace codes in `values` by what they stand for."""

        def flag(key: str) -> pl.Series:
            text = frame[self.flags[key]].cast(pl.String).str.strip_chars().str.to_uppercase()
            return text.str.replace(r"\.0$", "").replace("", None)

        # A negative price is the midpoint of bid and ask, and zero is no price.
        for role in {"open", "high", "low", "close"} & set(values):
            values[role] = np.where(values[role] == 0, np.nan, np.abs(values[role]))
        for role in {"return", "delisting_return"} & set(values):
            # Any other value below -1 means returns in percent, which are refused later.
            values[role] = np.where(np.isin(np.trunc(values[role]), _MISSING_CODES), np.nan, values[role])
        unknown = np.full(len(frame), np.nan)
        if "dlydelflg" in self.flags and "return" in values:
            delisted = (flag("dlydelflg") == "Y").fill_null(False).to_numpy()
            values["delisting_return"] = np.where(delisted, values["return"], np.nan)
            for role in set(values) - {"delisting_return"}:
                values[role] = np.where(delisted, np.nan, values[role])
        elif self.is_ciz and "return" in values:
            # Nothing more is lost after the last return, wherever that turns out to be.
            values["delisting_return"] = np.where(np.isnan(values["return"]), np.nan, 0.0)
        elif "dlstcd" in self.flags:
            failed = flag("dlstcd").is_in(list(map(str, _PERFORMANCE_CODES))).fill_null(False).to_numpy()
            known = values.get("delisting_return", unknown)
            values["assumed_delisting"] = np.where(failed & np.isnan(known), PERFORMANCE_DELISTING_RETURN, np.nan)
        if common_only and (
            screens := [flag(key).is_in(_COMMON_STOCK[key]) for key in self.flags if key in _COMMON_STOCK]
        ):
            values["eligible"] = pl.select(pl.all_horizontal(screens)).to_series().cast(pl.Float64).to_numpy()


def find_extract(roles: Roles) -> Extract | None:
    keys = {name_key(name): name for name in roles.header.names}
    is_ciz = any(name in keys for name in _CIZ_RETURNS)
    if not (is_ciz or "dlyprc" in keys or "dlret" in keys or {"prc", "ret"} <= set(keys) or _by_permno(keys)):
        return None
    return Extract({key: keys[key] for key in _FLAGS if key in keys}, is_ciz)


def _by_permno(keys: dict[str, str]) -> bool:
    return "permno" in keys and ("prc" in keys or "ret" in keys)
