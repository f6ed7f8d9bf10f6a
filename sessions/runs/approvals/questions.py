"""A guard's question as an approval, and a closed approval as the guard's reply."""

import json
from datetime import timedelta
from typing import Any

from django.utils import timezone
from django.utils.crypto import salted_hmac

from hooks_registry.calls import changed_fields, essence
from hooks_registry.decisions import ChainDecision, Reply
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import redact
from sessions.base.encryption import unseal
from sessions.models import Approval, Attempt
from sessions.runs.approvals.signatures import counted_signatures, needs_of

Status = Approval.Status
_ANSWERS: dict[str, Any] = {
    Status.APPROVED: "approve",
    Status.REJECTED: "reject",
    Status.STOPPED: "stop",
    Status.EXPIRED: "expired",
    Status.WITHDRAWN: "withdrawn",
}


def approval_for(question: ChainDecision, attempt: Attempt, masker: Masker) -> Approval:
    """The unsaved approval, masked."""
    call = question.call
    asks = [
        {"hook": step.link.name, "version": step.link.version, "reason": step.answer.reason}
        | ({"unsure": True} if step.answer.unsure else {})
        for step in question.asks
    ] or [{"hook": None, "version": None, "reason": question.reason}]
    exact = [
        call.tool_name,
        essence(call.tool_name, call.tool_input),
        call.cwd,
        call.agent_type,
    ]
    digest = salted_hmac("call", json.dumps(exact, sort_keys=True), algorithm="sha256")
    return Approval(
        run_id=attempt.run_id,
        tool_name=call.tool_name,
        tool_input=redact(call.tool_input, masker),
        tool_use_id=call.tool_use_id or "",
        agent_type=call.agent_type or "",
        cwd=redact(call.cwd, masker),
        call_digest=digest.hexdigest(),
        asks=redact(asks, masker),
        needs=needs_of(question.asks, attempt.run),
        deadline=timezone.now() + timedelta(minutes=attempt.spec.limits.approval_minutes),
    )


def reply_to(closed: Approval, question: ChainDecision, shown: dict[str, Any]) -> Reply:
    typed = json.loads(unseal(closed.sealed_reply)) if closed.sealed_reply else {}
    real = question.call.tool_input
    if typed.get("new_input") is not None:
        # A field left as it was shown keeps its real value, with any secret in it.
        edited = changed_fields(shown, typed["new_input"])
        typed["new_input"] = {
            name: value if name in edited else real.get(name, value)
            for name, value in typed["new_input"].items()
        }
    if typed.get("answers"):
        pairs = zip(real["questions"], shown["questions"], strict=True)
        typed["answers"] = {a["question"]: typed["answers"][b["question"]] for a, b in pairs}
    signed = counted_signatures(closed)
    if signed and not typed.get("answers"):
        typed["note"] = "\n".join(each.note for each in signed if each.note)
    return Reply(
        _ANSWERS[closed.status],
        by=str(closed.answered_by) if closed.answered_by else None,
        standing=closed.standing_id is not None,
        signed_for=frozenset(need["hook"] for need in closed.needs),
        signers=tuple(str(each.person) for each in signed),
        **typed,
    )
