"""The lines that differ between two texts."""

from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal, NamedTuple

_COMPARED_LINES = 1000
"""Matching is quadratic, so longer texts are shown as replaced whole."""
_CONTEXT_LINES = 5


class Line(NamedTuple):
    change: Literal["same", "removed", "added"]
    text: str


def _lines(text: str) -> list[str]:
    # `splitlines` would swallow characters that the reader must see.
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def diff(before: str, after: str) -> list[Line]:
    return diff_lines(_lines(before), _lines(after))


def diff_lines(old: list[str], new: list[str]) -> list[Line]:
    if max(len(old), len(new)) > _COMPARED_LINES:
        return [*(Line("removed", text) for text in old), *(Line("added", text) for text in new)]
    lines: list[Line] = []
    for kind, old_from, old_to, new_from, new_to in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            lines += (Line("same", text) for text in old[old_from:old_to])
        else:
            lines += (Line("removed", text) for text in old[old_from:old_to])
            lines += (Line("added", text) for text in new[new_from:new_to])
    return lines


def folded(lines: list[Line]) -> list[Line]:
    """A diff with one line in the place of each long stretch that is far from any change."""
    stretches = [list(same) for _, same in groupby(lines, lambda line: line.change == "same")]
    shown: list[Line] = []
    for place, stretch in enumerate(stretches):
        head = _CONTEXT_LINES if place else 0
        tail = _CONTEXT_LINES if place < len(stretches) - 1 else 0
        hidden = len(stretch) - head - tail
        if stretch[0].change == "same" and (head or tail) and hidden > _CONTEXT_LINES:
            stretch[head : head + hidden] = [Line("same", f"⋯ {hidden} unchanged lines")]
        shown += stretch
    return shown
