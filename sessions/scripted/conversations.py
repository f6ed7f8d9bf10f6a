"""Which step answers a request: conversations are told apart by their first user message."""

import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from sessions.scripted import messages_api
from sessions.scripted.script import SUBAGENT_TOOLS, Fault, Step, fill

CLOSING_LINE = "That is the end of the script."
SIDE_ANSWER = "The scripted model has nothing to add."


@dataclass
class Conversation:
    """The steps for one agent or subagent, and how often each has been requested."""

    steps: list[Step]
    values: Mapping[str, str]
    tries: Counter[int] = field(default_factory=Counter)
    has_tools: bool = False


@dataclass(frozen=True)
class ModelReply:
    message: messages_api.Json
    pace: float = 0
    fault: Fault | None = None


class Conversations:
    """Finds the conversation that a request belongs to, and plays its next step."""

    def __init__(self, default: Conversation) -> None:
        self._default = default
        self._by_text: dict[str, Conversation] = {}
        self._subagents: dict[str, Conversation] = {}
        self._lock = threading.Lock()

    def add(self, prompt: str, conversation: Conversation) -> None:
        with self._lock:
            self._by_text[prompt.strip()] = conversation

    def reply(self, request: messages_api.Json) -> ModelReply:
        model = request.get("model", "scripted")
        with self._lock:
            conversation = self._find(messages_api.opening(request))
            # A request without the agent's tools is the CLI's own, such as for a summary.
            if conversation.has_tools and not request.get("tools"):
                return ModelReply(messages_api.message(model=model, text=SIDE_ANSWER, calls=[]))
            conversation.has_tools = bool(request.get("tools"))
            return self._play(conversation, request, model)

    def _find(self, opening: list[str]) -> Conversation:
        # A subagent's prompt arrives whole, so a person's prompt that quotes it is not mistaken.
        for text in opening:
            if text in self._subagents:
                return self._subagents[text]
        known = [prompt for prompt in self._by_text if any(prompt in text for text in opening)]
        return self._by_text[max(known, key=len)] if known else self._default

    def _play(
        self, conversation: Conversation, request: messages_api.Json, model: str
    ) -> ModelReply:
        steps, values, due = conversation.steps, conversation.values, messages_api.position(request)
        step = steps[due] if due < len(steps) else Step()
        calls = []
        for call in step.calls:
            tool_input = fill(call.input, values)
            if "{task}" in str(tool_input):
                tool_input = fill(tool_input, messages_api.latest_task(request))
            calls.append(messages_api.tool_use(step=due, name=call.tool, tool_input=tool_input))
            if call.tool in SUBAGENT_TOOLS:
                prompt = str(tool_input.get("prompt", "")).strip()
                self._subagents[prompt] = Conversation(call.steps, values)
        text = fill(step.say, values) or ("" if calls else CLOSING_LINE)
        conversation.tries[due] += 1
        fault = step.fault
        if fault and fault.times is not None and conversation.tries[due] > fault.times:
            fault = None
        return ModelReply(
            messages_api.message(model=model, text=text, calls=calls), step.pace, fault
        )
