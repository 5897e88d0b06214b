"""A progress bar with the time left, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_SECONDS_BETWEEN_LINES = 20


@contextmanager
def progress_bar(title: str, total: int, *, shown: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work done. A log file gets an occasional line instead of a bar."""
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    columns = TextColumn(title), BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("left")
    with Progress(
        *columns, console=console, transient=True, disable=not (shown and live), speed_estimate_period=600
    ) as bar:
        task = bar.add_task(title, total=total)
        last_line = time.monotonic()

        def advance(amount: int) -> None:
            nonlocal last_line
            bar.advance(task, amount)
            if shown and not live and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line, state = time.monotonic(), bar.tasks[0]
                if state.time_remaining:
                    console.print(f"{title}: {state.percentage:.0f}% done, about {state.time_remaining:.0f} s left")

        yield advance
