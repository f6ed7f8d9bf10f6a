"""Replacing secrets, in the spellings that programs give them, with their names."""

import base64
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

MIN_SECRET_LENGTH = 6
_MIN_LINE_LENGTH = 16
_OPENING_LENGTH = 4
# A line break in wrapped base64, with the number that a tool may put before the next line.
_WRAP = r"(?:\r?\n|\\n)(?: *\d+[\t:-])?"
_WRAPS = re.compile(_WRAP)
MASK = re.compile(r"\[secret:([\w-]+)\]")


class _Form:
    """One way to write a secret, in any case: a host name, for one, is lower-cased."""

    def __init__(self, name: str, text: str, *, wrapped: bool = False) -> None:
        self.name = name
        self._parts = [_spellings(character) for character in text]
        self.wrapped = wrapped
        # In every match once line breaks are gone, and far quicker to look for than a match.
        self.clue = max(re.findall("[A-Za-z0-9]+", text), key=len, default="").lower()
        heads = self._parts[:_OPENING_LENGTH]
        self.openings = {"".join(head).lower() for head in itertools.product(*heads)}
        self.longest = sum(max(map(len, part)) for part in self._parts)
        if wrapped:
            breaks = itertools.product(range(1, _OPENING_LENGTH), "\r\n\\")
            self.openings |= {text[:length].lower() + mark for length, mark in breaks}
            self.longest *= 2

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        parts = (f"(?:{'|'.join(map(re.escape, part))})" for part in self._parts)
        return re.compile((f"(?:{_WRAP})?" if self.wrapped else "").join(parts), re.IGNORECASE)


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


def _unfinished(text: str) -> int:
    """Where a secret known only by its shape may have begun: a key block, a key's line, a word."""
    block, line = text.rfind("-----BEGIN"), text.rfind("\n") + 1
    if block >= 0 and "-----END" not in text[block:]:
        return block
    return line if "key" in text[line:].lower() else max(line, text.rfind(" ") + 1)


def _folded(text: str) -> str:
    """Lower case, with each character still at its place."""
    return text.replace("\u0130", "i").lower()


Finder = Callable[[str], Iterable[tuple[int, int, str]]]
"""Gives start, end and name of secrets that it tells by their shape."""


class Masker:
    def __init__(self, secrets: Mapping[str, str] | None = None) -> None:
        self._known: dict[str, str] = {}
        self._forms: list[_Form] = []
        self.finders: list[Finder] = []
        self._masks: set[str] = set()
        self.learn(secrets or {})

    def learn(self, secrets: Mapping[str, str]) -> None:
        for name, value in secrets.items():
            secret = value.strip()
            if len(secret) >= MIN_SECRET_LENGTH and secret not in self._known:
                self._known = {**self._known, secret: name}
                self._forms = [*self._forms, *_forms(name, secret)]
                self._masks.add(f"[secret:{name}]")

    @property
    def longest(self) -> int:
        return max(map(len, self._known), default=0)

    def spans(self, text: str) -> list[tuple[int, int, str]]:
        """Start, end and name of each secret in `text`, in order. Overlapping ones are joined.

        Never of a secret's start or end alone: whoever can see what is masked could then guess
        the rest, a character at a time.
        """
        if len(text) < MIN_SECRET_LENGTH or not (self._forms or self.finders):
            return []
        lower = text.lower()
        unwrapped = _WRAPS.sub("", lower)
        found = sorted(
            [
                *(
                    (match.start(), match.end(), form.name)
                    for form in self._forms
                    if form.clue in (unwrapped if form.wrapped else lower)
                    for match in form.pattern.finditer(text)
                ),
                *(span for find in self.finders for span in find(text)),
            ]
        )
        joined: list[tuple[int, int, str]] = []
        for start, end, name in found:
            if joined and start < joined[-1][1]:
                joined[-1] = (joined[-1][0], max(end, joined[-1][1]), joined[-1][2])
            else:
                joined.append((start, end, name))
        return joined

    def text(self, text: str) -> str:
        pieces, done = [], 0
        for start, end, name in self.spans(text):
            pieces += [text[done:start], f"[secret:{name}]"]
            self._masks.add(pieces[-1])
            done = end
        return "".join(pieces) + text[done:] if pieces else text

    def holds_mask(self, text: str) -> bool:
        """Whether `text` holds a mask that this masker has given out, or has a secret for."""
        return any(mask in text for mask in tuple(self._masks))

    def value(self, value: Any) -> Any:
        """A JSON value, with keys and numbers masked too."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.text(str(key)): self.value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, int) and self.spans(str(value)):
            return self.text(str(value))
        return value

    def settled(self, text: str) -> int:
        """How much of `text` can be masked now, whatever follows it."""
        settled, lower = len(text), _folded(text)
        for form in self._forms:
            earliest = max(0, len(text) - form.longest)
            for opening in form.openings:
                start = lower.find(opening[0], earliest, settled)
                while start != -1 and not opening.startswith(lower[start : start + len(opening)]):
                    start = lower.find(opening[0], start + 1, settled)
                if start != -1:
                    settled = start
        if self.finders:
            settled = min(settled, _unfinished(text))
        return min([settled, *(start for start, end, _ in self.spans(text) if end > settled)])


class StreamMasker:
    """Masks text that arrives in pieces, holding back what could be the start of a secret."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        settled = self._masker.settled(text)
        self._held = text[settled:]
        return self._masker.text(text[:settled])
