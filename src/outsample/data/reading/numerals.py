"""Numbers as people write them: `$1,234.50`, `1.234,5`, `(3.2)`, `22.3K`, `5%`."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import polars as pl

from outsample.errors import InputError

MISSING_WORDS = ("", ".", "-", "--", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None")
MISSING = (
    r"(?i)^(?:|[.?]|[-\u2013\u2014]+|n[./]?[adm]\.?|-?nan|nat|null|none|nil|missing|unknown|<na>|\\n"
    r"|#n/?a.*|#[\w/]+[!?]|#nv)$"
)
_CURRENCY = r"(?i)^(?:[a-z]{1,2}\$|usd|eur|gbp|chf|jpy|inr|rs\.?)|\p{Sc}|(?:usd|eur|gbp|gbx|chf|jpy|inr|zł|kr)$"
_POWERS = {"%": -2, "k": 3, "tsd": 3, "m": 6, "mn": 6, "mio": 6, "b": 9, "bn": 9, "mrd": 9, "t": 12}
_SUFFIX = rf"(?i)({'|'.join(_POWERS)})\.?$"
_MARKS = {"point": (".", ","), "comma": (",", ".")}


def _grammar(mark: str) -> str:
    decimal, thousands = _MARKS[mark]
    # Groups of two are India's lakhs and crores.
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}})"
    return rf"^[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?$"


def _bare(text: pl.Series) -> pl.Series:
    """Without currency, spaces and accountants' brackets, and with any suffix as an exponent."""
    text = text.str.normalize("NFKC").str.replace_all(r"[\s'\u2019]", "").str.replace_all(_CURRENCY, "")
    text = text.str.replace("\u2212", "-").str.replace(r"^\((.+)\)$|^([\d.,]+)-$", "-$1$2")
    power = text.str.extract(_SUFFIX).str.to_lowercase().replace({word: f"e{n}" for word, n in _POWERS.items()})
    return text.str.replace(_SUFFIX, "") + power.fill_null("")


def read_numbers(text: pl.Series, mark: str) -> pl.Series:
    """Text as numbers, null where it is none."""
    decimal, thousands = _MARKS[mark]
    plain = text.str.strip_chars()
    if mark == "comma":
        plain = plain.str.replace_many([",", "."], [".", ","])
    numbers = plain.cast(pl.Float64, strict=False)
    hard = (numbers.is_null() & text.is_not_null()).arg_true()
    hard = hard.filter(~text.gather(hard).is_in(MISSING_WORDS)) if len(hard) else hard
    if len(hard):
        bare = _bare(text.gather(hard))
        cleaned = bare.str.replace_all(thousands, "", literal=True).str.replace(decimal, ".", literal=True)
        valid = bare.str.contains(_grammar(mark))
        numbers = numbers.scatter(hard, cleaned.cast(pl.Float64, strict=False).set(~valid, None))
    return numbers.fill_nan(None)


def unreadable(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The positions of cells that are neither a number nor a word for a missing one."""
    empty = (numbers.is_null() & text.is_not_null()).arg_true()
    return empty.filter(~text.gather(empty).str.strip_chars().str.contains(MISSING)) if len(empty) else empty


def count_numbers(columns: Sequence[pl.Series]) -> tuple[dict[str, int], dict[str, int]]:
    """For each column of text, how many cells are numbers under either mark, and how many are other words."""
    if not columns:
        return {}, {}
    text = pl.concat(columns, rechunk=True)
    owner = np.repeat(np.arange(len(columns)), [len(column) for column in columns])
    is_number = text.cast(pl.Float64, strict=False).is_not_null().to_numpy().copy()
    words = np.flatnonzero(~is_number & text.is_not_null().to_numpy())
    for mark in ("comma", "point"):
        if len(words):
            numbers = read_numbers(rest := text.gather(words), mark)
            is_number[words] = numbers.is_not_null().to_numpy()
            words = words[unreadable(rest, numbers).to_numpy()]
    names = [column.name for column in columns]
    of_numbers, of_words = (np.bincount(owner[each], minlength=len(names)).tolist() for each in (is_number, words))
    return dict(zip(names, of_numbers, strict=True)), dict(zip(names, of_words, strict=True))


class DecimalMark:
    """Learns a table's decimal mark from the numbers that can be read in only one way."""

    def __init__(self, given: str | None, separator: str | None) -> None:
        self.mark = given
        self._given = given
        self._separator = separator
        self._own: dict[str, str] = {}

    def learn(self, columns: Iterable[pl.Series]) -> None:
        for text in () if self._given else columns:
            if text.name not in self._own and (mark := _evidence(text)):
                self._own[text.name] = mark
                self.mark = self.mark or mark

    def of(self, text: pl.Series, place: Callable[[int], str], *, whole: bool = False) -> str:
        """The mark of one column. `whole` says that it counts things, so that 1,234 can only be thousands."""
        if mark := self._own.get(text.name, self.mark):
            return mark
        # A lone 1.234 is a plain decimal, except among semicolons, which are the sign of a decimal comma.
        sign = "[,.]" if self._separator == ";" else ","
        doubtful = text.str.contains(rf"^\W*[1-9]\d{{0,2}}{sign}\d{{3}}\W*$").arg_true()
        if not len(doubtful):
            return "point"
        value = text[doubtful[0]]
        if whole:
            return "point" if "," in value else "comma"
        raise InputError(
            f"{place(doubtful[0])}: {value!r} in column {text.name!r} may have a decimal mark or a thousands mark, "
            "and no other number settles it. Say which mark is the decimal one: --decimal point or --decimal comma."
        )


def _evidence(text: pl.Series) -> str | None:
    for part in (text.head(500), text.slice(500)):
        if len(marked := part.filter(part.str.contains_any([",", "."]))):
            bare = _bare(marked)
            point, comma = (bare.str.contains(_grammar(mark)) for mark in _MARKS)
            if lead := int((point & ~comma).sum()) - int((comma & ~point).sum()):
                return "point" if lead > 0 else "comma"
    return None


def not_a_number(place: str, text: pl.Series, position: int, remedy: str = "") -> InputError:
    return InputError(
        f"{place}: {text[position][:60]!r} in column {text.name!r} is not a number like the others. "
        f"Correct it or leave the cell empty{remedy}."
    )
