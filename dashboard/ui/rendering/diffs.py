"""The lines that differ between two texts."""

from difflib import SequenceMatcher
from typing import Literal, NamedTuple

_COMPARED_LINES = 1000
"""Matching is quadratic, so longer texts are shown as replaced whole."""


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
