"""Judging a push, putting its question to people, and storing the decision."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from hooks_registry.calls import Call
from hooks_registry.decisions import ChainDecision, Reply
from hooks_registry.errors import Conflict
from hooks_registry.facts.tools import PUSH_BRANCH
from hooks_registry.guard import answered
from hooks_registry.record.records import DecisionRecord
from sessions.base.queueing import send_push
from sessions.configuration.secrets import current_masker
from sessions.models import Approval, Attempt, Push, PushState
from sessions.record import signals
from sessions.record.journal import hold_run
from sessions.record.store import RunStore
from sessions.runs.approvals import lifecycle, signatures
from sessions.runs.approvals.questions import approval_for, reply_to
from sessions.workspaces.pushes import services
from sessions.workspaces.pushes.push_guard import push_guard
from sessions.workspaces.pushes.verifying import why_unverified

Status = Approval.Status
_UNAPPROVED: dict[str, tuple[str, str]] = {
    Status.REJECTED: ("person", "{by} rejected this push."),
    Status.STOPPED: ("person", "{by} rejected this push."),
    Status.EXPIRED: ("expiry", "Nobody answered in time, so the push was denied."),
    Status.WITHDRAWN: ("person", "The run was followed up before anyone approved this push."),
}


class NotAllowed(Exception):
    """The push has failed or now waits for a person, and its row already says so."""


def require_allowed(push: Push, *, url: str, files: list[str]) -> None:
    """Judges the commit that is about to be sent, which changes `files`.

    An approved push is queued, prepared and judged again, so that a question holds no worker.
    """
    run = push.run
    attempt = run.latest_attempt()
    if not push.override and (why := why_unverified(run=run)):
        raise Conflict(why)
    given = {"branch": push.branch, "url": url, "files": files}
    call = Call(PUSH_BRANCH, given, run.workspace, tool_use_id=str(push.id))
    decision = asyncio.run(push_guard(run, push.author).evaluate(call))
    if not _store(push, attempt, decision):
        raise NotAllowed


@transaction.atomic
def _store(push: Push, attempt: Attempt, decision: ChainDecision) -> bool:
    """Stores the decision or opens its question. True if the push may go now."""
    run = hold_run(push.run_id)
    if run.is_live or run.latest_attempt() != attempt:
        raise Conflict("The run was followed up meanwhile. Review its changes again.")
    services.pushable_changes(run=run, digest=push.digest)
    running = Push.objects.filter(id=push.id, state=PushState.RUNNING)
    if not running.exists():
        return False
    if decision.verdict == "ask":
        asking = approval_for(decision, attempt, current_masker())
        if approval := _approved(asking):
            reply = reply_to(approval, decision, approval.tool_input)
        elif why := signatures.why_unanswerable(asking):
            reply = Reply("unanswerable", why)
        else:
            asking.record = _record(replace(decision, question=decision)).model_dump(mode="json")
            running.update(state=PushState.WAITING)
            lifecycle.open_approval(run, asking)
            return False
        decision = replace(answered(decision, reply), question=decision)
    _conclude(push, attempt, _record(decision))
    return decision.verdict == "allow"


def _record(decision: ChainDecision) -> DecisionRecord:
    return DecisionRecord.of(decision, current_masker())


def _approved(asking: Approval) -> Approval | None:
    """An approval of this very push, which answered every hook that asks now, and still counts."""
    given = asking.run.approvals.filter(
        status=Status.APPROVED, tool_use_id=asking.tool_use_id, call_digest=asking.call_digest
    )
    for one in given:
        covers = set(asking.askers) <= set(one.askers) and all(n in one.needs for n in asking.needs)
        if covers and signatures.is_satisfied(signatures.counts(one)):
            return one
    return None


def _conclude(push: Push, attempt: Attempt, record: DecisionRecord) -> None:
    RunStore(attempt, run_is_held=True).store_decision(record)
    if record.verdict != "allow":
        by = f"The hook {record.hook} denied it. " if record.source == "hook" else ""
        services.record_failure(push=push, error=f"{by}{record.reason}")


@receiver(signals.approval_closed)
def _follow_the_answer(approval: Approval, **_: Any) -> None:
    if approval.record is None:
        return
    waiting = Push.objects.filter(id=approval.tool_use_id, state=PushState.WAITING)
    if (push := waiting.first()) is None:
        return
    if approval.status == Status.APPROVED:
        now = timezone.now()
        waiting.update(state=PushState.QUEUED, queued_at=now, heartbeat_at=now)
        transaction.on_commit(partial(send_push, push.id))
        return
    source, reason = _UNAPPROVED[approval.status]
    by = str(approval.answered_by) if approval.answered_by else None
    reason = reason.format(by=by) + (f" Their note: {approval.note}" if approval.note else "")
    denial = {"verdict": "deny", "source": source, "reason": reason, "answered_by": by}
    record = DecisionRecord.model_validate(approval.record | denial)
    _conclude(push, push.run.latest_attempt(), record)
