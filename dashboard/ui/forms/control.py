"""What every control does: turn a value into a form's entries, read it back, and show it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from hooks_registry.errors import Invalid, Location

Entries = Mapping[str, Sequence[str]]
"""A form's contents as a browser submits them. A page is always drawn from these."""
Problems = Mapping[Location, str]

ABSENT: Any = object()
"""No value: nothing is stored yet, or the schema's default applies."""


def entry(entries: Entries, name: str) -> str:
    """One field's posted text, with the browser's CRLF line ends turned into LF."""
    return re.sub(r"\r\n?", "\n", next(iter(entries.get(name, ())), ""))


def token(value: Any) -> str:
    """How a choice is spelt in a form."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def refusal(message: str) -> Invalid:
    return Invalid({(): message})


@dataclass
class Bound:
    """A control with its name, its text and its errors, like Django's BoundField."""

    control: "Control"
    name: str
    text: str = ""
    errors: list[str] = field(default_factory=list)
    children: dict[str, "Bound"] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    when: str = ""
    """The entries for which it is shown, as JSON for forms.js."""
    hidden: bool = False

    @property
    def id(self) -> str:
        return f"field-{self.name}"

    @property
    def parts(self) -> list[tuple[str, "Bound"]]:
        """For templates, in which `children.items` could mean a field named "items"."""
        return list(self.children.items())

    def faults(self, trail: tuple[str, ...] = ()) -> Iterator[tuple[str, str, str]]:
        """Each error here or below: its field's id, the labels that lead to it, and its message."""
        if self.control.label and self.control.label not in trail[-1:]:
            trail = (*trail, self.control.label)
        for message in self.errors:
            yield self.id, " › ".join(trail), message
        for child in self.children.values():
            yield from child.faults(trail)


@dataclass(frozen=True, kw_only=True)
class Control:
    """A form field: it writes a value as POST data, parses it back, and names its template."""

    template: ClassVar[str]

    label: str = ""
    help: str = ""
    placeholder: str = ""
    required: bool = False
    nullable: bool = False
    default: Any = ABSENT
    only_when: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def write(self, value: Any, name: str) -> dict[str, list[str]]:
        return {name: ["" if value is ABSENT else token(value)]}

    def parse(self, entries: Entries, name: str) -> Any:
        raise NotImplementedError

    def read(self, entries: Entries, name: str, stored: Any) -> Any:
        """An untouched control gives the stored value, even one that it cannot show exactly."""
        value = self.parse(entries, name)
        if stored is not ABSENT:
            shown = self.parse(self.write(stored, name), name)
            # By repr, since 1 == 1.0 == True.
            if repr(value) == repr(shown):
                return stored
        return value

    def bind(self, entries: Entries, name: str, problems: Problems) -> Bound:
        errors = [_located(where, message) for where, message in problems.items()]
        return Bound(self, name, entry(entries, name), errors, details=self.details(entries, name))

    def details(self, entries: Entries, name: str) -> dict[str, Any]:
        """Whatever else its template needs."""
        return {}


def _located(where: Location, message: str) -> str:
    steps = [f"entry {step + 1}" if isinstance(step, int) else step for step in where]
    return f"At {', '.join(steps)}: {message}" if steps else message
