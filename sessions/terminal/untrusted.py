"""Makes what a client sent fit to store: checked, so that no later reader trips on it, and masked.

No message here quotes the input.
"""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any, TypeVar

from pydantic import BaseModel

from hooks_registry.errors import Invalid
from hooks_registry.facts.tools import ASK_A_PERSON, PUSH_BRANCH
from hooks_registry.record.records import DecisionRecord, EventRecord
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import redact
from sessions.agent.remote import wire

Model = TypeVar("Model", bound=BaseModel)

MAX_NAME = 255
MAX_HOOK_NAME = 64
MAX_STEPS = 2000
# Fixed words and times, which a mask would break, and what is stored only encrypted or not shown.
_UNMASKED = {"type", "verdict", "source", "mode", "what", "level", "at", "states", "conversation"}


def masked(model: Model, masker: Masker) -> Model:
    def each(value: Any) -> Any:
        if isinstance(value, BaseModel):
            return masked(value, masker)
        if isinstance(value, list):
            return list(map(each, value))
        return redact(value, masker) if isinstance(value, str | dict) else value

    return model.model_copy(
        update={name: each(value) for name, value in model if name not in _UNMASKED}
    )


def check_item(item: wire.Item) -> None:
    check_numbers(item)
    match item:
        case wire.Decided(record=record):
            _check_decision(record)
        case wire.Reacted(record=record):
            _check_reaction(record)
        case wire.Noted(record=record):
            _check_hook(record.hook, record.version)
        case wire.Built(snapshot=snapshot):
            _check_facts(snapshot.machine)


def check_numbers(sent: BaseModel) -> None:
    try:
        json.dumps(sent.model_dump(), allow_nan=False, default=str)
    except ValueError:
        _require(False, "A number is too large.")


def check_question(question: wire.NewQuestion) -> None:
    check_numbers(question)
    _check_tool(question.tool_name)
    for ask in question.asks:
        _check_hook(ask.hook, ask.version)
    if question.tool_name == ASK_A_PERSON:
        asked = question.tool_input.get("questions")
        sound = isinstance(asked, list) and all(
            isinstance(one, dict) and isinstance(one.get("question"), str) for one in asked
        )
        _require(sound, "The agent's questions are malformed.")


def _check_decision(record: DecisionRecord) -> None:
    _check_tool(record.tool_name)
    names = (record.tool_name, record.tool_use_id, record.agent_id, record.agent_type)
    _require(all(len(name or "") <= MAX_NAME for name in names), "A name or id is too long.")
    _require(len(record.steps) <= MAX_STEPS, "The decision has too many steps.")
    _check_hook(record.hook, record.version)
    for step in record.steps:
        _check_hook(step.hook, step.version)
    _check_facts(record.disk)
    _check_time(record.at.isoformat() if record.at else None)
    if asked := record.asked:
        _check_facts(asked.disk)
        _check_time(asked.at)
        _require(0 <= asked.steps <= len(record.steps), "The question lies outside the steps.")


def _check_reaction(record: EventRecord) -> None:
    _require(len(record.tool_use_id or "") <= MAX_NAME, "A name or id is too long.")
    _check_facts(record.disk)
    _check_time(record.at)
    for name in ("cwd", "tool_name", "tool_use_id"):
        _require(isinstance(record.hook_input.get(name, ""), str), f"`{name}` must be text.")
    _require(isinstance(record.hook_input.get("tool_input", {}), dict), "The input is malformed.")
    for step in record.steps:
        _check_hook(step.hook, step.version)


def _check_tool(name: str) -> None:
    _require(name != PUSH_BRANCH, "Only the server pushes a run's branch.")


def _check_hook(name: str | None, version: int | None) -> None:
    sound = len(name or "") <= MAX_HOOK_NAME and 0 <= (version or 0) < 2**31
    _require(sound, "A hook's name or version is malformed.")


def _check_time(text: str | None) -> None:
    if text is None:
        return
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        time = datetime.min
    _require(time.tzinfo is not None and 1970 <= time.year < 3000, "A time is malformed.")


def _check_facts(facts: Mapping[str, Any]) -> None:
    """Replay answers the hooks' questions about the disk from these."""
    for question, answer in facts.items():
        if question.startswith("glob "):
            paths = answer or []
            sound = isinstance(paths, list) and all(isinstance(path, str) for path in paths)
        else:
            sound = isinstance(answer, str | bool | None)
        _require(sound, "A fact about the disk is malformed.")


def _require(sound: bool, otherwise: str) -> None:
    if not sound:
        raise Invalid({(): otherwise})
