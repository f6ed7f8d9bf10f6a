"""Hooks and specs as a person would write them: YAML, with the defaults left out."""

from typing import Any

import yaml

from hooks_registry.registry.catalogue import Unavailable
from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.files.file import ConfigFile
from sessions.specs.baseline import BaselineDefinition
from sessions.specs.definition import SpecDefinition

Definition = HookDefinition | SpecDefinition | BaselineDefinition

_SHORT_LIST = 60


def tidy(definition: Definition) -> dict[str, Any]:
    if isinstance(definition, BaselineDefinition):
        return definition.model_dump(mode="json")  # A diff must show what is switched off.
    data = definition.model_dump(mode="json", exclude_defaults=True)
    if isinstance(definition, HookDefinition):
        data.pop("config", None)
        typed = definition.typed_config()
        # Without the kind's package, nothing says which values are defaults.
        if config := (
            definition.config
            if isinstance(typed, Unavailable)
            else typed.model_dump(mode="json", exclude_defaults=True)
        ):
            data["config"] = config
        if "examples" in data:
            data["examples"] = data.pop("examples")  # After the configuration that they test.
    return data


def tidy_file(config: ConfigFile) -> dict[str, Any]:
    data = {"hooks": [*map(tidy, config.hooks)], "specs": [*map(tidy, config.specs)]}
    return data if config.baseline is None else {**data, "baseline": tidy(config.baseline)}


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    # Only double quotes spell out the characters that hide, or that YAML takes for a line end.
    style = '"' if not text.replace("\n", "").isprintable() else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _list(dumper: _Dumper, entries: list[Any]) -> yaml.Node:
    words = all(isinstance(entry, str) and entry.isidentifier() for entry in entries)
    on_one_line = words and len(", ".join(entries)) <= _SHORT_LIST
    return dumper.represent_sequence("tag:yaml.org,2002:seq", entries, on_one_line)


def _number(dumper: _Dumper, number: float) -> yaml.Node:
    # The loader keeps as text any number that Python would spell another way.
    return dumper.represent_scalar("tag:yaml.org,2002:float", repr(number))


_Dumper.add_representer(str, _text)
_Dumper.add_representer(list, _list)
_Dumper.add_representer(float, _number)


def as_yaml(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
