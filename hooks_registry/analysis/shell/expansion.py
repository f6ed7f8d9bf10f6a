"""Expands written words as bash would: braces, `~`, variables, substitutions and splitting."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

import bracex

from hooks_registry.analysis.shell.reading import (
    MAGIC,
    MAX_EXPANDED,
    MAX_WORDS,
    NAME,
    UNKNOWN,
    Unreadable,
    Word,
    joined,
    sources_of,
    unquoted_word,
)
from hooks_registry.analysis.shell.state import ANYTHING, ShellState, Value
from hooks_registry.analysis.shell.syntax import (
    Arithmetic,
    Array,
    Parameter,
    Parts,
    Substitution,
    TextPart,
)

_SPECIAL = re.compile(r"[~{*?\[]")
_TILDE = re.compile(r"^((?:[A-Za-z_]\w*=)?)~([\w.+-]*)(?=/|$)")
_LONG_RANGE = re.compile(r"\{-?\d+\.\.-?\d{2,}(?:\.\.\d+)?\}")
_MASK = 0xF0000
_MAX_BRACES = 256
_MAX_TRIMMED = 500


class Budget:
    """Bounds the work on a line whose variables or loops multiply its words."""

    def __init__(self) -> None:
        self.words, self.characters = MAX_WORDS, MAX_EXPANDED

    def spend(self, text: str) -> None:
        self.words -= 1
        self.characters -= len(text)
        if self.words < 0 or self.characters < 0:
            raise Unreadable("it expands to too many words")


class _Piece(NamedTuple):
    word: Word
    quoted: bool


class Expander:
    """Expands words in one shell state. `substitute` gives the output of a `$(…)`."""

    def __init__(
        self,
        state: ShellState,
        substitute: Callable[[Substitution, ShellState], Word],
        budget: Budget,
    ) -> None:
        self.state = state
        self._substitute = substitute
        self._budget = budget

    def fields(self, parts: Parts) -> list[Word]:
        """The arguments that one written word becomes."""
        first = parts[0]
        if len(parts) == 1 and isinstance(first, TextPart) and not _SPECIAL.search(first.text):
            self._budget.spend(first.text)
            return [Word(first.text)]
        words = []
        for variant in _braces(parts):
            pieces: list[_Piece] = []
            for piece in [*self._pieces(variant, split=True), None]:
                if piece is not None:
                    pieces.append(piece)
                elif pieces:
                    words.append(_assembled(pieces, globs=True))
                    pieces = []
        return words

    def single(self, parts: Parts) -> Word:
        """A word that is neither split nor matched against files, such as a variable's value."""
        pieces = [p or _Piece(Word(" "), True) for p in self._pieces(parts, split=False)]
        return _assembled(pieces, globs=False)

    def value(self, parts: Parts) -> Value:
        if parts and isinstance(array := parts[-1], Array):
            return tuple(word for item in array.items for word in self.fields(item))
        return (self.single(parts),)

    def _pieces(self, parts: Parts, *, split: bool) -> Iterator[_Piece | None]:
        """The expanded pieces of a word, with None where it splits into two arguments."""
        for place, part in enumerate(parts):
            if isinstance(part, TextPart):
                text = part.text
                self._budget.spend(text)
                if not place and not part.quoted and "~" in text:
                    text = _TILDE.sub(self._home, text)
                yield _Piece(Word(text), part.quoted)
            elif isinstance(part, Arithmetic):
                self.single(part.inside)
                yield _Piece(Word(NAME), True)
            elif isinstance(part, Array):
                yield _Piece(joined(self.value((part,))), True)
            else:
                substituted = isinstance(part, Substitution)
                words = (
                    (self._substitute(part, self.state),)
                    if isinstance(part, Substitution)
                    else self._parameter(part)
                )
                if split and not part.quoted:
                    words = tuple(field for word in words for field in self._split(word))
                elif substituted and split and NAME in words[0].text:
                    words = (unquoted_word(words[0].text, words[0].sources),)
                for index, word in enumerate(words):
                    self._budget.spend(word.text)
                    if index:
                        yield None
                    if word.text or part.quoted:
                        yield _Piece(word, part.quoted)

    def _split(self, word: Word) -> list[Word]:
        if not (separators := self.state.text("IFS")):
            return [word]
        texts = re.split(f"[{re.escape(separators)}]+", word.text)
        return [unquoted_word(text, word.sources) for text in texts]

    def _home(self, tilde: re.Match[str]) -> str:
        variable = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(tilde[2])
        other = "/root" if tilde[2] == "root" else os.path.join("/home", tilde[2])
        return tilde[1] + (self.state.text(variable) if variable else other)

    def _parameter(self, part: Parameter) -> Value:
        value = self.state.get("@" if part.name == "*" else part.name)
        operand = self.single(part.operand) if part.operand else Word("")
        if part.prefix:
            return (Word(NAME),) if part.prefix == "#" else (ANYTHING,)
        if value is not None and part.name not in "@*" and part.subscript not in ("@", "*"):
            if part.subscript.isdigit() or not part.subscript:
                value = value[int(part.subscript[:6] or 0) :][:1]
            elif len(value) > 1:
                value = (Word(UNKNOWN, sources=sources_of(value)),)
        operator = part.operator.lstrip(":")
        empty = not value or (part.operator.startswith(":") and not value[0].text)
        if operator in ("-", "=") and empty:
            if operator == "=":
                self.state = self.state.having({part.name: (operand,)})
            return (operand,)
        if operator == "+":
            return (Word(""),) if empty and value is not None else (operand,)
        if value is None:
            return (ANYTHING,)
        if not value and part.name != "@" and part.subscript != "@":
            return (Word(""),)
        if operator in ("-", "=", "?") or not (operator or part.operand):
            return value
        return tuple(word.part(_edited(word.text, operator, operand.text)) for word in value)


