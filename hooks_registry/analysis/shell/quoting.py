"""Splits a word into its parts by bash's rules of quoting."""

import re
from abc import ABC, abstractmethod

from hooks_registry.analysis.shell.reading import Unreadable, deeper
from hooks_registry.analysis.shell.syntax import (
    Arithmetic,
    Array,
    Parameter,
    ParsedScript,
    Part,
    Parts,
    Substitution,
    TextPart,
)

# Runs of plain text, in each place that has rules of its own.
_BARE = re.compile(r"""[^ \t\n;&|()<>\\'"$`]+""")
_IN_QUOTES = re.compile(r'[^\\"$`]+')
_IN_HEREDOC = re.compile(r"[^\\$`]+")
_IN_BRACES = re.compile(r"""[^}\\'"$`]+""")
_IN_QUOTED_BRACES = re.compile(r'[^}\\"$`]+')
_IN_PARENTHESES = re.compile(r"""[^()\\'"$`]+""")
_ESCAPABLE = {_IN_QUOTES: '$`"\\', _IN_HEREDOC: "$`\\", _IN_QUOTED_BRACES: '$`"\\}'}

_VARIABLE = re.compile(r"[A-Za-z_]\w*|[\d@*#?$!-]", re.ASCII)
_BRACED = re.compile(
    r"([#!]?)([A-Za-z_]\w*|\d+|[@*#?$!-])(?:\[([\w@*]+)\])?(:?[-=+?]|##?|%%?|//?|)", re.ASCII
)
_SINGLE = re.compile(r"'([^']*)'")
_ANSI = re.compile(r"\$'((?:[^'\\]|\\.)*)'", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)
_ESCAPE = re.compile(r"\\(x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8}|[0-7]{1,3}|.)")
_LETTERS = dict(zip("abefnrtv\\'\"", "\a\b\x1b\f\n\r\t\v\\'\"", strict=True))
_GAP = re.compile(r"(?:[ \t\n]|\\\n|#[^\n]*)*")


def unescaped(text: str) -> str:
    """Backslash escapes as `$'…'` and printf read them. A NUL becomes a line break."""

    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] in "01234567":
            number = int(code, 8)
        elif len(code) > 1:
            number = int(code[1:], 16)
        else:
            return _LETTERS.get(code, escape[0])
        return chr(number or 10) if number < 0xD800 else "?"

    return _ESCAPE.sub(character, text)


