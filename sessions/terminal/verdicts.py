"""A client's decision, held against what the server knows: a cancel, and who really approved."""

from hooks_registry.calls import Answer, same_input
from hooks_registry.decisions import ChainStep
from hooks_registry.facts.tools import ASK_A_PERSON
from hooks_registry.links import Link
from hooks_registry.record.records import DecisionRecord
from sessions.models import DENYING, Approval, Attempt
from sessions.runs.approvals.signatures import counted_signatures, needs_of
from sessions.runs.authority import forbids_self_approval

_UNAPPROVED = (
    "This call needs an approval in the dashboard, and has none. If the spec or a hook has "
    "changed since this session began, resume the session to take the change."
)


def asking_step(attempt: Attempt, hook: str, reason: str = "", unsure: bool = False) -> ChainStep:
    """A hook's question. Its version and approvers are the frozen chain's, not the client's."""
    frozen = (each.placed(Link()) for each in attempt.chain if each.definition.name == hook)
    link = next(frozen, Link(hook))
    return ChainStep(link, Answer("ask", reason, unsure=unsure), again=False, seconds=0)


def vouched_for(claimed: DecisionRecord, attempt: Attempt) -> tuple[DecisionRecord, str | None]:
    """The decision to store and, if it is a denial where the client's was none, why."""
    run = attempt.run
    record = claimed.model_copy(update={"answered_by": None, "signers": None})
    asking = dict.fromkeys(s.hook for s in record.steps if s.verdict == "ask" and not s.observe)
    denied = record.verdict in DENYING
    if record.source == "person" and _was_left_to_the_prompt(record, attempt):
        # This comes once the call has run or been rejected, so it is too late to refuse it.
        record.answered_by = str(run.author) if claimed.answered_by or not denied else None
        return record, None
    if run.cancelled_by and not denied:
        why = f"{run.cancelled_by} cancelled this run in the dashboard."
        return _denial(record, why, run.cancelled_by), why
    by_a_person = record.source == "person" or claimed.answered_by or record.asked
    if not (asking or by_a_person or record.verdict == "ask"):
        return record, None

    asked = run.approvals.filter(tool_use_id=record.tool_use_id or "", tool_name=record.tool_name)
    approval = asked.filter(created_at__gte=attempt.created_at).order_by("created_at").last()
    if not denied:
        needs = needs_of([asking_step(attempt, hook) for hook in asking], run)
        if not (approval and _covers(approval, record, {need["hook"] for need in needs})):
            if needs or (record.tool_name != ASK_A_PERSON and forbids_self_approval(run)):
                return _denial(record, _UNAPPROVED, None), _UNAPPROVED
            approval = None
    if approval:
        record.answered_by = str(approval.answered_by) if approval.answered_by else None
        record.signers = [str(each.person) for each in counted_signatures(approval)] or None
    elif record.source == "person" and (claimed.answered_by or record.verdict == "allow"):
        record.answered_by = str(run.author)
    return record, None


def _was_left_to_the_prompt(record: DecisionRecord, attempt: Attempt) -> bool:
    asked = attempt.decisions.filter(tool_use_id=record.tool_use_id or "", verdict="ask")
    inputs = asked.filter(tool_name=record.tool_name).values_list("tool_input", flat=True)
    return any(same_input(each, record.tool_input) for each in inputs)


def _covers(approval: Approval, record: DecisionRecord, named: set[str]) -> bool:
    if approval.status != Approval.Status.APPROVED:
        return False
    if named:
        if approval.edited_input is not None:
            return False  # One approver's edit closes the question, and starts the count again.
        signed_for = {need["hook"] for need in approval.needs}
        return named <= signed_for and same_input(approval.tool_input, record.tool_input)
    # Hooks may have rewritten an edit.
    return approval.edited_input is not None or same_input(approval.tool_input, record.tool_input)


def _denial(record: DecisionRecord, why: str, by: str | None) -> DecisionRecord:
    decider: dict[str, object] = {"source": "hook"}
    if by:
        decider = {"source": "person", "hook": None, "version": None}
    denial = {"verdict": "deny", "reason": why, "answered_by": by}
    return record.model_copy(update={**denial, **decider})
