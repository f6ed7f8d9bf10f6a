"""The part of a text that shows why it was found."""

import re
from typing import NamedTuple

from sessions.review.digest.words import Phrase, composed, matches

BEFORE = 50
LENGTH = 220


class Piece(NamedTuple):
    text: str
    match: bool


def snippet(text: str, sought: list[Phrase]) -> list[Piece]:
    text = composed(text)
    spans = matches(text, sought)
    first, first_end = max(spans, key=lambda span: _variety(text, spans, span), default=(0, 0))
    start = max(first - BEFORE, 0)
    if start and (space := re.search(r"\s", text[start:first])):
        start += space.end()
    end = max(start + LENGTH, first_end)
    pieces, reached = [Piece("…" if start else "", False)], start
    for begins, ends in spans:
        if ends > reached and begins < end:
            pieces.append(Piece(text[reached:begins], False))
            pieces.append(Piece(text[max(begins, reached) : ends], True))
            reached = ends
    pieces.append(Piece(text[reached:end] + ("…" if max(end, reached) < len(text) else ""), False))
    return [Piece(re.sub(r"\s+", " ", piece.text), piece.match) for piece in pieces if piece.text]


def _variety(text: str, spans: list[tuple[int, int]], first: tuple[int, int]) -> int:
    """How many different matches a snippet that starts at `first` would show."""
    return len({text[a:b].lower() for a, b in spans if 0 <= a - first[0] < LENGTH - BEFORE})
