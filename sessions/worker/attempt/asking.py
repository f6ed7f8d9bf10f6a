"""Putting a question to people through the database, and waiting for its answer."""

import asyncio
from collections.abc import Callable
from uuid import UUID

from django.contrib.auth import get_user_model
from django.db import transaction
from django.utils import timezone

from hooks_registry.decisions import ChainDecision, Reply
from sessions.models import Approval
from sessions.runs.approvals import lifecycle
from sessions.runs.approvals.questions import approval_for, reply_to
from sessions.runs.approvals.signatures import why_unanswerable
from sessions.worker.attempt.context import POLL_SECONDS, AttemptContext

Status = Approval.Status


class Asking:
    """The guard's `ask` callback on a worker: it opens an approval and polls until it closes."""

    def __init__(self, context: AttemptContext, is_stopped: Callable[[], bool]) -> None:
        self._is_stopped = is_stopped
        self._context = context
        self.open_questions = 0

    async def ask(self, question: ChainDecision) -> Reply:
        context = self._context
        approval = await context.db(approval_for, question, context.claim.attempt, context.masker)
        if approval.needs and (why := await context.db(why_unanswerable, approval)):
            return Reply("unanswerable", why)
        self.open_questions += 1
        try:
            await context.db(context.store.append)
            await context.db(self._open, approval, question.first_signature)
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
        return await context.db(reply_to, closed, question, approval.tool_input)

    @transaction.atomic
    def _open(self, approval: Approval, edit: Reply | None) -> None:
        run = approval.run = self._context.claim.hold()
        if edit is None or not approval.needs:
            lifecycle.open_approval(run, approval)
        else:
            editor = get_user_model().objects.get(username=edit.by)
            lifecycle.open_approval(run, approval, editor, self._context.masker.text(edit.note))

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
