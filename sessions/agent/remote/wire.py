"""What a client and the server say to each other about a session that the client runs.

The server trusts none of it. A session is one stretch of a run: resuming opens another.
"""

from datetime import datetime
from importlib.metadata import version
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, Field

from hooks_registry.calls import State
from hooks_registry.decisions import ChainDecision, Reply
from hooks_registry.links import Outcome
from hooks_registry.record.records import DecisionRecord, EventRecord, HookNote, Record
from hooks_registry.registry.definitions import ChainedHook
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import redact
from sessions.agent.guard_snapshot import GuardSnapshot
from sessions.specs.definition import SpecDefinition

PREFIX = "/api/v1/terminal"
"""Every route that a client needs lies below this path."""
VERSION = version("hookboard")
VERSION_HEADER = "Hookboard-Version"
"""The server refuses a client of another version, whose hooks might judge otherwise."""
HEARTBEAT_SECONDS = 10
MAX_BATCH = 200

Label = Annotated[str, Field(max_length=255)]
Count = Annotated[int, Field(ge=0, lt=2**31)]


class Offer(BaseModel):
    """A spec as a client would run it. It holds no stored secret."""

    spec: SpecDefinition
    chain: list[ChainedHook]
    """The baseline's hooks and the spec's, in order."""
    person: str


class Opening(BaseModel):
    id: UUID
    """Made by the client, so that a retry opens nothing twice. It names the session from now on."""
    spec: Label
    driver: Literal["terminal", "sdk"]
    machine: Label
    folder: Annotated[str, Field(min_length=1, max_length=4096)]
    resume: Label = ""
    """The CLI's id of a conversation. If it was recorded before, its run goes on."""
    alone: bool = False
    """Whether the client knows that no other process on its machine has that conversation open."""
    replaces: UUID | None = None
    """An open session of this client, whose run goes on under the present hooks."""


class Opened(Offer):
    """The spec and chain as frozen for this session, which may be newer than an earlier offer."""

    run_id: UUID
    page: str
    """The path of the run's page on the server."""
    resumed: bool = False
    states: dict[str, State] = {}
    history: list[Outcome] = []


class Started(BaseModel):
    """The CLI has begun a conversation. `Opening.resume` finds the run by its id."""

    type: Literal["started"] = "started"
    conversation: Label
    model: Label = ""
    cli_version: Label = ""


class Built(BaseModel):
    """What the chain was built on, for replay. Send it before the first decision."""

    type: Literal["built"] = "built"
    snapshot: GuardSnapshot


class Prompted(BaseModel):
    type: Literal["prompt"] = "prompt"
    text: str


class Said(BaseModel):
    """The agent's last words of a turn."""

    type: Literal["text"] = "text"
    text: str
    parent_tool_use_id: Label | None = None


class Decided(BaseModel):
    """A decision. The server adds the event of the call itself.

    The verdict `ask` leaves the call to the person's own prompt. What they answered may follow as
    a second decision on the call, with the source `person`. The server fills in `answered_by` and
    `signers` from what it knows.
    """

    type: Literal["decision"] = "decision"
    record: DecisionRecord
    states: dict[str, State] = Field({}, repr=False)
    parent_tool_use_id: Label | None = None


class Reacted(BaseModel):
    type: Literal["hook_input"] = "hook_input"
    record: EventRecord
    states: dict[str, State] = Field({}, repr=False)


class Noted(BaseModel):
    type: Literal["hook"] = "hook"
    record: HookNote


class Finished(BaseModel):
    """A call's result. Send one for a denied call too, with `ran` false."""

    type: Literal["result"] = "result"
    tool_use_id: Label
    tool_name: Label
    result: str
    is_error: bool = False
    ran: bool = True
    interrupted: bool = False
    duration_ms: Count | None = None


class Noticed(BaseModel):
    type: Literal["notice"] = "notice"
    level: Literal["info", "warning", "error"] = "info"
    text: str


