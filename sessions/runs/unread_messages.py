"""What becomes of a message that the agent has yet to read. Callers hold the run (`hold_run`)."""

from django.db.models import QuerySet

from sessions.models import Message, Run
from sessions.record.events import MessageSettled
from sessions.record.journal import append_event

Status = Message.Status


def unread(run: Run) -> QuerySet[Message]:
    return run.messages.filter(status=Status.UNREAD).order_by("id")


def deliverable(run: Run) -> QuerySet[Message]:
    """The messages that the worker is to pass to the CLI now, oldest first."""
    waiting = run.messages.filter(delivered=False, held=False, withdrawn_by="")
    return waiting.exclude(status=Status.WITHDRAWN).order_by("id")


def set_status(message: Message, status: Message.Status) -> None:
    by = message.withdrawn_by if status == Status.WITHDRAWN else ""
    message.status, message.withdrawn_by, message.held = status, by, False
    message.save(update_fields=["status", "withdrawn_by", "held"])
    event = MessageSettled(message_seq=message.seq, status=status.value, by=by or None)
    append_event(message.run_id, event)
