"""How values and results are shown. Files and the API hold fractions; only the display converts."""

import math
from typing import Any

from rich.console import Console

_WIDTH = 110


def show(value: Any, spec: str = "") -> str:
    """A value as text; a dash where there is none."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return "\N{EN DASH}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str) or not spec:
        return str(value)
    text = format(value, spec)
    return text if text.strip("+-0.%") else text.lstrip("+-")


class Printable:
    """Makes a class with `__rich__` print in Python as it does from the command."""

    def __repr__(self) -> str:
        console = Console(color_system=None, force_jupyter=False, width=_WIDTH)
        with console.capture() as captured:
            console.print(self)
        return "\n".join(line.rstrip() for line in captured.get().splitlines())