class Spent(BaseModel):
    """To be added to the run's totals. The person's own account paid, so no budget counts it."""

    type: Literal["usage"] = "usage"
    cost_usd: Annotated[float, Field(ge=0, le=1_000_000)]
    input_tokens: Count
    output_tokens: Count


Item = Started | Built | Prompted | Said | Decided | Reacted | Noted | Finished | Noticed | Spent


def item_of(record: Record) -> Item:
    """A record's dump leaves out the hooks' true states, so they travel beside it."""
    if isinstance(record, DecisionRecord):
        return Decided(record=record, states=record.states)
    if isinstance(record, EventRecord):
        return Reacted(record=record, states=record.states)
    return Noted(record=record)


class BatchEntry(BaseModel):
    number: Annotated[Count, Field(ge=1)]
    """Rises through a session, and may skip. The server ignores a number that it has passed."""
    at: AwareDatetime
    item: Annotated[Item, Field(discriminator="type")]


class Batch(BaseModel):
    """Stored whole or not at all. An empty one is a heartbeat."""

    entries: Annotated[list[BatchEntry], Field(max_length=MAX_BATCH)] = []
    sent_at: AwareDatetime
    """By the client's clock. The server dates each entry by how long before this it came."""


class Receipt(BaseModel):
    """The batch is committed."""

    cancelled_by: str = ""
    """Who cancelled the run. If anyone did, no call of this batch or a later one may run."""
    refused: dict[int, str] = {}
    """The decisions that were stored as denials instead, by number, and why. They must not run."""


class Asker(BaseModel):
    hook: Label | None
    version: Count | None
    reason: str
    unsure: bool = False


class NewQuestion(BaseModel):
    """A call that waits for an answer in the dashboard."""

    id: UUID
    """Made by the client, so that a retry asks nothing twice."""
    tool_name: Label
    tool_input: dict[str, Any]
    tool_use_id: Label = ""
    agent_type: Label = ""
    cwd: str
    asks: Annotated[list[Asker], Field(min_length=1, max_length=200)]
    after_edit: bool = False
    """Whether an approver's edit raised it, and that approver saw all that is now asked."""

    @classmethod
    def of(cls, id: UUID, question: ChainDecision, masker: Masker) -> "NewQuestion":
        call = question.call
        asks = [
            Asker(
                hook=step.link.name,
                version=step.link.version,
                reason=redact(step.answer.reason, masker),
                unsure=step.answer.unsure,
            )
            for step in question.asks
        ]
        return cls(
            id=id,
            tool_name=call.tool_name,
            tool_input=redact(call.tool_input, masker),
            tool_use_id=call.tool_use_id or "",
            agent_type=call.agent_type or "",
            cwd=redact(call.cwd, masker),
            asks=asks or [Asker(hook=None, version=None, reason=redact(question.reason, masker))],
            after_edit=question.first_signature is not None,
        )


class QuestionState(BaseModel):
    deadline: datetime
    waits_for: str = ""
    """Who may answer, in words for the terminal."""
    answer: Literal["approve", "reject", "stop", "expired", "withdrawn", "unanswerable"] | None
    """None while it waits."""
    note: str = ""
    by: str | None = None
    changed: dict[str, Any] = {}
    """The fields that an approver's edit set. The others keep the client's own values."""
    removed: list[str] = []
    answers: list[str] = []
    """To the agent's own questions, in their order."""
    standing: bool = False
    signed_for: list[str] = []
    signers: list[str] = []

    def reply(self, question: ChainDecision) -> Reply:
        assert self.answer is not None
        edited = {**question.call.tool_input, **self.changed}
        edited = {name: value for name, value in edited.items() if name not in self.removed}
        asked = question.call.tool_input["questions"] if self.answers else []
        answers = {one["question"]: said for one, said in zip(asked, self.answers, strict=False)}
        return Reply(
            self.answer,
            self.note,
            self.by,
            new_input=edited if self.changed or self.removed else None,
            answers=answers or None,
            standing=self.standing,
            signed_for=frozenset(self.signed_for),
            signers=tuple(self.signers),
        )


class Closing(BaseModel):
    state: Literal["succeeded", "failed", "stopped"]
    reason: str = ""
