"""What a user's function refers to, read from its bytecode, and whether it reaches outside the process."""

import dis
import inspect
import re
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

_READS_OUTSIDE = re.compile(
    r"open|load(txt|mat|_(?!state_dict)\w+)?|read(lines?|_\w+)?|scan_\w+|collect|genfromtxt|fromfile|memmap|"
    r"from_pretrained|fetch\w*|download|connect|now|utcnow|today"
)
_HIDES_CODE = {"eval", "exec", "globals", "input", "open", "__import__"}
_OUTSIDE_MODULES = {
    *("os", "sys", "io", "glob", "pathlib", "shutil", "shelve", "configparser", "subprocess", "importlib", "inspect"),
    *("socket", "http", "urllib", "requests", "httpx", "sqlite3", "sqlalchemy", "duckdb", "posix", "nt", "ctypes"),
}


class UnknowableError(Exception):
    """What an object does cannot be told from the object. The message says why, after its name."""


@cache
def is_library_file(path: str) -> bool:
    """Whether it belongs to Python or to an installed package. Any other may be edited between two runs."""
    file = Path(path)
    installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return installed or path.startswith("<frozen") or file.is_relative_to(sysconfig.get_path("stdlib"))


def is_users(module_name: str) -> bool:
    """Whether a module is a script, a notebook or the user's own source."""
    package = module_name.partition(".")[0]
    if package == "outsample" or module_name in sys.builtin_module_names:
        return False
    file = getattr(sys.modules.get(module_name), "__file__", None)
    if not file and package != "__main__":
        # Compiled libraries make modules that have no file, and one imported inside a function is not loaded yet.
        file = getattr(sys.modules.get(package), "__file__", None) or _origin(package)
    return package == "__main__" or not (file and is_library_file(file))


def _origin(package: str) -> str | None:
    spec = None if package in sys.modules else find_spec(package)
    return spec.origin if spec else None


def check_module(name: str) -> None:
    if name.partition(".")[0] in _OUTSIDE_MODULES:
        raise UnknowableError(f"uses {name}, and so may read outside its inputs")


def check_name(name: str) -> None:
    if _READS_OUTSIDE.fullmatch(name):
        raise UnknowableError(f"calls `{name}`, and so may read outside its inputs")


def referred_to(function: FunctionType, *, vouched: bool) -> Iterator[Any]:
    """The globals that it reads and the names of the packages that it imports; `helpers.scale` is followed to `scale`.

    Unless `vouched` for, a function that may read a file, the network or the date is refused.
    """
    for code in _nested(function.__code__):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            if step.opname == "IMPORT_NAME":
                if steps[at - 2].argval or is_users(step.argval):
                    raise UnknowableError(f"imports your {step.argval or 'own module'} inside a function")
                if not vouched:
                    check_module(step.argval)
                yield Package(step.argval)
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                if step.argval in function.__globals__:
                    yield _followed(function.__globals__[step.argval], steps[at + 1 :])
                elif step.argval in _HIDES_CODE and not vouched:
                    raise UnknowableError(f"calls `{step.argval}`, and so may read outside its inputs")
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM") and not vouched:
                check_name(step.argval)


class Package(str):
    """The name of a library's module."""


def _followed(value: Any, later: list[dis.Instruction]) -> Any:
    for step in later:
        if not (inspect.ismodule(value) and is_users(value.__name__)):
            break
        if step.opname not in ("LOAD_ATTR", "LOAD_METHOD"):
            break
        value = getattr(value, step.argval, None)
    return value


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
