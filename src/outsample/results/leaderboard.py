"""The leaderboard, read from a summary, for the terminal and the report alike."""

import math
from collections.abc import Mapping
from typing import Any

from rich.console import Group
from rich.text import Text

from outsample.display import TerminalTable
from outsample.results.content import Table
from outsample.results.formats import Heading

VERDICT_COLOURS = {"beats": "bold green", "loses": "red", "inconclusive": "yellow", "suspect": "bold magenta"}


def leaderboard(summary: Mapping[str, Any]) -> Table:
    """Models, then baselines, each best first on the deciding metric."""
    board = summary["leaderboard"]
    sign = -1 if board["higher_is_better"] else 1

    def place(item: tuple[str, Mapping[str, Any]]) -> tuple[bool, float]:
        value = item[1]["metrics"].get(board["decided_on"])
        return item[1]["role"] == "baseline", math.inf if value is None else sign * value

    entries = summary["entries"]
    given = [word for word in board["verdicts"] if word == "verdict" or any(each[word] for each in entries.values())]
    rows = [
        [
            name,
            *(entry[verdict] or ("baseline" if verdict == "verdict" else "") for verdict in given),
            *(entry["metrics"].get(metric) for metric in board["metrics"]),
        ]
        for name, entry in sorted(entries.items(), key=place)
    ]
    verdicts = [Heading(verdict.replace("_", " ").capitalize()) for verdict in given]
    return Table([Heading("Entry"), *verdicts, *(Heading(*each) for each in board["metrics"].values())], rows)


def terminal_table(table: Table) -> TerminalTable:
    """A report table for the terminal."""
    return TerminalTable(table.headings, table.rows, VERDICT_COLOURS)


def terminal_view(summary: Mapping[str, Any]) -> Group:
    """The verdict in words, the leaderboard, and anything the reader must not miss."""
    return Group(
        Text(summary["headline"], "bold"),
        Text(summary["scope"], "dim"),
        Text(),
        terminal_table(leaderboard(summary)),
        Text(),
        Text(summary["leaderboard"]["units"], "dim"),
        *(Text(f"! {caution}", "yellow") for caution in summary["cautions"]),
    )
