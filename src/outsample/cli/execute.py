"""From typed arguments to the function of the same name, and its result to the screen."""

import os
import sys
from collections.abc import Sequence
from datetime import datetime
from importlib import import_module
from pathlib import Path

from rich.console import Console

import outsample
from outsample.cli.parser import parse
from outsample.tasks.options import Saved
from outsample.tasks.study_file import ExtendsStudy, read_study

_WIDTH_OF_A_LOG = 120


def execute(command: str, purpose: str, options_path: str, arguments: Sequence[str]) -> None:
    """Parse, run and print."""
    module, _, name = options_path.partition(":")
    options = getattr(import_module(f"outsample.{module}"), name)
    # The process id keeps apart commands that start in the same second.
    out = f"runs/{command}-{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}"
    if issubclass(options, ExtendsStudy) and arguments and not arguments[0].startswith("-"):
        study = read_study(Path(arguments[0]))
        options, out = options.with_options_of(study.options), study.values.get("out", out)
    values = parse(command, purpose, options, arguments)
    if issubclass(options, Saved):
        values.setdefault("out", out)
    console = Console(width=None if sys.stdout.isatty() else _WIDTH_OF_A_LOG, highlight=False)
    console.print(getattr(outsample, command)(**values))
    if issubclass(options, Saved):
        console.print(f"\nReport: {Path(values['out'], 'report.html')}", markup=False, emoji=False, soft_wrap=True)
