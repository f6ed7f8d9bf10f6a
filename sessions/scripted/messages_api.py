"""The shapes of the Messages API: reading a request, and writing an answer or an error."""

import json
import re
import secrets
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

CALL_ID = re.compile(r"toolu_s(\d+)_")
TASK_ID = re.compile(r"Command running in background with ID: (\w+)")
# The CLI puts this in the model's mouth when it resumes a turn that was cut short.
FILLER = "No response requested."
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
WORDS_PER_CHUNK = 3


def blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def texts(content: str | list[Json]) -> Iterator[str]:
    """The text in a message's content, tool results included."""
    for block in blocks(content):
        if block["type"] == "text":
            yield block["text"]
        elif block["type"] == "tool_result":
            yield "\n".join(texts(block.get("content", "")))


def opening(request: Json) -> list[str]:
    """The texts of the first user message, by which a conversation is recognised."""
    first = next(message for message in request["messages"] if message["role"] == "user")
    return [text.strip() for text in texts(first["content"])]


def latest_task(request: Json) -> dict[str, str]:
    """The value of `{task}`: the ID of the conversation's latest background command, if any."""
    told = (text for message in request["messages"] for text in texts(message["content"]))
    tasks = TASK_ID.findall("\n".join(told))
    return {"task": tasks[-1]} if tasks else {}


def position(request: Json) -> int:
    """The step that is due. Call ids carry their step, since the CLI may merge messages."""
    due = 0
    for message in request["messages"]:
        if message["role"] != "assistant" or list(texts(message["content"])) == [FILLER]:
            continue
        ids = (CALL_ID.match(block.get("id", "")) for block in blocks(message["content"]))
        due = max((int(found[1]) for found in ids if found), default=due) + 1
    return due


def tool_use(*, step: int, name: str, tool_input: Json) -> Json:
    call_id = f"toolu_s{step}_{secrets.token_hex(8)}"
    return {"type": "tool_use", "id": call_id, "name": name, "input": tool_input}


def message(*, model: str, text: str, calls: list[Json]) -> Json:
    return {
        "id": f"msg_{secrets.token_hex(12)}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": ([{"type": "text", "text": text}] if text else []) + calls,
        "stop_reason": "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 100, "output_tokens": 20},
    }


def error(status: int) -> Json:
    kind = ERROR_TYPES.get(status, "api_error")
    return {"type": "error", "error": {"type": kind, "message": f"Scripted {kind} ({status})"}}


def events(answer: Json) -> Iterator[Json]:
    """The answer as the API would stream it."""
    yield {"type": "message_start", "message": answer | {"content": [], "stop_reason": None}}
    for index, block in enumerate(answer["content"]):
        empty: Json
        if block["type"] == "text":
            empty = {"text": ""}
            deltas = [{"type": "text_delta", "text": chunk} for chunk in _chunks(block["text"])]
        else:
            empty = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": answer["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": answer["usage"]}
    yield {"type": "message_stop"}


def _chunks(text: str) -> list[str]:
    # Long words are split too, as tokens split them, so a secret can span two chunks.
    words = re.findall(r"\S{1,8}\s*|\s+", text)
    return [
        "".join(words[at : at + WORDS_PER_CHUNK]) for at in range(0, len(words), WORDS_PER_CHUNK)
    ]
