"""Long texts cut into the sentences that a language model can read."""

import re
import textwrap

LONGEST_WHOLE = 500
"""In characters. A headline or a sentence up to this long is read in one piece."""

_NOT_AN_END = ("Inc", "Corp", "Co", "Ltd", "No", "Mr", "Mrs", "Ms", "Dr", "St", "vs", "approx", "[A-Z]")
_SENTENCE_END = re.compile(
    "".join(rf"(?<!\b{word}\.)" for word in _NOT_AN_END)
    + r"(?:(?<=[.!?])|(?<=[.!?][\"\u201d)])) (?=[^a-z])|(?<=\u3002)"
)
_PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n")
_WORD = re.compile(r"[^\W\d_]{2}")


def squeezed(text: str) -> str:
    return " ".join(text.split())


def passages(text: str) -> list[str]:
    """At least one. Lines of a table, which hold no word, are left out."""
    if len(whole := squeezed(text)) <= LONGEST_WHOLE:
        return [whole]
    found: list[str] = []
    for paragraph in _PARAGRAPH_END.split(text):
        for sentence in _SENTENCE_END.split(squeezed(paragraph)):
            found += _cut(sentence) if len(sentence) > 2 * LONGEST_WHOLE else [sentence]
    return [each for each in found if _WORD.search(each)] or [whole[:LONGEST_WHOLE]]


def _cut(sentence: str) -> list[str]:
    # In stretches, since wrapping one endless word takes time in the square of its length.
    stretch = 100 * LONGEST_WHOLE
    parts = (sentence[first : first + stretch] for first in range(0, len(sentence), stretch))
    return [line for part in parts for line in textwrap.wrap(part, LONGEST_WHOLE, break_on_hyphens=False)]
