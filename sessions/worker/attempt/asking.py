"""Putting a question to people through the database, and waiting for its answer."""

import asyncio
import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from hooks_registry.calls import changed_fields, essence
from hooks_registry.decisions import ChainDecision, Reply
from hooks_registry.secrecy.redaction import redact
from sessions.base.encryption import unseal
from sessions.models import Approval
from sessions.runs.approvals import lifecycle
from sessions.worker.attempt.context import POLL_SECONDS, AttemptContext

Status = Approval.Status
_ANSWERS: dict[str, Any] = {
    Status.APPROVED: "approve",
    Status.REJECTED: "reject",
    Status.STOPPED: "stop",
    Status.EXPIRED: "expired",
    Status.WITHDRAWN: "withdrawn",
}


class Asking:
    """The guard's `ask` callback on a worker: it opens an approval and polls until it closes."""

    def __init__(self, context: AttemptContext, is_stopped: Callable[[], bool]) -> None:
        self._is_stopped = is_stopped
        self._context = context
        self.open_questions = 0

    async def ask(self, question: ChainDecision) -> Reply:
        context, approval = self._context, self._approval(question)
        self.open_questions += 1
        try:
            await context.db(context.store.append)
            await context.db(self._open, approval)
            while (closed := await context.db(self._closed, approval)) is None:
                if self._is_stopped():
                    # No answer could let the call run now, and the turn's end waits for it.
                    await context.db(self._close, approval.id, Status.WITHDRAWN)
                await asyncio.sleep(POLL_SECONDS)
        except BaseException:
            await asyncio.shield(
                context.guarded(context.db(self._close, approval.id, Status.WITHDRAWN))
            )
            raise
        finally:
            self.open_questions -= 1
        return _reply(closed, question, approval.tool_input)

    def _approval(self, question: ChainDecision) -> Approval:
        call, masker, attempt = question.call, self._context.masker, self._context.claim.attempt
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
            deadline=timezone.now() + timedelta(minutes=attempt.spec.limits.approval_minutes),
        )

    @transaction.atomic
    def _open(self, approval: Approval) -> None:
        lifecycle.open_approval(self._context.claim.hold(), approval)

    def _closed(self, asked: Approval) -> Approval | None:
        if asked.deadline <= timezone.now():
            self._close(asked.id, Status.EXPIRED)
        closed = Approval.objects.exclude(status=Status.PENDING).select_related("answered_by")
        return closed.defer("tool_input").filter(id=asked.id).first()

    @transaction.atomic
    def _close(self, approval_id: UUID, status: Status) -> None:
        run = self._context.claim.hold()
        if approval := run.approvals.filter(id=approval_id, status=Status.PENDING).first():
            lifecycle.close_approval(approval, status)
            lifecycle.follow_questions(run)


def _reply(closed: Approval, question: ChainDecision, shown: dict[str, Any]) -> Reply:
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
    return Reply(
        _ANSWERS[closed.status],
        by=str(closed.answered_by) if closed.answered_by else None,
        standing=closed.standing_id is not None,
        **typed,
    )
