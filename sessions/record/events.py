"""The entries of a run's transcript. An event is `{"seq", "ts", "type", "data"}` on the wire."""

from typing import Any, ClassVar, Literal

from pydantic import BaseModel

from hooks_registry.calls import Verdict
from hooks_registry.decisions import Source
from hooks_registry.record.records import EventRecord, HookNote


class EventData(BaseModel):
    """The `data` of an event. Each subclass names its `type`."""

    type: ClassVar[str]


IDLE = (
    "Its machine fell silent while the agent was idle. It may be asleep, offline or logged out, or "
    "the session was killed. The run goes on if it comes back."
)
"""The reason for a stop that is only a pause, so that no webhook or metric reports an ending."""


class StateChanged(EventData):
    type = "state"
    state: str
    reason: str = ""


class UserMessage(EventData):
    type = "user_message"
    text: str
    author: str
    attachments: list[str] = []


class MessageSettled(EventData):
    """A `user_message` is unread until one of these names it."""

    type = "message_status"
    message_seq: int
    status: str
    by: str | None = None
    """Who withdrew it. None if a cancel did."""


class Phase(EventData):
    """A step before or after the agent's work. A slow step is sent twice, first as `started`."""

    type = "phase"
    name: Literal["workspace", "attachments", "setup", "verify", "changes"]
    status: Literal["started", "succeeded", "failed", "stopped"]
    text: str = ""
    command: str = ""
    output: str = ""
    exit_status: int | None = None
    duration_ms: int | None = None


class FollowedUp(EventData):
    type = "follow_up"
    attempt: int
    current_hooks: bool
    """Whether the person chose the present spec and hooks over the frozen ones."""
    hooks: list[str]
    """Such as "trusted-sites v2"."""


class ModeChanged(EventData):
    type = "mode"
    mode: str
    by: str


class ApprovalAsked(EventData):
    """A call waits for a person. The approval with this `id` has the call's whole input."""

    type = "approval"
    id: str
    kind: str
    tool_use_id: str
    tool_name: str
    asks: list[dict[str, Any]]
    deadline: str
    needs: list[dict[str, Any]] = []


class Signed(EventData):
    """A named approver has approved, and the question waits for more."""

    type = "signature"
    id: str
    tool_use_id: str
    by: str
    note: str = ""


class Answered(EventData):
    type = "answer"
    id: str
    kind: str
    tool_use_id: str
    status: str
    by: str | None
    note: str = ""
    edited: bool = False
    answers: dict[str, str] | None = None
    standing: bool = False
    signers: list[str] = []


class StandingChanged(EventData):
    type = "standing_approval"
    id: int
    description: str
    by: str
    revoked: bool


class SessionStarted(EventData):
    type = "session"
    model: str
    tools: list[str]
    cli_version: str


class AgentText(EventData):
    type = "text"
    text: str
    parent_tool_use_id: str | None = None
    """The Agent call whose subagent this comes from."""


class Thinking(AgentText):
    type = "thinking"


class TextDelta(AgentText):
    """Transient: it has no `seq`. The next `text` event with the same parent replaces them all."""

    type = "text_delta"


class ToolCall(EventData):
    """Comes before or after its decision; join them on `tool_use_id`."""

    type = "tool_call"
    tool_use_id: str
    tool_name: str
    tool_input: dict[str, Any]
    parent_tool_use_id: str | None = None


class Observation(BaseModel):
    """What an observing hook would have done."""

    hook: str
    version: int | None
    verdict: Verdict
    reason: str


class Decided(EventData):
    """A verdict. One from the CLI overrides an allow; one from the sandbox stops part of a call."""

    type = "decision"
    id: int
    tool_use_id: str | None
    verdict: Verdict
    hook: str | None
    version: int | None
    reason: str
    source: Source
    answered_by: str | None
    signers: list[str] | None = None
    tool_name: str
    tool_input: dict[str, Any]
    agent_type: str | None
    rewritten_by: list[str]
    observed: list[Observation]


class ToolResult(EventData):
    """What the model was told, for a denied call too."""

    type = "tool_result"
    tool_use_id: str
    tool_name: str
    result: str
    is_error: bool
    ran: bool
    interrupted: bool = False
    """Whether the turn ended while it ran. `output` is then what a command had printed."""
    output: str = ""
    duration_ms: int | None = None


class HookActed(HookNote, EventData):
    type = "hook"


class HookInput(EventRecord, EventData):
    type = "hook_input"


class Retry(EventData):
    type = "retry"
    attempt: int
    max_attempts: int
    delay_ms: int
    cause: str


class Usage(EventData):
    """The run's totals so far. A scripted run has no cost."""

    type = "usage"
    cost_usd: float | None
    input_tokens: int
    output_tokens: int


class Notice(EventData):
    type = "notice"
    level: Literal["info", "warning", "error"] = "info"
    text: str


class Unknown(EventData):
    """A message from the CLI that this release has no use for."""

    type = "cli_message"
    kind: str
    content: Any
