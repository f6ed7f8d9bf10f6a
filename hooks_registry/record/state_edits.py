"""How a hook's state changed. Storing only that keeps a long run's record from growing squared."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from hooks_registry.calls import State
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import redact

MAX_LINES = 20
MAX_LINE_LENGTH = 300
_SHORT_TEXT = 200


class Edit(NamedTuple):
    """One change inside a state. A splice puts `value` in place of `[start:end]`."""

    what: Literal["set", "delete", "splice"]
    path: list[str]
    value: Any = None
    start: int = 0
    end: int = 0


def edits_between(before: State, after: State, path: Iterable[str] = ()) -> Iterator[Edit]:
    """What makes `after` of `before`, down to the order of keys, which a hook can observe."""
    old_keys, in_place = iter(before), set[str]()
    for key in after:
        if key not in old_keys:  # This consumes the keys up to it.
            break
        in_place.add(key)
    yield from (Edit("delete", [*path, key]) for key in before if key not in in_place)
    for key, new in after.items():
        if key not in in_place:
            yield Edit("set", [*path, key], new)
        elif not _same(before[key], new):
            yield from _changed(before[key], new, [*path, key])


def _same(one: Any, other: Any) -> bool:
    # In Python, 1 equals True and 1.0.
    return one is other or (bool(one == other) and repr(one) == repr(other))


def _changed(old: Any, new: Any, path: list[str]) -> Iterator[Edit]:
    if isinstance(old, dict) and isinstance(new, dict):
        yield from edits_between(old, new, path)
    elif isinstance(old, list) and isinstance(new, list) and old:
        start = _shared(old, new)
        tail = _shared(old[start:][::-1], new[start:][::-1])
        yield Edit("splice", path, new[start : len(new) - tail], start, len(old) - tail)
    elif type(old) is type(new) is str and len(old) > _SHORT_TEXT and new.startswith(old):
        yield Edit("splice", path, new[len(old) :], len(old), len(old))
    else:
        yield Edit("set", path, new)


def _shared(old: list[Any], new: list[Any]) -> int:
    """How many items the two lists have in common at their start."""
    most = min(len(old), len(new))
    if _same(old[:most], new[:most]):
        return most
    return next(place for place in range(most) if not _same(old[place], new[place]))


def apply_edits(state: State, edits: Iterable[Edit]) -> None:
    """Changes `state` in place."""
    for what, (*parents, key), value, start, end in edits:
        holder = state
        for parent in parents:
            holder = holder[parent]
        if what == "delete":
            del holder[key]
        elif what == "set":
            holder[key] = value
        elif isinstance(value, str):
            holder[key] += value
        else:
            holder[key][start:end] = value


def described(before: State, after: State | None, masker: Masker) -> list[str]:
    """The change as lines of Python, such as `state["writes"] = 3`, masked and cut for showing."""
    if after is None:
        return []
    # Whole states are masked, since an edit could hold just a part of a secret.
    edits = list(edits_between(redact(before, masker), redact(after, masker)))
    lines = [_line(edit) for edit in edits[:MAX_LINES]]
    lines = [f"{ln[:MAX_LINE_LENGTH]}…" if len(ln) > MAX_LINE_LENGTH else ln for ln in lines]
    return lines + [f"… and {len(edits) - MAX_LINES:,} more"] * (len(edits) > MAX_LINES)


def _line(edit: Edit) -> str:
    *keys, value = (json.dumps(part, ensure_ascii=False) for part in (*edit.path, edit.value))
    target = "state" + "".join(f"[{key}]" for key in keys)
    if edit.what == "splice":
        target += f"[{edit.start}:{edit.end}]"
    return f"del {target}" if edit.what == "delete" else f"{target} = {value}"
