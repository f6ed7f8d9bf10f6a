"""Splitting and folding text into words, the same way for a transcript and for a query."""

import re
import unicodedata
from bisect import bisect_right
from itertools import accumulate

MAX_CHARACTERS = 200_000
"""How much of one text is indexed. PostgreSQL refuses a tsvector of over a megabyte."""
MAX_WORD = 100

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul have no spaces to split on.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]"
)
# Accents, Hebrew and Arabic vowel points, and what is invisible inside a word.
_OPTIONAL = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\xad\u200b-\u200f\u2060\ufe00-\ufe0f\ufeff]"
)
# Unicode gives these no accent to take off.
_PLAIN = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
)

Phrase = tuple[str, ...]
"""Words that must stand side by side, such as those of a path."""


def _spaced(character: str) -> str:
    category = unicodedata.category(character)
    if category == "So" or (category[0] in "LMN" and _UNSPACED.match(character)):
        return f" {character} "
    return character if category[0] in "LMN" else " "


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        bare = _OPTIONAL.sub("", unicodedata.normalize("NFKD", chr(code)).casefold())
        folded = "".join(map(_spaced, unicodedata.normalize("NFC", bare.translate(_PLAIN))))
        # A sign such as ™ folds into letters, but is no part of the word before it.
        self[code] = f" {folded} " if unicodedata.category(chr(code)) == "So" else folded
        return self[code]


_FOLDING = _Folding()


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text[:MAX_CHARACTERS])


def words(text: str) -> Phrase:
    folded = composed(text).translate(_FOLDING)[: 2 * MAX_CHARACTERS]
    return tuple(word[:MAX_WORD] for word in folded.split())


def phrases(query: str) -> list[Phrase]:
    """Splits a query into phrases. No character is an operator: punctuation only parts words."""
    return list(dict.fromkeys(filter(None, map(words, query.split()))))


def matches(text: str, sought: list[Phrase]) -> list[tuple[int, int]]:
    """Where the phrases first stand in a `composed` text, in order. They may overlap."""
    folded = text.translate(_FOLDING)
    spans = []
    for phrase in sought:
        parts = (re.escape(word) + ("[^ ]*" if len(word) == MAX_WORD else "") for word in phrase)
        found = re.finditer(f"(?<![^ ]){' +'.join(parts)}(?![^ ])", folded)
        spans += [match.span() for match, _ in zip(found, range(20), strict=False)]
    if text.isascii():
        return sorted(spans)
    ends = list(accumulate(map(len, map(_FOLDING.__getitem__, map(ord, text)))))
    return sorted((bisect_right(ends, a), bisect_right(ends, b - 1) + 1) for a, b in spans)
