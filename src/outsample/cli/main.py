"""The `outsample` command. Nothing heavy is imported until a command is chosen."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence

import outsample
from outsample.errors import InputError, unknown_name

# Each command is the public function of the same name, with the options class named here.
COMMANDS = {
    "audit": ("Rerun a study on cut-off data to find leaks", "audit:AuditOptions"),
    "demo": ("See a whole study on a simulated market; needs no files", "demo:DemoOptions"),
    "download": ("Fetch prices, index membership, rates or factors", "download:DownloadOptions"),
    "inspect": ("Show how a file was read and what is wrong with it", "inspect:InspectOptions"),
    "learns": ("Does a model get better with more history?", "learns:LearnsOptions"),
    "rank": ("Which assets beat the others next?", "rank.options:RankOptions"),
    "run": ("Run a study file", "run:RunOptions"),
    "trials": ("List and compare what has been tried", "trials:TrialsOptions"),
}

_BAD_INPUT = 2
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return the exit status."""
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        if command in ("-h", "--help", "help"):
            print(_overview())
        elif command == "--version":
            from importlib.metadata import version

            print("outsample", version("outsample"))
        elif command in COMMANDS:
            from outsample.cli.execute import execute

            # The process is about to end, and a last search for garbage would add a third of a second.
            atexit.register(gc.freeze)
            execute(command, *COMMANDS[command], rest)
        else:
            raise unknown_name("command", command, COMMANDS)
    except InputError as error:
        print(f"outsample: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print("outsample: interrupted.", file=sys.stderr)
        return _INTERRUPTED
    return 0


def _overview() -> str:
    commands = "\n".join(f"  {name:<10}{purpose}" for name, (purpose, _) in COMMANDS.items())
    return (
        f"usage: outsample COMMAND [OPTIONS]\n\n{outsample.__doc__}\n\ncommands:\n{commands}\n\n"
        "`outsample COMMAND --help` lists a command's options, and `outsample --version` the version."
    )
