"""A run's events as lines for a terminal."""

import json
import re
from typing import Any

_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\U000e0000-\U000e007f]")
_EXCERPT_LINES, _EXCERPT_CHARACTERS = 8, 1000


def harmless(text: str) -> str:
    """Names each character that a terminal would obey rather than show."""
    return _UNSAFE.sub(lambda found: f"<U+{ord(found[0]):04X}>", text.replace("\r\n", "\n"))


def entry(label: str, text: str) -> str:
    """A label and its text. Further lines are indented, so no text can pass for another entry."""
    return f"{label:<9}" + harmless(text.strip("\n")).replace("\n", "\n       | ")


def describe(event: dict[str, Any], page: str) -> str | None:
    """An event's entry, or None if it is not shown. `page` is the run's URL."""
    data = event["data"]
    match event["type"]:
        case "state":
            return entry("state", ": ".join(filter(None, [data["state"], data["reason"]])))
        case "user_message":
            return entry("message", f"{data['author']}: {data['text']}")
        case "text":
            return entry("subagent" if data["parent_tool_use_id"] else "agent", data["text"])
        case "tool_call":
            given = json.dumps(data["tool_input"], ensure_ascii=False)
            return entry("call", f"{data['tool_name']} {_excerpt(given)}")
        case "decision" if data["verdict"] in ("deny", "stop"):
            by = data["answered_by"] or data["hook"] or data["source"]
            return entry("DENIED", f"{data['tool_name']}, by {by}: {data['reason']}")
        case "tool_result" if data["ran"]:
            return entry("error" if data["is_error"] else "result", _excerpt(data["result"]))
        case "approval":
            reasons = " ".join(ask["reason"] for ask in data["asks"])
            asked = entry("QUESTION", f"{data['tool_name']} waits for a person. {reasons}".strip())
            return f"{asked}\n{entry('answer', f'at {page}')}"
        case "signature":
            return entry("signed", f"by {data['by']}, and waits for more. {data['note']}".strip())
        case "answer":
            people = ", ".join(data.get("signers", ())) or data["by"]
            by = f" by {people}" if people else ""
            return entry("answered", f"{data['status']}{by}. {data['note']}".strip())
        case "phase":
            said = [f"{data['name']} {data['status']}", data["text"], _excerpt(data["output"])]
            return entry("phase", "\n".join(filter(None, said)))
        case "retry":
            return entry("retry", f"{data['attempt']} of {data['max_attempts']}: {data['cause']}")
        case "mode":
            return entry("mode", f"{data['mode']}, by {data['by']}")
        case "notice":
            return entry("notice", data["text"])
    return None


def _excerpt(text: str) -> str:
    text = text.rstrip()
    kept = "\n".join(text[:_EXCERPT_CHARACTERS].split("\n")[:_EXCERPT_LINES])
    return text if kept == text else f"{kept} … ({len(text) - len(kept):,} more characters)"
