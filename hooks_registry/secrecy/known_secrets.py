"""The spellings of known secrets, indexed so that their number does not slow a search."""

import base64
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property

_MIN_LINE_LENGTH = 16
_OPENING_LENGTH = 4
_KEY_LENGTH = 6
_FEW_FORMS = 200
"""With no more forms than this, a search for each is quicker than looking up each position."""
# A line break in wrapped base64, with the number that a tool may put before the next line.
_WRAP = r"(?:\r?\n|\\n)(?: *\d+[\t:-])?"
_WRAPS = re.compile(_WRAP)

Span = tuple[int, int, str]
"""The start, end and name of a secret in a text."""


def joined_spans(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end, name in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]), joined[-1][2])
        else:
            joined.append((start, end, name))
    return joined


def with_masks(text: str, spans: Iterable[Span]) -> str:
    pieces, done = [], 0
    for start, end, name in spans:
        pieces += [text[done:start], f"[secret:{name}]"]
        done = end
    return "".join(pieces) + text[done:]


class _Form:
    """One way to write a secret, in any case: a host name, for one, is lower-cased."""

    def __init__(self, name: str, text: str, *, wrapped: bool = False) -> None:
        self.name, self.wrapped, self._text = name, wrapped, text
        # In every match once line breaks are gone, and far quicker to look for than a match.
        self.clue = max(re.findall("[A-Za-z0-9]+", text), key=len, default="").lower()

    @cached_property
    def openings(self) -> set[str]:
        heads = itertools.product(*map(_spellings, self._text[:_OPENING_LENGTH]))
        found = {"".join(head) for head in heads}
        if self.wrapped:
            breaks = itertools.product(range(1, _OPENING_LENGTH), "\r\n\\")
            found |= {self._text[:length] + mark for length, mark in breaks}
        return {_folded(opening)[:_OPENING_LENGTH] for opening in found}

    @cached_property
    def longest(self) -> int:
        return sum(len(_spellings(each)[0]) for each in self._text) * (2 if self.wrapped else 1)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        parts = (f"(?:{'|'.join(map(re.escape, _spellings(each)))})" for each in self._text)
        return re.compile((f"(?:{_WRAP})?" if self.wrapped else "").join(parts), re.IGNORECASE)


@cache
def _spellings(character: str) -> list[str]:
    if character.isascii() and character.isalnum():
        return [character]
    percent = "".join(f"%{byte:02X}" for byte in character.encode())
    escaped = json.dumps(character)[1:-1]
    found = {character, percent, percent.lower(), escaped, json.dumps(escaped)[1:-1]}
    found |= {f"\\{character}", f"\\u{ord(character):04x}", f"\\u{ord(character):04X}"}
    found |= {" ": {"+"}, "\n": {"\r\n"}}.get(character, set())
    return sorted(found, key=len, reverse=True)


def _base64_cores(secret: bytes) -> Iterator[str]:
    """The characters that depend on the secret alone, wherever it lies in what was encoded."""
    for shift in range(3):
        first, last = -(-shift * 8 // 6), (shift + len(secret)) * 8 // 6
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(bytes(shift) + secret).decode()[first:last]


def _forms(name: str, secret: str) -> Iterator[_Form]:
    # Tools number and indent lines, so each long line of a key is a secret of its own.
    lines = (line.strip() for line in secret.splitlines())
    for text in {secret, *(line for line in lines if len(line) >= _MIN_LINE_LENGTH)}:
        yield _Form(name, text)
    for core in set(_base64_cores(secret.encode())):
        yield _Form(name, core, wrapped=True)


def _folded(text: str) -> str:
    """Lower case, with each character still at its place."""
    return text.replace("\u0130", "i").lower()


class _Clues:
    def __init__(self, forms: Iterable[_Form]) -> None:
        self._forms = list(forms)
        self._by_key: defaultdict[str, list[_Form]] = defaultdict(list)
        for form in self._forms:
            # By its end, since the keys of one service begin alike.
            self._by_key[form.clue[-_KEY_LENGTH:]].append(form)
        self._key_lengths = set(map(len, self._by_key))

    def found_in(self, lower: str) -> list[_Form]:
        forms = self._forms
        if len(forms) > min(len(lower), _FEW_FORMS) * len(self._key_lengths):
            pieces = (lower[at : at + n] for n in self._key_lengths for at in range(len(lower)))
            keys = set(filter(self._by_key.__contains__, pieces))
            forms = [form for key in keys for form in self._by_key[key]]
        return [form for form in forms if form.clue in lower]


class KnownSecrets:
    """An immutable index of secrets, which threads can share."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self.names = names
        """Each secret's name, by its value."""
        self.longest = max(map(len, names), default=0)

    @cached_property
    def _all_forms(self) -> list[_Form]:
        return [form for secret, name in self.names.items() for form in _forms(name, secret)]

    @cached_property
    def _clues(self) -> tuple[_Clues, _Clues]:
        plain = _Clues(form for form in self._all_forms if not form.wrapped)
        return plain, _Clues(form for form in self._all_forms if form.wrapped)

    def spans(self, text: str) -> Iterator[Span]:
        if not self.names:
            return
        lower, (plain, wrapped) = text.lower(), self._clues
        for form in [*plain.found_in(lower), *wrapped.found_in(_WRAPS.sub("", lower))]:
            for match in form.pattern.finditer(text):
                yield match.start(), match.end(), form.name

    @cached_property
    def nested(self) -> list[tuple[str, str]]:
        found = []
        for value, name in self.names.items():
            if inner := {v: n for v, n in self.names.items() if v != value and v in value}:
                spans = joined_spans(KnownSecrets(inner).spans(value))
                found.append((with_masks(value, spans), f"[secret:{name}]"))
        return found

    @cached_property
    def _reach(self) -> dict[str, int]:
        """By opening, the length of the longest spelling that has it."""
        forms = sorted(self._all_forms, key=lambda form: form.longest)
        return {opening: form.longest for form in forms for opening in form.openings}

    @cached_property
    def _beginnings(self) -> set[str]:
        return {opening[:n] for opening in self._reach for n in range(1, len(opening) + 1)}

    @cached_property
    def _furthest_reach(self) -> int:
        return max(self._reach.values(), default=0)

    def first_unfinished(self, text: str) -> int:
        """Where a secret may have begun that goes on after `text`, or else its length.

        Only a secret's opening is compared, so what is held back tells nobody the rest.
        """
        lower, reach, beginnings = _folded(text), self._reach, self._beginnings
        for start in range(max(0, len(text) - self._furthest_reach), len(text)):
            left = len(text) - start
            for length in range(1, _OPENING_LENGTH + 1):
                if (piece := lower[start : start + length]) not in beginnings:
                    break
                if length == left or reach.get(piece, 0) >= left:
                    return start
        return len(text)
