"""Chooses a control for each part of a schema."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import BaseModel

from dashboard.ui.forms.control import ABSENT, Control, token
from dashboard.ui.forms.fields import (
    VALUE_TYPES,
    Checkbox,
    Checkboxes,
    Choice,
    Number,
    PythonCode,
    Text,
    TextList,
    TypedValue,
    Yaml,
)
from dashboard.ui.forms.groups import GroupControl, NamedRows, Optional, Rows
from hooks_registry.facts.tools import TOOLS

Node = Mapping[str, Any]
"""A part of a JSON Schema."""

_SCALARS = {"string", "integer", "number", "boolean"}
_SPELLINGS = {"http": "HTTP", "xhigh": "Extra high", "read only tools": "Read-only tools"}


@cache
def controls_for(model: type[BaseModel]) -> GroupControl:
    schema = model.model_json_schema()
    group = _control(schema, schema.get("$defs", {}))
    assert isinstance(group, GroupControl)
    return group


def _words(key: Any) -> str:
    text = token(key).replace("_", " ")
    return _SPELLINGS.get(text, text[:1].upper() + text[1:])


def _field(key: str, node: Node, definitions: Node, *, required: bool) -> Control:
    control = _control(node, definitions)
    title = node.get("title", "")
    # Pydantic makes up Title Case for a field that has no title of its own.
    label = _words(key) if title in ("", key.replace("_", " ").title()) else title
    example = next(iter(node.get("examples", ())), "")
    placeholder = "\n".join(map(token, example if isinstance(example, list) else [example]))
    placeholder = f"e.g. {placeholder}" if placeholder else control.placeholder
    if isinstance(control, Number) and node.get("default") is not None:
        placeholder = token(node["default"]).removesuffix(".0")
    if isinstance(control, Rows):
        noun = "variable" if key == "env" else label.lower().removesuffix("s")
        control = replace(control, noun=noun)
    if isinstance(control, Optional):
        control = replace(control, inner=replace(control.inner, label=label))
    return replace(
        control,
        label=label,
        help=node.get("description", ""),
        placeholder=placeholder,
        required=required,
        default=node.get("default", ABSENT),
        only_when={
            other: list(map(token, wanted if isinstance(wanted, list) else [wanted]))
            for other, wanted in node.get("only_when", {}).items()
        },
    )


def _control(node: Node, definitions: Node) -> Control:
    if "$ref" in node:
        # A definition is left out below itself, so a recursive one ends in a YAML box.
        others = dict(definitions)
        target = others.pop(node["$ref"].rpartition("/")[2], None)
        rest = {key: value for key, value in node.items() if key != "$ref"}
        return Yaml() if target is None else _control({**target, **rest}, others)
    if "anyOf" in node:
        return _union(node, definitions)
    if "oneOf" in node:
        return Yaml()
    if values := _choices(node):
        return Choice(options=[(value, _words(value) or "Not set") for value in values])
    match node.get("type"):
        case "string" if node.get("widget") == "code":
            return PythonCode()
        case "string":
            return Text(long=node.get("widget") == "text")
        case "integer" | "number":
            return Number()
        case "boolean":
            return Checkbox()
        case "array":
            return _list(node, definitions)
        case "object":
            return _object(node, definitions)
    return TypedValue()


def _choices(node: Node) -> list[Any]:
    return [node["const"]] if "const" in node else node.get("enum", [])


def _union(node: Node, definitions: Node) -> Control:
    members = [member for member in node["anyOf"] if member.get("type") != "null"]
    nullable = len(members) < len(node["anyOf"])
    if len(members) > 1:
        if not all(member.get("type") in _SCALARS for member in members):
            return Yaml(nullable=nullable)
        types = {member["type"].replace("integer", "number") for member in node["anyOf"]}
        return TypedValue(types=[kind for kind in VALUE_TYPES if kind in types])
    hints = {key: value for key, value in node.items() if key != "anyOf"}
    inner = _control({**members[0], **hints}, definitions)
    if not nullable or isinstance(inner, TypedValue):
        return inner
    if isinstance(inner, Checkbox):
        return Choice(options=[(None, "Not set"), (True, "Yes"), (False, "No")])
    if isinstance(inner, Choice):
        return replace(inner, options=[(None, "Not set"), *inner.options])
    if type(inner) in (Text, Number, Yaml):
        return replace(inner, nullable=True)
    return Optional(inner=inner)


def _list(node: Node, definitions: Node) -> Control:
    if node.get("widget") == "tools":
        options = [(name, name, note) for name, note in TOOLS.items()]
        return Checkboxes(options=options, others="Other tools", placeholder="e.g. mcp__db__*")
    if "items" not in node:
        return Yaml()
    item = _control(node["items"], definitions)
    if isinstance(item, Choice):
        return Checkboxes(options=[(value, label, "") for value, label in item.options])
    if type(item) in (Text, Number):
        return TextList()
    return Rows(row=item if isinstance(item, GroupControl) else replace(item, label="Value"))


def _object(node: Node, definitions: Node) -> Control:
    if "properties" in node:
        required = node.get("required", ())
        return GroupControl(
            controls={
                key: _field(key, part, definitions, required=key in required)
                for key, part in node["properties"].items()
            }
        )
    # A mapping whose keys have a pattern describes its values under that pattern.
    values = next(
        iter(node.get("patternProperties", {}).values()), node.get("additionalProperties")
    )
    value = _control(values if isinstance(values, dict) else {}, definitions)
    value = value if isinstance(value, GroupControl) else replace(value, label="Value")
    key = Text(label="Name", code=True, required=True)
    return NamedRows(row=GroupControl(controls={"key": key, "value": value}))
