"""The steps that compute features. Asking twice for the same step gives the same node, so it is computed once.

A node reads its inputs on its own date or earlier: there is no kind of node that could read a later one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from outsample.features import cells

# Far more nodes than one study has; forgetting one would cost only its sharing.
shared = lru_cache(maxsize=2**17)


class Kind(Enum):
    GRID = auto()
    """Read from outside: `settings` holds its key."""
    SHIFT = auto()
    """Its input `back` dates earlier; a view, which costs nothing."""
    CELLS = auto()
    """`kernel(*inputs, *settings, out)` on flat arrays."""
    HISTORY = auto()
    """The same on grids, where each input has `back` more dates than the output."""
    DATES = auto()
    """The same on grids that hold every member."""


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    kind: Kind
    kernel: Callable[..., object] | None
    inputs: tuple["Node", ...]
    settings: tuple[Any, ...]
    back: int
    reach: int
    """How many dates back it reads, through all its inputs."""


@shared
def _node(
    kind: Kind, kernel: Callable[..., object] | None, inputs: tuple[Node, ...], settings: tuple[Any, ...], back: int
) -> Node:
    return Node(kind, kernel, inputs, settings, back, back + max((each.reach for each in inputs), default=0))


def step(kernel: Callable[..., object], *arguments: Any, kind: Kind = Kind.CELLS, back: int = 0) -> Node:
    """A call of `kernel`, whose arguments are nodes and then plain settings."""
    inputs = tuple(each for each in arguments if isinstance(each, Node))
    return _node(kind, kernel, inputs, arguments[len(inputs) :], back)


def grid(*key: str) -> Node:
    return _node(Kind.GRID, None, (), key, 0)


def constant(value: float) -> Node:
    return step(cells.constant, float(value))


def shift(node: Node, bars: int) -> Node:
    if bars < 0:
        raise ValueError("A shift cannot look forward.")
    return _node(Kind.SHIFT, None, (node,), (), bars) if bars and node.kernel is not cells.constant else node


def in_order(outputs: list[Node], ordered: dict[Node, None]) -> dict[Node, None]:
    """Add to `ordered` every node that `outputs` need, each after its inputs."""
    pending = outputs[::-1]
    while pending:
        waiting = [each for each in pending[-1].inputs if each not in ordered]
        if waiting:
            pending.extend(waiting[::-1])
        else:
            ordered[pending.pop()] = None
    return ordered
