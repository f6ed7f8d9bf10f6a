"""Lines of a file as HTML, coloured, with nothing in them left unseen."""

import re
from functools import lru_cache

from django.utils.safestring import SafeString, mark_safe
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token, _TokenType

from dashboard.ui.rendering.characters import visible

SHOWN_LINES = 5000
SHOWN_BYTES = 500_000
# Lexers are regular expressions, which long input can keep busy for a long time.
COLOURED_BYTES = 100_000
_COLOURED_LINE = 1000

_CLASSES = (
    (Token.Comment, "comment"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.String, "string"),
    (Token.Number, "constant"),
    (Token.Name.Builtin, "constant"),
    (Token.Name.Attribute, "constant"),
    (Token.Name.Tag, "constant"),
    (Token.Name.Function, "name"),
    (Token.Name.Class, "name"),
    (Token.Name.Decorator, "name"),
    (Token.Generic.Heading, "name"),
    (Token.Generic.Subheading, "name"),
)
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


def shown_lines(content: bytes) -> tuple[list[str], bool]:
    """As many lines as a page shows, and whether there is more."""
    text = content[:SHOWN_BYTES].decode(errors="surrogateescape")
    lines = text.removesuffix("\n").split("\n") if text else []
    return lines[:SHOWN_LINES], len(content) > SHOWN_BYTES or len(lines) > SHOWN_LINES


@lru_cache(512)
def lexer_for(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found() if found else None


def highlighted(lines: list[str], lexer: Lexer | None) -> list[SafeString]:
    text = "".join(f"{line}\n" for line in lines)
    tokens = [(Token.Text, text)]
    if lexer and max(map(len, lines), default=0) <= _COLOURED_LINE:
        lexed = [(kind, value) for _, kind, value in lexer.get_tokens_unprocessed(text)]
        # A lexer that loses a character would hide it from the reviewer.
        if "".join(value for _, value in lexed) == text:
            tokens = lexed
    html = []
    for kind, value in tokens:
        style = _class(kind)
        parts = (_exact(part) for part in value.split("\n"))
        html.append("\n".join(f'<i class="{style}">{p}</i>' if style and p else p for p in parts))
    return [mark_safe(line) for line in "".join(html).split("\n")[:-1]]


@lru_cache(512)
def _class(kind: _TokenType) -> str:
    return next((name for family, name in _CLASSES if family in kind.split()), "")


def _exact(text: str) -> str:
    return _NOT_UTF8.sub(
        lambda byte: f'<span class="unseen">0x{ord(byte[0]) & 0xFF:X}</span>', visible(text)
    )
