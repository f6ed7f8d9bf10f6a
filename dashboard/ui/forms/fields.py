"""Controls that hold one value."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import yaml

from dashboard.ui.forms.control import (
    ABSENT,
    Bound,
    Control,
    Entries,
    Problems,
    entry,
    refusal,
    token,
)
from hooks_registry.errors import HookboardError
from sessions.configuration.files.parsing import load_data


@dataclass(frozen=True, kw_only=True)
class Text(Control):
    template = "forms/text.html"

    long: bool = False
    code: bool = False
    readonly: bool = False

    def parse(self, entries: Entries, name: str) -> Any:
        text = entry(entries, name)
        return None if self.nullable and not text.strip() else text

    def bind(self, entries: Entries, name: str, problems: Problems) -> Bound:
        if problems and self.required and not entry(entries, name).strip():
            problems = {(): "This is required."}
        return super().bind(entries, name, problems)

    def details(self, entries: Entries, name: str) -> dict[str, Any]:
        # An <input> would drop the line ends of a value that came from the API.
        return {"multiline": self.long or "\n" in entry(entries, name)}


@dataclass(frozen=True, kw_only=True)
class Password(Text):
    """A line whose text is never written into a page."""

    template = "forms/password.html"


@dataclass(frozen=True, kw_only=True)
class PythonCode(Text):
    """A text area that a script turns into an editor."""

    template = "forms/code.html"


@dataclass(frozen=True, kw_only=True)
class TextList(Text):
    """An entry a line. A `Words` schema splits the lines further."""

    long: bool = True
    code: bool = True

    def write(self, value: Any, name: str) -> dict[str, list[str]]:
        return {name: ["" if value is ABSENT else "\n".join(map(token, value))]}

    def parse(self, entries: Entries, name: str) -> Any:
        return [line.strip() for line in entry(entries, name).split("\n") if line.strip()]


def _number(text: str) -> int | float:
    for kind in (int, float):
        with suppress(ValueError, OverflowError):
            if math.isfinite(number := kind(text)):
                return number
    raise refusal("Write a number such as 1500 or 2.5, with no commas or units.")


@dataclass(frozen=True, kw_only=True)
class Number(Control):
    template = "forms/number.html"

    def write(self, value: Any, name: str) -> dict[str, list[str]]:
        return {name: ["" if value is ABSENT else token(value).removesuffix(".0")]}

    def parse(self, entries: Entries, name: str) -> Any:
        if text := entry(entries, name).strip():
            return _number(text)
        return None if self.nullable else ABSENT


@dataclass(frozen=True, kw_only=True)
class Checkbox(Control):
    template = "forms/checkbox.html"

    warning: str = ""
    """Shown while it is off."""

    def write(self, value: Any, name: str) -> dict[str, list[str]]:
        return {name: ["true"] if value is True else []}

    def parse(self, entries: Entries, name: str) -> Any:
        return entry(entries, name) == "true"


@dataclass(frozen=True, kw_only=True)
class Choice(Control):
    template = "forms/choice.html"

    options: Sequence[tuple[Any, str]]
    """Each value with its label."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """What an option means, shown while it is chosen."""

    def parse(self, entries: Entries, name: str) -> Any:
        text = entry(entries, name)
        return next((value for value, _ in self.options if token(value) == text), text or ABSENT)

    def details(self, entries: Entries, name: str) -> dict[str, Any]:
        labels = [label for _, label in self.options]
        return {
            "options": [(token(value), label) for value, label in self.options],
            "segmented": len(labels) <= 5 and len("".join(labels)) <= 40,
        }


@dataclass(frozen=True, kw_only=True)
class Checkboxes(Control):
    template = "forms/checkboxes.html"

    options: Sequence[tuple[Any, str, str]]
    """Each value with its label and a note."""
    others: str = ""
    """The label of a box for names that are not among the options. Without it, there is none."""

    def write(self, value: Any, name: str) -> dict[str, list[str]]:
        chosen = [] if value is ABSENT else list(map(token, value))
        known = {token(option[0]) for option in self.options}
        return {
            name: [item for item in chosen if item in known],
            f"{name}.others": [", ".join(item for item in chosen if item not in known)],
        }

    def parse(self, entries: Entries, name: str) -> Any:
        ticked = [value for value, _, _ in self.options if token(value) in entries.get(name, ())]
        return ticked + re.findall(r"[^\s,;]+", self._others(entries, name))

    def details(self, entries: Entries, name: str) -> dict[str, Any]:
        return {
            "options": [
                (token(value), label, note, token(value) in entries.get(name, ()))
                for value, label, note in self.options
            ],
            "others": self._others(entries, name),
        }

    def _others(self, entries: Entries, name: str) -> str:
        """With any option that was ticked, and has been withdrawn since the page was opened."""
        known = {token(option[0]) for option in self.options}
        withdrawn = [item for item in entries.get(name, ()) if item not in known]
        return ", ".join(filter(None, [*withdrawn, entry(entries, f"{name}.others")]))


def _to_yaml(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True).removesuffix("...\n")


def _from_yaml(text: str) -> Any:
    try:
        return load_data(text.encode(), "The YAML")
    except HookboardError as error:
        raise refusal(str(error)) from None


@dataclass(frozen=True, kw_only=True)
class Yaml(Text):
    """For a value with no fixed shape."""

    long: bool = True
    code: bool = True

    def write(self, value: Any, name: str) -> dict[str, list[str]]:
        return {name: ["" if value is ABSENT or value is None else _to_yaml(value)]}

    def parse(self, entries: Entries, name: str) -> Any:
        text = entry(entries, name)
        return _from_yaml(text) if text.strip() else None if self.nullable else ABSENT


VALUE_TYPES = {
    "string": "Text",
    "number": "Number",
    "boolean": "True or false",
    "null": "Null",
    "yaml": "List or mapping",
}


@dataclass(frozen=True, kw_only=True)
class TypedValue(Control):
    """A value beside its type, so that the text "true" and true stay apart."""

    template = "forms/typed_value.html"

    types: Sequence[str] = tuple(VALUE_TYPES)

    def write(self, value: Any, name: str) -> dict[str, list[str]]:
        if value is ABSENT:
            kind, text = self.types[0], ""
        elif isinstance(value, list | dict):
            kind, text = "yaml", _to_yaml(value).removesuffix("\n")
        else:
            kinds = {str: "string", bool: "boolean", int: "number", float: "number"}
            kind, text = kinds.get(type(value), "null"), token(value)
        return {name: [text], f"{name}.type": [kind]}

    def parse(self, entries: Entries, name: str) -> Any:
        text = entry(entries, name)
        match entry(entries, f"{name}.type"):
            case "number":
                return _number(text)
            case "boolean":
                if text.strip().lower() not in ("true", "false"):
                    raise refusal("Write true or false.")
                return text.strip().lower() == "true"
            case "null":
                if text.strip() not in ("", "null"):
                    raise refusal("Null has no value. Clear it, or choose another type.")
                return None
            case "yaml":
                if not isinstance(value := _from_yaml(text), list | dict):
                    raise refusal("Write a list such as [a, b], or a mapping such as {key: value}.")
                return value
        return text

    def details(self, entries: Entries, name: str) -> dict[str, Any]:
        return {
            "type": entry(entries, f"{name}.type"),
            "types": [(kind, VALUE_TYPES[kind]) for kind in self.types],
        }
