"""Controls that are made of other controls."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from dashboard.ui.forms.control import ABSENT, Bound, Control, Entries, Problems, entry
from hooks_registry.errors import Invalid, Location


def _inside(name: str, key: str) -> str:
    return f"{name}.{key}" if name else key


def _under(problems: Problems, key: str | int) -> Problems:
    return {where[1:]: message for where, message in problems.items() if where[:1] == (key,)}


def _apart_from(problems: Problems, keys: Iterable[str | int]) -> Problems:
    claimed = {(key,) for key in keys}
    return {where: message for where, message in problems.items() if where[:1] not in claimed}


def _read_all(entries: Entries, parts: Iterable[tuple[str | int, Control, str, Any]]) -> Any:
    """Reads every control even after an error, so that all errors are reported at once."""
    values, problems = {}, dict[Location, str]()
    for key, control, name, stored in parts:
        try:
            values[key] = control.read(entries, name, stored)
        except Invalid as error:
            problems |= {(key, *where): message for where, message in error.problems.items()}
    if problems:
        raise Invalid(problems)
    return {key: value for key, value in values.items() if value is not ABSENT}


def _applies(control: Control, entries: Entries, group: str) -> bool:
    # An unticked checkbox has no entry.
    return all(
        next(iter(entries.get(_inside(group, key), ())), "false") in wanted
        for key, wanted in control.only_when.items()
    )


@dataclass(frozen=True, kw_only=True)
class GroupControl(Control):
    template = "forms/group.html"

    controls: Mapping[str, Control]

    def replacing(self, **controls: Control) -> Self:
        return replace(self, controls={**self.controls, **controls})

    def adjusting(self, path: str, **changes: Any) -> Self:
        """Changes attributes of the control at a dotted path."""
        key, _, rest = path.partition(".")
        control = self.controls[key]
        if rest and isinstance(control, GroupControl):
            return self.replacing(**{key: control.adjusting(rest, **changes)})
        return self.replacing(**{key: replace(control, **changes)})

    def write(self, value: Any, name: str) -> dict[str, list[str]]:
        values = {} if value is ABSENT else value
        entries: dict[str, list[str]] = {}
        for key, control in self.controls.items():
            entries |= control.write(values.get(key, control.default), _inside(name, key))
        return entries

    def read(self, entries: Entries, name: str, stored: Any) -> Any:
        before = stored if isinstance(stored, dict) else {}
        shown_before = GroupControl.write(self, before, name)
        parts, out_of_sight = [], {}
        for key, control in self.controls.items():
            if _applies(control, entries, name):
                parts.append((key, control, _inside(name, key), before.get(key, ABSENT)))
            elif key in before and not _applies(control, shown_before, name):
                out_of_sight[key] = before[key]
        return out_of_sight | _read_all(entries, parts)

    def bind(self, entries: Entries, name: str, problems: Problems) -> Bound:
        bound = super().bind(entries, name, _apart_from(problems, self.controls))
        for key, control in self.controls.items():
            child = control.bind(entries, _inside(name, key), _under(problems, key))
            if control.only_when and not any(child.faults()):
                child.when = json.dumps({_inside(name, k): v for k, v in control.only_when.items()})
                child.hidden = not _applies(control, entries, name)
            bound.children[key] = child
        return bound


@dataclass(frozen=True, kw_only=True)
class Optional(Control):
    """A checkbox before a control that, left empty, would not mean "not set"."""

    template = "forms/optional.html"

    inner: Control

    def write(self, value: Any, name: str) -> dict[str, list[str]]:
        is_set = value is not None and value is not ABSENT
        entries = self.inner.write(value if is_set else ABSENT, f"{name}.value")
        return entries | {name: ["true"] if is_set else []}

    def read(self, entries: Entries, name: str, stored: Any) -> Any:
        if not entry(entries, name):
            return None
        return self.inner.read(entries, f"{name}.value", ABSENT if stored is None else stored)

    def bind(self, entries: Entries, name: str, problems: Problems) -> Bound:
        if not entry(entries, name):
            bound, problems = super().bind(entries, name, problems), {}
        else:
            bound = super().bind(entries, name, {})
        inner = self.inner.bind(entries, f"{name}.value", problems)
        inner.when, inner.hidden = json.dumps({name: ["true"]}), not bound.text
        bound.children["inner"] = inner
        return bound


@dataclass(frozen=True, kw_only=True)
class Rows(Control):
    """A list. Its entry holds the rows' ids, in order; a stored row's id is its position."""

    template = "forms/rows.html"

    row: Control
    noun: str = "row"

    def write(self, value: Any, name: str) -> dict[str, list[str]]:
        rows = [] if value is ABSENT else value
        entries = {name: [str(position) for position in range(len(rows))]}
        for position, row in enumerate(rows):
            entries |= self.row.write(row, f"{name}.{position}")
        return entries

    def read(self, entries: Entries, name: str, stored: Any) -> Any:
        before = {str(n): row for n, row in enumerate([] if stored is ABSENT else stored)}
        parts = (
            (position, self.row, f"{name}.{row_id}", before.get(row_id, ABSENT))
            for position, row_id in enumerate(entries.get(name, ()))
        )
        return list(_read_all(entries, parts).values())

    def bind(self, entries: Entries, name: str, problems: Problems) -> Bound:
        ids = entries.get(name, ())
        bound = super().bind(entries, name, _apart_from(problems, range(len(ids))))
        for position, row_id in enumerate(ids):
            row = self.row.bind(entries, f"{name}.{row_id}", _under(problems, position))
            bound.children[row_id] = row
        return bound

    def details(self, entries: Entries, name: str) -> dict[str, Any]:
        # forms.js puts a fresh id in place of this one, which differs for rows within rows.
        blank_id = f"__row{name.count('.')}__"
        blank = f"{name}.{blank_id}"
        return {
            "blank_id": blank_id,
            "blank": self.row.bind(self.row.write(ABSENT, blank), blank, {}),
        }


@dataclass(frozen=True, kw_only=True)
class NamedRows(Rows):
    """A mapping. Its `row` is a group of `key` and `value`."""

    def write(self, value: Any, name: str) -> dict[str, list[str]]:
        return super().write(self._pairs(value), name)

    def read(self, entries: Entries, name: str, stored: Any) -> Any:
        values, problems = {}, dict[Location, str]()
        for position, pair in enumerate(super().read(entries, name, self._pairs(stored))):
            known = stored is not ABSENT and pair["key"] in stored
            key = pair["key"] if known else pair["key"].strip()
            if not key and not known:
                problems[position, "key"] = "This is required."
            elif key in values:
                problems[position, "key"] = f"{key} is listed twice."
            elif "value" not in pair:
                problems[position, "value"] = "This is required."
            values[key] = pair.get("value")
        if problems:
            raise Invalid(problems)
        return values

    def bind(self, entries: Entries, name: str, problems: Problems) -> Bound:
        """The schema locates a problem by the row's key, and the rows know only positions."""
        keys = [entry(entries, f"{name}.{row_id}.key").strip() for row_id in entries.get(name, ())]
        placed = {}
        for where, message in problems.items():
            if where and where[0] in keys:
                part = ("key",) if where[1:] == ("[key]",) else ("value", *where[1:])
                placed[keys.index(str(where[0])), *part] = message
            else:
                placed[where] = message
        return super().bind(entries, name, placed)

    @staticmethod
    def _pairs(value: Any) -> list[dict[str, Any]]:
        return [] if value is ABSENT else [{"key": k, "value": v} for k, v in value.items()]