def _edited(text: str, operator: str, operand: str) -> str:
    """`${name%suffix}`, `${name#prefix}` and `${name/old/new}`."""
    if UNKNOWN in text + operand or len(text) + len(operand) > _MAX_TRIMMED or not operator:
        return UNKNOWN
    if operator[0] == "/":
        old, _, new = operand.partition("/")
        plain = old and not MAGIC.search(old) and old[0] not in "#%"
        return text.replace(old, new, -1 if operator == "//" else 1) if plain else UNKNOWN
    cuts = range(len(text) + 1)
    for cut in cuts if operator in ("#", "%%") else reversed(cuts):
        gone, kept = (text[:cut], text[cut:]) if operator[0] == "#" else (text[cut:], text[:cut])
        if fnmatchcase(gone, operand):
            return kept
    return text


def _assembled(pieces: list[_Piece], *, globs: bool) -> Word:
    text = "".join(piece.word.text for piece in pieces)
    bare = "".join("_" if quoted else word.text for word, quoted in pieces) if globs else ""
    pattern = ""
    if MAGIC.search(bare) or any(piece.word.pattern for piece in pieces):
        pattern = "".join(
            word.pattern or (glob.escape(word.text) if quoted else word.text)
            for word, quoted in pieces
        )
    return Word(text, pattern, sources_of(piece.word for piece in pieces))


def _braces(parts: Parts) -> list[Parts]:
    bare = [part.text if isinstance(part, TextPart) and not part.quoted else None for part in parts]
    if not any(text and "{" in text for text in bare):
        return [parts]
    masked = "".join(chr(_MASK + at) if text is None else text for at, text in enumerate(bare))
    if "," not in masked and ".." not in masked:
        return [parts]
    if masked.count("{") > 16 or any(text and max(text) >= chr(_MASK) for text in bare):
        raise Unreadable("a word holds too many braces")
    try:
        variants = bracex.expand(_LONG_RANGE.sub(NAME, masked), limit=_MAX_BRACES)
    except bracex.ExpansionLimitException:
        raise Unreadable(f"braces expand to more than {_MAX_BRACES} words") from None
    return [
        tuple(
            parts[ord(run[0]) - _MASK] if ord(run[0]) >= _MASK else TextPart(run, False)
            for run in re.split(f"([{chr(_MASK)}-\U0010ffff])", variant)
            if run
        )
        for variant in variants
    ]
