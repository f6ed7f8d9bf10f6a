"""Moving a run's attachments from the database into its workspace."""

from pathlib import Path

from sessions.base.encryption import unseal_bytes
from sessions.models import Attachment, Message, Run
from sessions.record.events import Phase
from sessions.record.store import RunStore
from sessions.runs.attachments import place
from sessions.workspaces.changes.tracking import add_to_start


def place_attachments(store: RunStore) -> list[str]:
    """Places those that wait, and gives their paths."""
    run, paths = store.attempt.run, []
    waiting = Attachment.objects.filter(message__run=run, path="").order_by("id")
    waiting = waiting.exclude(message__status=Message.Status.WITHDRAWN)
    launch_id = run.messages.order_by("id").values_list("id", flat=True).first()
    for attachment in waiting.defer("sealed_content"):
        content = unseal_bytes(bytes(attachment.sealed_content))
        attachment.path = place(Path(run.workspace), attachment.name, content)
        if attachment.message_id != launch_id:
            attachment.sealed_content = b""
        attachment.save()
        paths.append(attachment.path)
    if paths:
        add_to_start(run, paths)
        store.append(Phase(name="attachments", status="succeeded", text=", ".join(paths)))
    return paths


def placed_attachments(run: Run) -> list[str]:
    placed = Attachment.objects.filter(message__run=run).exclude(path="")
    return list(placed.values_list("path", flat=True))
