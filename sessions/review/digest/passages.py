"""Which texts of an event are searchable."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

from sessions.models import Decision, Event, Passage, Run
from sessions.record import events
from sessions.record.terminal_codes import without_terminal_codes
from sessions.review.digest.words import words

Kind = Literal["prompt", "text", "input", "reason", "result"]


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values(item)
    elif value not in (None, "") and not isinstance(value, bool):
        yield str(value)


def _sources(event: Event) -> dict[Kind, Any]:
    data = event.data
    match event.type:
        case events.UserMessage.type:
            return {"prompt": [data["text"], data["attachments"]]}
        case events.AgentText.type | events.Thinking.type:
            return {"text": data["text"]}
        case events.ToolCall.type:
            return {"input": data["tool_input"]}
        case events.Decided.type:
            observed = [seen["reason"] for seen in data["observed"]]
            return {"input": data["tool_input"], "reason": [data["reason"], observed]}
        # What a denied call's model is told only repeats the reason.
        case events.ToolResult.type if data["ran"]:
            return {"result": data["output"] if data.get("interrupted") else data["result"]}
        case events.Phase.type if data["status"] != "started":
            return {"input": data["command"], "result": data["output"] or data["text"]}
        case events.Answered.type if data["status"] == "approved":
            return {"reason": [data["note"], data["answers"]]}
        case events.StateChanged.type:
            return {"reason": data["reason"]}
        case events.Notice.type:
            return {"reason": data["text"]}
        case events.HookActed.type if data["what"] != "audit":
            return {"reason": data["text"]}
    return {}


def texts(event: Event) -> dict[Kind, str]:
    found = _sources(event).items()
    return {kind: without_terminal_codes("\n".join(_values(source))) for kind, source in found}


def facet(name: str, value: object) -> str:
    """A filter's value as a word of the index. Folding removes "§", so no text can match it."""
    return f"§{hashlib.sha256(f'{name}={value}'.encode()).hexdigest()[:12]}"


@lru_cache(1000)
def _facets(**values: object) -> str:
    return " ".join(facet(name, value) for name, value in values.items() if value)


def indexed(text: str) -> str:
    """A passage's `words`. Empty if the text has none."""
    found = " ".join(words(text))
    return found and f" {found} "


def passages(event: Event, run: Run, decision: Decision | None) -> Iterator[Passage]:
    tool = event.data.get("tool_name")
    for kind, text in texts(event).items():
        # The call's own event has the input, unless it was changed since.
        if kind == "input" and decision and decision.tool_use_id and decision.first_input is None:
            continue
        if found := indexed(text):
            yield Passage(
                event_id=event.pk,
                kind=kind,
                ts=event.ts,
                facets=_facets(run=run.id, spec=run.spec_id, tool=tool, kind=kind),
                words=found,
            )
