"""A YAML or JSON file of hooks and specs."""

import json
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import field_validator

from hooks_registry.definitions import HookDefinition
from hooks_registry.errors import HookboardError, Invalid, Location, NotFound
from hooks_registry.schema import Schema
from sessions.specs.definition import SpecDefinition

MAX_BYTES = 1024 * 1024
MAX_VALUES = 100_000
"""Counted with aliases expanded."""


class ConfigFile(Schema):
    hooks: list[HookDefinition] = []
    specs: list[SpecDefinition] = []

    @field_validator("hooks", "specs")
    @classmethod
    def _unique(cls, entries: list[Any]) -> list[Any]:
        for name, count in Counter(entry.name for entry in entries).items():
            if count > 1:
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


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{key} is repeated")
    return dict(pairs)


def load_data(content: bytes, name: str) -> Any:
    if len(content) > MAX_BYTES:
        raise HookboardError(f"{name} is larger than the limit of {MAX_BYTES // 1024} KiB.")
    try:
        if name.lower().endswith(".json"):
            return json.loads(content, object_pairs_hook=_without_repeats)
        # A closing `---` starts an empty document.
        documents = [data for data in yaml.load_all(content, _Loader) if data is not None]
        if len(documents) > 1:
            raise ValueError("`---` divides it into several documents; join them into one")
        return documents[0] if documents else None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        starred = "alias" in f"{error.context} {error.problem}"
        hint = " Put quotes round a value that starts with *." if starred else ""
        raise HookboardError(f"{name}{line}: {error.problem}.{hint}") from None
    except json.JSONDecodeError as error:
        raise HookboardError(f"{name}, line {error.lineno}: {error.msg}.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise HookboardError(f"{name} cannot be read: {error}.") from None


@dataclass(frozen=True)
class Document:
    """A file's name and content, which can say on what line a field is."""

    name: str
    content: bytes

    @classmethod
    def read(cls, path: Path, name: str = "") -> Self:
        try:
            with path.open("rb") as file:
                return cls(name or path.name, file.read(MAX_BYTES + 1))
        except OSError as error:
            raise HookboardError(f"{path} cannot be read: {error.strerror}.") from None

    @classmethod
    def pasted(cls, name: str, text: str) -> Self:
        with suppress(ValueError, RecursionError):
            json.loads(text)
            name += ".json"  # YAML would refuse the tabs that may indent it.
        return cls(name, text.encode())

    @property
    def text(self) -> str:
        return self.content.decode(json.detect_encoding(self.content), "replace")

    def data(self) -> Any:
        return load_data(self.content, self.name)

    def config(self) -> ConfigFile:
        data = self.data()
        if not isinstance(data, dict):
            raise HookboardError(f"{self.name} should hold `hooks:` and `specs:` lists.")
        try:
            return ConfigFile.parse(data)
        except Invalid as error:
            raise self.with_lines(error) from None

    def with_lines(self, error: Invalid) -> Invalid:
        try:
            # JSON is YAML, but for the tabs that may indent it.
            root = yaml.compose(self.text.replace("\t", " "), yaml.SafeLoader)
        except yaml.YAMLError:
            root = None
        if root is None:
            return error
        return Invalid(
            {
                where: f"{what} ({self.name}, line {_line(root, where)})"
                for where, what in error.problems.items()
            }
        )


def _line(node: yaml.Node, where: Location) -> int:
    """For a field that is missing, the line of the entry that lacks it."""
    marked = node
    for part in where:
        if isinstance(node, yaml.MappingNode):
            pairs = (pair for pair in node.value if pair[0].value == part)
            marked, node = next(pairs, (marked, node))
        elif isinstance(node, yaml.SequenceNode) and part in range(len(node.value)):
            marked = node = node.value[part]
    return marked.start_mark.line + 1


def read_config_file(path: Path) -> ConfigFile:
    return Document.read(path).config()
