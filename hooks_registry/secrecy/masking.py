"""Replacing secrets, in the spellings that programs give them, with their names."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from hooks_registry.secrecy.known_secrets import KnownSecrets, Span, joined_spans, with_masks

MIN_SECRET_LENGTH = 6
MASK = re.compile(r"\[secret:([\w-]+)\]")
# A private key's body follows its header, and each of its lines the last, within this distance.
_KEY_GAP = 300
_KEY_LINE = re.compile("[A-Za-z0-9+/=]{20}")
_SHORT_HOLD = 256

Finder = Callable[[str], Iterable[Span]]
"""Gives start, end and name of secrets that it tells by their shape."""

Secrets = Mapping[str, str] | Iterable[tuple[str, str]]
"""Values by name, or pairs of name and value where a name has had several."""


def _unfinished(text: str, end: int) -> int:
    """Where a secret known only by its shape may have begun: a key block, a key's line, a word."""
    block, near = text.rfind("-----BEGIN", 0, end), end - _KEY_GAP
    is_open = block >= 0 and text.find("-----END", block, end) < 0
    if is_open and (block > near or _KEY_LINE.search(text, near, end)):
        return block
    line = text.rfind("\n", 0, end) + 1
    return line if "key" in text[line:end].lower() else max(line, text.rfind(" ", line, end) + 1)


class Masker:
    """Replaces known secrets, and whatever its `finders` recognise, with `[secret:NAME]`."""

    def __init__(self, secrets: Secrets | None = None, *, parent: "Masker | None" = None) -> None:
        """With a `parent`, the two share their secrets, later ones too, but not their finders."""
        self._parent = parent
        self._own = KnownSecrets({})
        self.finders: list[Finder] = []
        self._given_out: set[str] = set()
        self.learn(secrets or {})

    @property
    def _known(self) -> KnownSecrets:
        return self._parent._known if self._parent else self._own

    def learn(self, secrets: Secrets) -> None:
        if self._parent:
            self._parent.learn(secrets)
            return
        names = dict(self._own.names)
        for name, value in secrets.items() if isinstance(secrets, Mapping) else secrets:
            if len(value.strip()) >= MIN_SECRET_LENGTH:
                names.setdefault(value.strip(), name)
        if len(names) > len(self._own.names):
            self._own = KnownSecrets(names)

    @property
    def longest(self) -> int:
        return self._known.longest

    def spans(self, text: str) -> list[Span]:
        """Start, end and name of each secret in `text`, in order. Overlapping ones are joined.

        Never of a secret's start or end alone: whoever can see what is masked could then guess
        the rest, a character at a time.
        """
        if len(text) < MIN_SECRET_LENGTH:
            return []
        by_shape = (span for find in self.finders for span in find(text))
        return joined_spans([*self._known.spans(text), *by_shape])

    def text(self, text: str) -> str:
        spans = self.spans(text)
        self._given_out.update(f"[secret:{name}]" for _, _, name in spans)
        return with_masks(text, spans)

    def around_other_secrets(self) -> list[tuple[str, str]]:
        """For each secret that contains others: its text with those masked, and its own mask."""
        return self._known.nested

    def holds_mask(self, text: str) -> bool:
        """Whether `text` holds a mask that this masker has given out, or has a secret for."""
        if "[secret:" not in text:
            return False
        own = (f"[secret:{name}]" for name in self._known.names.values())
        return any(mask in text for mask in (*self._given_out, *own))

    def value(self, value: Any) -> Any:
        """Mask a JSON value, with its keys and numbers."""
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
        settled, before = self._known.first_unfinished(text), None
        spans = self.spans(text) if settled else []
        # Each step back may land inside another secret, or part one from the words that tell it.
        while settled and settled != before:
            before = settled
            if self.finders:
                settled = _unfinished(text, settled)
            while spans and spans[-1][1] > settled:
                settled = min(settled, spans.pop()[0])
        return settled


class StreamMasker:
    """Masks text that arrives in pieces, holding back what could be the start of a secret."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._held: list[str] = []
        self._awaited = 0

    def feed(self, piece: str) -> str:
        self._held.append(piece)
        self._awaited -= len(piece)
        if self._awaited > 0:
            return ""
        text = "".join(self._held)
        settled = self._masker.settled(text)
        self._held = [text[settled:]]
        # Reading a long hold again for every piece would be quadratic, so it must grow first.
        self._awaited = (len(text) - settled - _SHORT_HOLD) // 4
        return self._masker.text(text[:settled])
