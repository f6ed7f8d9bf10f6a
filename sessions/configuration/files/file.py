"""A YAML or JSON file of hooks, specs and a baseline."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import field_validator

from hooks_registry.errors import HookboardError, Invalid, Location, NotFound
from hooks_registry.registry.definitions import HookDefinition
from hooks_registry.registry.schema import Schema
from sessions.configuration.files.parsing import MAX_BYTES, load_data
from sessions.specs.baseline import BaselineDefinition
from sessions.specs.definition import SpecDefinition


class ConfigFile(Schema):
    hooks: list[HookDefinition] = []
    specs: list[SpecDefinition] = []
    baseline: BaselineDefinition | None = None
    """An import replaces the stored baseline with it. None leaves that as it is."""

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

    def baseline_breaches(self) -> list[str]:
        """Why the file's baseline would refuse to launch some of its specs."""
        baseline, found = self.baseline or BaselineDefinition(), []
        for spec in self.specs:
            used = {*baseline.names, *(use.name for use in spec.hooks)}
            if why := baseline.why_refused(spec, [h for h in self.hooks if h.name in used]):
                found.append(why)
        return found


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
    """The line of a field or, if it is missing, of the entry that lacks it."""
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
