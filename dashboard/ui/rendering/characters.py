"""Showing the characters that would hide in a text, or reorder it."""

import re

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

_REORDERING = "\u202a-\u202e\u2066-\u2069"
_CONTROLS = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f"
_TAGS = "\U000e0000-\U000e007f"
_BLANK = (
    "\xa0\xad\u034f\u061c\u115f\u1160\u1680\u17b4\u17b5\u180b-\u180f\u2000-\u200f\u2028\u2029"
    "\u202f\u205f-\u2065\u206a-\u206f\u2800\u3000\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0080-\U000e0fff"
)
_IN_EXACT_TEXT = re.compile(f"[{_REORDERING}{_CONTROLS}{_TAGS}{_BLANK}]|\r(?!\n)")
# Emoji and several scripts need joiners and marks, so prose keeps those.
_IN_PROSE = re.compile(f"[{_REORDERING}{_CONTROLS}{_TAGS}]")


def _label(found: re.Match[str]) -> str:
    return f'<span class="unseen">U+{ord(found[0]):04X}</span>'


def visible(text: object) -> SafeString:
    """Escapes the text, and names each character that would not show."""
    return mark_safe(_IN_EXACT_TEXT.sub(_label, escape(text)))


def spelt_out(text: str) -> str:
    """For a text area, which cannot mark them: names the characters that would hide in prose."""
    return _IN_PROSE.sub(lambda found: f"[U+{ord(found[0]):04X}]", text)


def hides_characters(text: str) -> bool:
    return _IN_EXACT_TEXT.search(text) is not None


def visible_in_prose(html: str) -> str:
    """For sanitised HTML whose attributes hold only ASCII."""
    return _IN_PROSE.sub(_label, html)
