"""YAML or JSON as people write it, read within limits and with no value lost in silence."""

import json
from collections import Counter
from collections.abc import Hashable
from datetime import date
from typing import Any

import yaml

from hooks_registry.errors import HookboardError

MAX_BYTES = 1024 * 1024
MAX_VALUES = 100_000
"""Counted with aliases expanded."""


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
