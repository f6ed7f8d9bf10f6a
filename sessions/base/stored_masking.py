"""Masking secrets in stored JSON, leaving alone earlier masks and the names that code reads."""

from typing import Any

from pydantic import BaseModel

from hooks_registry.secrecy.masking import MASK, Masker

_FREE_FORM = {
    *("tool_input", "first_input", "new_input", "edited_input"),
    *("answers", "content", "disk", "machine", "hook_input"),
}
"""Below these keys, the keys are an agent's or a person's text too."""
_STRUCTURE = {
    *("id", "tool_use_id", "parent_tool_use_id", "deadline", "due_at", "hook", "rewritten_by"),
    *("state", "status", "verdict", "source", "mode", "kind", "level", "what", "event", "name"),
}
"""These keys' values are Hookboard's own words, which pages and replays depend on."""


def _between_masks(text: str, masker: Masker) -> str:
    """Masks only outside earlier masks, or a secret such as "secret" would be masked anew."""
    for partly_masked, whole in masker.around_other_secrets():
        text = text.replace(partly_masked, whole)
    pieces, done = [], 0
    for mask in MASK.finditer(text):
        if masker.holds_mask(mask[0]):
            pieces += [masker.text(text[done : mask.start()]), mask[0]]
            done = mask.end()
    return "".join(pieces) + masker.text(text[done:])


def masked_bytes(content: bytes, masker: Masker) -> bytes:
    text = _between_masks(content.decode(errors="surrogateescape"), masker)
    return text.encode(errors="surrogateescape")


def masked_json(value: Any, masker: Masker, key: str = "") -> Any:
    """Masks secrets in stored JSON. `key` is the key under which `value` is stored."""
    if key in _FREE_FORM:
        return _all_masked(value, masker)
    if key in _STRUCTURE:
        return value
    if isinstance(value, dict):
        return {name: masked_json(item, masker, name) for name, item in value.items()}
    if isinstance(value, list):
        return [masked_json(item, masker) for item in value]
    return _between_masks(value, masker) if isinstance(value, str) else value


def masked_definition(value: Any, masker: Masker) -> Any:
    """A copy of a frozen spec or chain for showing. The stored one must still run."""
    if isinstance(value, BaseModel):
        return value.model_copy(update=masked_definition(dict(value), masker))
    if isinstance(value, dict):
        return {key: masked_definition(item, masker) for key, item in value.items()}
    if isinstance(value, list):
        return [masked_definition(item, masker) for item in value]
    return masker.text(value) if isinstance(value, str) else value


def _all_masked(value: Any, masker: Masker) -> Any:
    if isinstance(value, dict):
        return {_between_masks(k, masker): _all_masked(item, masker) for k, item in value.items()}
    if isinstance(value, list):
        return [_all_masked(item, masker) for item in value]
    return _between_masks(value, masker) if isinstance(value, str) else masker.value(value)
