"""Making a value fit for the record: no secret, no image data, nothing a database refuses."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from hooks_registry.secrecy.credential_formats import SURROGATES
from hooks_registry.secrecy.masking import Masker

RESULT_LIMIT = 100_000
"""Characters kept of a tool's result."""

_CLI_CUT = re.compile(r"(\n\n\.{3} \[\d+ \w+ truncated\] \.{3}\n\n|\n\.{3}\n</persisted-output>)")


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {storable_text(key): _map_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_text(item, change) for item in value]
    return value


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    if isinstance(value, list):
        for item in value:
            yield from texts_in(item)
    elif value is not None:
        yield str(value)


def storable_text(text: str) -> str:
    text = text.replace("\x00", "␀")
    return text if text.isascii() else SURROGATES.sub("\ufffd", text)


def redact(value: Any, masker: Masker) -> Any:
    return _map_text(masker.value(value), storable_text)


def cut(value: Any, limit: int = RESULT_LIMIT) -> Any:
    """Keeps about `limit` characters in all. Cut after masking, or half a secret would stay."""
    left = limit

    def keep(text: str) -> str:
        nonlocal left
        room = max(left, 200)
        left -= len(text)
        if len(text) <= room:
            return text
        return f"{text[:room]}\n[cut: {len(text) - room:,} more characters]"

    return _map_text(value, keep)


def without_images(value: Any) -> Any:
    """Replaces base64 data, in the shapes that the API, Read and MCP give it, with its size."""
    if isinstance(value, list):
        return [without_images(item) for item in value]
    if not isinstance(value, dict):
        return value
    encoded = {"base64"}
    if value.get("type") in ("base64", "image", "audio"):
        encoded.add("data")
    if value.get("isImage"):
        encoded.add("stdout")
    return {
        key: f"[{len(item) * 3 // 4:,} bytes of image or file data]"
        if key in encoded and isinstance(item, str)
        else without_images(item)
        for key, item in value.items()
    }


def _without_cut_edges(text: str, width: int) -> str:
    """The CLI may cut a secret in two, so the lines that it broke lose `width` characters more."""
    parts = _CLI_CUT.split(text) if "\n..." in text else [text]
    for at in range(1, len(parts), 2):
        before, after = parts[at - 1], parts[at + 1]
        parts[at - 1] = before[: max(before.rfind("\n") + 1, len(before) - width)]
        parts[at + 1] = after[len(after[:width].partition("\n")[0]) :]
    return "".join(parts)


def redact_result(result: Any, masker: Masker) -> Any:
    try:
        masked = redact(without_images(result), masker)
        longest_part = max(masker.longest - 1, 0)
        return cut(_map_text(masked, lambda text: _without_cut_edges(text, longest_part)))
    except Exception as error:
        return f"[withheld: masking failed with {type(error).__name__}]"
