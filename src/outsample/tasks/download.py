"""`outsample download`: public data into a folder, ready for the other commands."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from rich.text import Text

from outsample.display import Printable
from outsample.fitting.progress import progress_bar
from outsample.options import Day, Options, Several

if TYPE_CHECKING:
    from outsample.data.download.services import Services

_MOST_NAMES = 20_000
# Names go into addresses and file names.
_SAFE_NAME = re.compile(r"[A-Za-z0-9^][A-Za-z0-9^=&._ -]{0,79}")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,79}")
_EXAMPLES = {"prices": "AAPL MSFT", "options": "SPY", "fred": "DGS10", "french": "F-F_Research_Data_Factors"}
_DATED = ("sp500", "prices", "treasury")


class DownloadOptions(Options):
    """What to download"""

    positional = ("what", "names")

    what: Literal["sp500", "prices", "options", "members", "treasury", "fred", "french", "vix"] = Field(
        description="sp500 (members and their prices), prices, options, members, treasury, fred, french or vix."
    )
    names: Several[str] = Field(
        (), max_length=_MOST_NAMES, description="Tickers for prices and options, series for fred, files for french."
    )
    out: Annotated[Path, AfterValidator(Path.expanduser)] = Field(
        Path("data"), description="The folder to write. An earlier download of the same name moves to earlier/ in it."
    )
    start: Day | None = Field(None, description="The first date, for sp500, prices and treasury; by default all.")
    end: Day | None = Field(None, description="The last date; by default the latest finished day.")
    refresh: bool = Field(False, description="Ask the services again instead of using today's cached replies.")
    progress: bool = Field(True, description="Show progress and the time left.")

    @model_validator(mode="after")
    def _fits_the_source(self) -> Self:
        if self.what in _EXAMPLES and not self.names:
            raise ValueError(f"Say which, as in: outsample download {self.what} {_EXAMPLES[self.what]}")
        if self.what not in _EXAMPLES and self.names:
            raise ValueError(f"{self.what} takes no names, and got {self.names[0]!r}. The folder goes after --out.")
        for name in self.names:
            if not (_SAFE_NAME if self.what in ("prices", "options") else _PLAIN_NAME).fullmatch(name):
                raise ValueError(f"{name[:80]!r} is not a name for {self.what}, such as {_EXAMPLES[self.what]}.")
        if (self.start or self.end) and self.what not in _DATED:
            raise ValueError(f"{self.what} comes whole. --start and --end are for {', '.join(_DATED)}.")
        if self.start and self.end and self.start > self.end:
            raise ValueError(f"--start {self.start} is after --end {self.end}. Swap them.")
        return self


@dataclass(frozen=True, repr=False)
class Downloaded(Printable):
    """What was saved, what was not to be had, and what to run next."""

    files: dict[Path, str]
    """Each file, with a line on what it holds."""
    absent: tuple[str, ...]
    notes: tuple[str, ...]
    command: str | None

    def __rich__(self) -> Text:
        saved = "\n".join(f"Saved {path}: {summary}" for path, summary in self.files.items())
        text = Text("\n\n".join([saved, *self.notes]))
        if self.command:
            # Broken by hand, since a line wrapped to the terminal's width could not be pasted.
            text.append("\n\nNext:\n").append(re.sub(r" (?=--[a-z-]+ )", r" \\\n    ", self.command), "bold")
        return text


def download(what: str, names: Any = (), *, services: "Services | None" = None, **options: Any) -> Downloaded:
    """Fetch prices, option chains, S&P 500 membership, Treasury yields, FRED series, French's factors or the VIX.

    The options are those of `DownloadOptions`. `services` replaces the addresses and the source of quotes.
    """
    chosen = DownloadOptions.parse(what=what, names=names, **options)
    # Imported here so that `--help` stays quick.
    from outsample.data.download.request import Request
    from outsample.data.download.services import Services

    request = Request(
        chosen.what,
        chosen.names,
        chosen.start,
        chosen.end,
        services or Services(),
        lambda total: progress_bar("Downloading", total, shown=chosen.progress),
    )
    haul = request.save_to(chosen.out, refresh=chosen.refresh)
    words = [str(chosen.out / word) if word in haul.files else word for word in haul.command]
    return Downloaded(
        {chosen.out / name: file.summary for name, file in haul.files.items()},
        tuple(haul.absent),
        tuple(haul.notes),
        shlex.join(["outsample", *words]) if words else None,
    )
