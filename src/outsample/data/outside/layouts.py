"""The published monthly panels, whose timing is known from their column names."""

from collections.abc import Collection, Iterable
from typing import Literal

Pairing = Literal["same", "next"]
"""Whether a row's characteristics predict the return of its own period or of the next."""

_GU_KELLY_XIU = {"mvel1", "betasq", "chmom", "baspread", "idiovol", "retvol", "std_dolvol", "pricedelay", "sic2"}
_ALSO_THEIRS = {"mom1m", "mom6m", "mom12m", "mom36m", "dolvol", "maxret", "turn", "std_turn", "ill", "indmom", "agr"}
_OPEN_SOURCE = {"streversal", "assetgrowth", "bmdec", "idiovol3f", "lrreversal", "accruals", "shareiss1y", "high52"}


def published_pairing(names: Iterable[str]) -> Pairing | None:
    """`same` for Gu, Kelly and Xiu's already lagged layout, `next` for Open Source Asset Pricing's, else None."""
    written = set(names)
    lower = {name.lower() for name in written}
    if "permno" not in lower:
        return None
    if "yyyymm" in lower:
        return "next"
    # Taking unlagged rows for lagged ones would leak, so the letter case of the keys, which no export from CRSP mixes
    # in this way, counts only beside one of the authors' names.
    keyed_alike = {"permno", "DATE"} <= written and written & (_GU_KELLY_XIU | _ALSO_THEIRS)
    return "same" if keyed_alike or len(lower & _GU_KELLY_XIU) >= 2 else None


def has_published_signals(names: Collection[str]) -> bool:
    lower = {name.lower() for name in names}
    return max(len(lower & _GU_KELLY_XIU), len(lower & _OPEN_SOURCE)) >= 2
