"""A worker's side of people's messages: taking them for the CLI, and noting what it does."""

from collections.abc import Container
from itertools import takewhile

from django.db import transaction

from sessions.base.encryption import seal, unseal
from sessions.models import Message, Run
from sessions.runs.unread_messages import Status, deliverable, set_status, unread
from sessions.worker.attempt.claim import Claim


def has_unread(claim: Claim) -> bool:
    return deliverable(claim.attempt.run).exists()


@transaction.atomic
def take_messages(claim: Claim) -> dict[str, str]:
    """Marks waiting messages as delivered, and returns their texts by `cli_id`, oldest first."""
    run = claim.hold()
    # A message whose attachments are not yet in the workspace waits for the next round.
    ready = list(takewhile(lambda m: not m.attachments.filter(path="").exists(), deliverable(run)))
    run.messages.filter(id__in=[message.pk for message in ready]).update(delivered=True)
    return {message.cli_id: _as_told(message, run) for message in ready}


def _as_told(message: Message, run: Run) -> str:
    text = unseal(message.sealed_text)
    paths = message.attachments.order_by("id").values_list("path", flat=True)
    listed = "".join(f"\n- {run.workspace}/{path}" for path in paths)
    return f"{text}\n\nAttached files:{listed}".strip() if listed else text


@transaction.atomic
def mark_read(claim: Claim, cli_ids: Container[str]) -> None:
    for message in unread(claim.hold()):
        if message.cli_id in cli_ids:
            set_status(message, Status.READ)


@transaction.atomic
def mark_blocked(claim: Claim, cli_ids: Container[str]) -> None:
    """Blanks the messages, so that a follow-up does not send again what a hook has blocked."""
    run = claim.hold()
    for message in run.messages.all():
        if message.cli_id in cli_ids:
            run.messages.filter(id=message.pk).update(sealed_text=seal(""))
            set_status(message, Status.BLOCKED)


def to_recall(claim: Claim) -> set[str]:
    """The `cli_id` of each unread message that a person has held back or is withdrawing."""
    return {m.cli_id for m in unread(claim.attempt.run) if m.held or m.withdrawn_by}


@transaction.atomic
def mark_recalled(claim: Claim, *, still_with_cli: Container[str]) -> None:
    for message in unread(claim.hold()):
        if message.cli_id in still_with_cli:
            continue
        Message.objects.filter(id=message.pk).update(delivered=False, recalls=message.recalls + 1)
        if message.withdrawn_by:
            set_status(message, Status.WITHDRAWN)
