"""The CLI adds a whole file to the result of a write, though the model reads only a line."""

from collections.abc import Mapping
from typing import Any

from hooks_registry.builtins.file_scope import WRITING_TOOLS
from hooks_registry.secrecy.redaction import texts_in

MAX_COPY_LENGTH = 1_000_000
_COPIES = ("originalFile", "structuredPatch", "original_file", "updated_file")


def without_large_copies(wire: Mapping[str, Any]) -> Mapping[str, Any]:
    """Each keeps its type, since the CLI refuses a replaced result of another shape."""
    result = wire.get("tool_response")
    if wire.get("tool_name") not in WRITING_TOOLS or not isinstance(result, dict):
        return wire
    emptied = {
        key: f"[left out: {length:,} characters]" if isinstance(result[key], str) else []
        for key in _COPIES
        if (length := sum(map(len, texts_in(result.get(key))))) > MAX_COPY_LENGTH
    }
    return {**wire, "tool_response": result | emptied} if emptied else wire
