"""A YAML or JSON file of hooks and specs."""

import json
from collections.abc import Hashable
from datetime import date
from pathlib import Path
from typing import Any

import yaml
from pydantic import field_validator

from hooks_registry.definitions import HookDefinition
from hooks_registry.errors import HookboardError, NotFound
from hooks_registry.schema import Schema
from sessions.spec import SpecDefinition

MAX_BYTES = 1024 * 1024
MAX_VALUES = 100_000
"""Counted with aliases expanded."""


class ConfigFile(Schema):
    hooks: list[HookDefinition] = []
    specs: list[SpecDefinition] = []

    @field_validator("hooks", "specs")
    @classmethod
    def _unique(cls, entries: list[Any]) -> list[Any]:
        names = [entry.name for entry in entries]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"{name} is defined twice.")
        return entries

    def spec(self, name: str) -> SpecDefinition:
        for spec in self.specs:
            if spec.name == name:
                return spec
        known = ", ".join(spec.name for spec in self.specs) or "none"
        raise NotFound(f"The file has no spec named {name}. Its specs: {known}.")


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, which would silently drop the earlier value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        None, None, f"{key.value} is repeated", key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """0777, 1.10, yes and dates stay as typed; a field that wants a number converts them."""
        value = super().construct_object(node, deep)
        if not isinstance(value, int | float | date):
            return value
        return (
            value
            if str(value).lower() == node.value.lower() and not isinstance(value, date)
            else node.value
        )

    def construct_document(self, node: yaml.Node) -> Any:
        pending, count = [node], 0
        while pending:
            count += 1
            if count > MAX_VALUES:
                raise yaml.YAMLError(f"it expands to more than {MAX_VALUES:,} values")
            here = pending.pop()
            if isinstance(here, yaml.MappingNode):
                pending += [value for _, value in here.value]
            elif isinstance(here, yaml.SequenceNode):
                pending += here.value
        return super().construct_document(node)


def load_data(content: bytes, name: str) -> Any:
    if len(content) > MAX_BYTES:
        raise HookboardError(f"{name} is larger than the limit of {MAX_BYTES // 1024} KiB.")
    try:
        return (
            json.loads(content) if name.lower().endswith(".json") else yaml.load(content, _Loader)
        )
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise HookboardError(f"{name}{line}: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise HookboardError(f"{name} cannot be read: {error}.") from None


def read_config_file(path: Path) -> ConfigFile:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise HookboardError(f"{path} cannot be read: {error.strerror}.") from None
    data = load_data(content, path.name)
    if not isinstance(data, dict):
        raise HookboardError(f"{path.name} should hold `hooks:` and `specs:` lists.")
    return ConfigFile.parse(data)
