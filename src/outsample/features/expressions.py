"""From the text of an expression to nodes. Python's parser reads the text; nothing in it is ever run."""

import ast
import math
import re
import warnings
from difflib import get_close_matches
from functools import reduce
from typing import NamedTuple

import numpy as np

from outsample.data.panel import Panel
from outsample.errors import InputError
from outsample.features import cells, operators
from outsample.features.fields import FIELDS, why_absent
from outsample.features.graph import Node, constant, grid, in_order, step
from outsample.features.operators import SETTINGS, Function
from outsample.features.spellings import HINTS, own_name, without_dollars

MAX_CHARACTERS = 4000
MAX_DEPTH = 100
MAX_REACH_BARS = 20_000
MAX_STEPS = 100_000
"""For all the expressions of a study together. Alpha158 has about a thousand."""

_SHOWN_CHARACTERS = 50
_ARITHMETIC = {
    ast.Add: np.add,
    ast.Sub: cells.subtract,
    ast.Mult: np.multiply,
    ast.Div: cells.divide,
    ast.Pow: cells.power,
}
_TESTS = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_LOGIC = {ast.And: np.logical_and, ast.BitAnd: np.logical_and, ast.Or: np.logical_or, ast.BitOr: np.logical_or}
_TOO_DEEP = f"An expression may nest at most {MAX_DEPTH} levels deep. Split it, or write a Python function."
_UNDATED_LABELS = ("sector", "industry", "subindustry", "sub_industry")


class Series(NamedTuple):
    node: Node
    lookback: int
    """Earlier bars in a full window."""