class WordScanner(ABC):
    """A cursor in a command line that reads words. `Scanner` adds statements."""

    def __init__(self, source: str, depth: int) -> None:
        self.source = source
        self.at = 0
        self.depth = depth

    @abstractmethod
    def script(self, *, closed: bool = False) -> ParsedScript:
        """The statements from here to the end, or to the `)` that closes them."""

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.source, self.at):
            self.at = found.end()
        return found

    def skip(self, text: str) -> bool:
        if found := self.source.startswith(text, self.at):
            self.at += len(text)
        return found

    def expect(self, text: str) -> None:
        if not self.skip(text):
            raise Unreadable(f"a closing {text} is missing")

    def word(self) -> Parts:
        parts = self._parts(_BARE)
        while True:
            last = parts[-1] if parts else None
            ending = last.text[-1:] if isinstance(last, TextPart) and not last.quoted else ""
            if self.skip("<(") or self.skip(">("):
                opener = self.source[self.at - 2]
                parts.append(Substitution(self.script(closed=True), True, opener))
            elif ending == "=" and self.skip("("):
                parts.append(self._array())
            elif isinstance(last, TextPart) and ending in tuple("?*+@!") and self.skip("("):
                # An extended glob counts as `*`, which matches no less.
                runs = [part for part in self._parenthesised() if not isinstance(part, TextPart)]
                parts[-1:] = [TextPart(last.text[:-1] + "*", False), *runs]
            else:
                return tuple(parts)
            parts += self._parts(_BARE)

    def heredoc_body(self) -> Parts:
        return tuple(self._parts(_IN_HEREDOC))

    def arithmetic(self) -> Arithmetic | None:
        """`((…))`, unless it proves to be one subshell opening inside another."""
        start = self.at
        if not self.skip("(("):
            return None
        inside = self._parenthesised()
        if self.skip(")"):
            return Arithmetic(tuple(inside))
        if any(not isinstance(part, TextPart | Parameter) for part in inside):
            raise Unreadable("it is unclear whether (( starts arithmetic or a subshell")
        self.at = start
        return None

    def _parts(self, plain: re.Pattern[str]) -> list[Part]:
        quoted = plain in _ESCAPABLE
        parts: list[Part] = []
        while True:
            if run := self.take(plain):
                last = parts[-1] if parts else None
                if isinstance(last, TextPart) and not last.quoted and not quoted:
                    parts[-1] = TextPart(last.text + run[0], False)
                else:
                    parts.append(TextPart(run[0], quoted))
            character = self.source[self.at : self.at + 1]
            if character == "\\":
                following = self.source[self.at + 1 : self.at + 2]
                self.at += 1 + len(following)
                if following != "\n":
                    kept = not following or (quoted and following not in _ESCAPABLE[plain])
                    parts.append(TextPart("\\" * kept + following, True))
            elif character == "$":
                parts += self._dollar(quoted)
            elif character == "`":
                parts.append(self._backticks(quoted))
            elif character == "'":
                parts.append(TextPart(self._enclosed(_SINGLE, "'"), True))
            elif character == '"' and plain is not _IN_QUOTES:
                self.at += 1
                parts += self._until(_IN_QUOTES, '"') or [TextPart("", True)]
            else:
                return parts

    def _until(self, plain: re.Pattern[str], closing: str) -> list[Part]:
        self.depth = deeper(self.depth)
        parts = self._parts(plain)
        self.expect(closing)
        self.depth -= 1
        return parts

    def _enclosed(self, pattern: re.Pattern[str], closing: str) -> str:
        if found := self.take(pattern):
            return found[1]
        raise Unreadable(f"a closing {closing} is missing")

    def _dollar(self, quoted: bool) -> list[Part]:
        if not quoted and self.source.startswith("$'", self.at):
            return [TextPart(unescaped(self._enclosed(_ANSI, "'")), True)]
        self.at += 1
        while self.skip("\\\n"):
            pass
        if name := self.take(_VARIABLE):
            return [Parameter(name[0], quoted)]
        if arithmetic := self.arithmetic():
            return [arithmetic]
        if self.skip("("):
            return [Substitution(self.script(closed=True), quoted)]
        if self.skip("{"):
            if not (head := self.take(_BRACED)):
                raise Unreadable("a ${…} names no variable")
            operand = self._until(_IN_QUOTED_BRACES if quoted else _IN_BRACES, "}")
            return [Parameter(head[2], quoted, head[1], head[3] or "", head[4], tuple(operand))]
        translated = not quoted and self.source.startswith('"', self.at)
        return [] if translated else [TextPart("$", True)]

    def _backticks(self, quoted: bool) -> Substitution:
        escaped = r'\\([$`\\"])' if quoted else r"\\([$`\\])"
        inside = re.sub(escaped, r"\1", self._enclosed(_BACKTICKS, "`"))
        return Substitution(type(self)(inside, deeper(self.depth)).script(), quoted)

    def _parenthesised(self) -> list[Part]:
        self.depth = deeper(self.depth)
        parts = self._parts(_IN_PARENTHESES)
        while self.skip("("):
            parts += self._parenthesised() + self._parts(_IN_PARENTHESES)
        self.expect(")")
        self.depth -= 1
        return parts

    def _array(self) -> Array:
        self.depth = deeper(self.depth)
        items = []
        while self.take(_GAP) and (item := self.word()):
            items.append(item)
        self.expect(")")
        self.depth -= 1
        return Array(tuple(items))