class Expressions:
    """Reads expressions about one panel."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._functions = operators.functions(panel.frequency)
        self._text = ""
        self._steps: dict[Node, None] = {}

    def read(self, text: str) -> Series:
        self._text = re.sub(r"\s", " ", text).strip()
        if len(self._text) > MAX_CHARACTERS:
            cause = f"An expression may have at most {MAX_CHARACTERS:,} characters. Write a Python function instead."
            raise self._fault_at(MAX_CHARACTERS, MAX_CHARACTERS + 1, cause)
        self._text = without_dollars(self._text)
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self._text, mode="eval")
        except SyntaxError as error:
            start = error.offset - 1 if error.offset else len(self._text)
            cause = _TOO_DEEP if "too many nested" in error.msg else f"Cannot read this: {error.msg.rstrip('.?')}."
            raise self._fault_at(start, start + 1, cause) from None
        except (RecursionError, MemoryError):
            raise self._fault_at(0, 1, _TOO_DEEP) from None
        except ValueError as error:
            raise self._fault_at(0, 1, f"Cannot read this: {error}.") from None
        series = self._series(tree.body, 1)
        if len(in_order([series.node], self._steps)) > MAX_STEPS:
            raise self._fault(tree.body, f"With this one the features take over {MAX_STEPS:,} steps. Leave some out.")
        return series

    def _fault_at(self, start: int, stop: int, cause: str) -> InputError:
        first, stop = max(start - _SHOWN_CHARACTERS, 0), min(stop, start + _SHOWN_CHARACTERS)
        before = ("..." if first else "") + self._text[first:start]
        after = self._text[start : stop + 20] + ("..." if len(self._text) > stop + 20 else "")
        return InputError(f"{cause}\n  {before}{after}\n  {' ' * len(before)}{'^' * max(stop - start, 1)}")

    def _fault(self, tree: ast.expr, cause: str) -> InputError:
        # The parser counts bytes.
        start, stop = (len(self._text.encode()[:at].decode()) for at in (tree.col_offset, tree.end_col_offset))
        return self._fault_at(start, stop, cause)

    def _series(self, tree: ast.expr, depth: int) -> Series:
        if depth > MAX_DEPTH:
            raise self._fault(tree, _TOO_DEEP)
        if (number := self._number(tree)) is not None:
            return Series(constant(number), 0)
        match tree:
            case ast.Name(id=name) if name in FIELDS:
                if cause := why_absent(name, self._panel):
                    raise self._fault(tree, cause)
                return Series(operators.field(name, self._panel), int(name == "returns"))
            case ast.Name(id=name) | ast.Constant(value=str(name)):
                return self._characteristic(tree, name)
            case ast.Call(func=ast.Name(id=name)):
                return self._call(tree, name, depth)
        operands = [self._series(each, depth + 1) for each in self._operands(tree)]
        return Series(self._operate(tree, [each.node for each in operands]), max(each.lookback for each in operands))

    def _number(self, tree: ast.expr) -> float | None:
        match tree:
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as operand):
                number = self._number(operand)
                return None if number is None else -number
            case ast.Constant(value=int(value) | float(value)):
                if value > 1e300:
                    raise self._fault(tree, "This number is too large.")
                return float(value)
        return None

    def _characteristic(self, tree: ast.expr, name: str) -> Series:
        if name in self._panel.characteristics:
            return Series(grid("characteristic", name), 0)
        if name in self._functions:
            raise self._fault(tree, f"{name} is a function: write {name}({self._functions[name].arguments}).")
        if name.lower() in _UNDATED_LABELS:
            raise self._fault(
                tree,
                f"The panel has no dated {name!r}. Today's labels tell which firms survived, so groups must be a "
                "characteristic with dates, or an expression such as cs_bucket(dollar_volume, 5).",
            )
        known = [each for each in FIELDS if not why_absent(each, self._panel)] + list(self._panel.characteristics)
        raise self._fault(tree, _unknown("name", name, known))

    def _operands(self, tree: ast.expr) -> list[ast.expr]:
        match tree:
            case ast.UnaryOp(operand=operand):
                return [operand]
            case ast.BinOp(op=ast.BitXor()):
                raise self._fault(tree, "Write a power as x ** y.")
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr()) if not (_is_test(tree.left) and _is_test(tree.right)):
                raise self._fault(tree, "& and | bind tighter than comparisons. Write 'and' or 'or' instead.")
            case ast.BinOp(op=op, left=left, right=right) if type(op) in _ARITHMETIC or type(op) in _LOGIC:
                return [left, right]
            case ast.BoolOp(values=values):
                return values
            case ast.Compare(left=left, ops=ops, comparators=others) if all(type(op) in _TESTS for op in ops):
                return [left, *others]
            case ast.IfExp(test=test, body=then, orelse=otherwise):
                return [test, then, otherwise]
        raise self._fault(
            tree,
            "An expression holds only numbers, fields, functions such as lag(close, 5), + - * / **, comparisons, "
            "'and', 'or' and 'not'.",
        )

    def _operate(self, tree: ast.expr, nodes: list[Node]) -> Node:
        match tree:
            case ast.UnaryOp(op=ast.UAdd()):
                return nodes[0]
            case ast.UnaryOp(op=ast.USub()):
                return step(np.negative, *nodes)
            case ast.UnaryOp():
                return operators.compare(np.equal, nodes[0], constant(0))
            case ast.BinOp(op=ast.Pow()) if nodes[1] is constant(2):
                return step(np.square, nodes[0])
            case ast.BinOp(op=op) if type(op) in _ARITHMETIC:
                return step(_ARITHMETIC[type(op)], *nodes)
            case ast.BinOp(op=logic) | ast.BoolOp(op=logic):
                return reduce(lambda x, y: step(cells.compare, x, y, _LOGIC[type(logic)]), nodes)
            case ast.Compare(ops=ops):
                tests = [operators.compare(_TESTS[type(op)], *nodes[at : at + 2]) for at, op in enumerate(ops)]
                return reduce(lambda x, y: step(cells.compare, x, y, np.logical_and), tests)
        return step(cells.where, *nodes)

    def _call(self, tree: ast.Call, name: str, depth: int) -> Series:
        function = self._functions.get(own_name(name, self._functions))
        if function is None:
            raise self._fault(tree.func, _unknown("function", name, list(self._functions)))
        wanted = function.arguments.split(", ")
        given = dict(zip(wanted, tree.args, strict=False)) | {str(each.arg): each.value for each in tree.keywords}
        if len(tree.args) + len(tree.keywords) != len(wanted) or set(given) != set(wanted):
            raise self._fault(tree, f"Wrong arguments. Write {own_name(name, self._functions)}({function.arguments}).")
        series = {each: self._series(given[each], depth + 1) for each in wanted if each not in SETTINGS}
        settings = {each: self._setting(given[each], each, function) for each in wanted if each in SETTINGS}
        node = function.build(*(each.node for each in series.values()), *settings.values())
        if node.reach > MAX_REACH_BARS:
            raise self._fault(tree, f"An expression may reach back at most {MAX_REACH_BARS:,} bars. Shorten a window.")
        own = sum(SETTINGS[each].lookback(value) for each, value in settings.items())
        return Series(node, own + max(each.lookback for each in series.values()))

    def _setting(self, tree: ast.expr, name: str, function: Function) -> float:
        setting, number = SETTINGS[name], self._number(tree)
        low = function.least_window if name == "window" else setting.low
        if number is not None and low <= number <= setting.high and (not setting.whole or number == math.floor(number)):
            return int(number) if setting.whole else number
        future = "A negative lag or window would read the future. " if name in ("bars", "window") else ""
        raise self._fault(
            tree,
            f"{future if number is not None and number < 0 else ''}Here `{name}` must be a plain "
            f"{'whole ' if setting.whole else ''}number from {low:,} to {setting.high:,}.",
        )


def _is_test(tree: ast.expr) -> bool:
    if isinstance(tree, ast.BinOp | ast.UnaryOp):
        return isinstance(tree.op, ast.BitAnd | ast.BitOr | ast.Invert | ast.Not)
    return isinstance(tree, ast.Compare | ast.BoolOp)


def _unknown(what: str, name: str, known: list[str]) -> str:
    # Other tools write `CLOSE` and `Mean`, whose nearest spelling is found only in lower case.
    near = get_close_matches(name, known, n=1) or get_close_matches(name.lower(), known, n=1)
    meant = (what == "function" and HINTS.get(name.lower())) or "".join(map(repr, near))
    return f"Unknown {what} {name!r}.{f' Did you mean {meant}?' if meant else ''} Choose from: {', '.join(known)}."
