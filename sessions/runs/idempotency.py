"""Launching at most once for an `Idempotency-Key`."""

import re

from django.db import transaction
from django.utils.crypto import salted_hmac

from hooks_registry.errors import Invalid
from hooks_registry.models import Actor
from sessions.models import LaunchKey, Run
from sessions.runs.launch_rate import hold_launches
from sessions.runs.launching import Launch, launch_run

HEADER = "Idempotency-Key"


def launch_once(*, launch: Launch, author: Actor, key: str | None) -> tuple[Run, bool]:
    """The run, and whether an earlier request made it. A refused launch leaves the key free."""
    if key is None:
        return launch_run(launch=launch, author=author), False
    key = key.strip().strip('"')
    if not re.fullmatch(r"[ -~]{1,255}", key):
        raise Invalid.field(HEADER, "Use 1 to 255 printable ASCII characters, such as a UUID.")
    files = [(upload.name, upload.content) for upload in launch.attachments]
    asked = repr((launch.model_dump(exclude={"attachments"}), files))
    digest = salted_hmac("launch", asked, algorithm="sha256").hexdigest()
    return _launch_with_key(launch, author, key, digest)


@transaction.atomic
def _launch_with_key(launch: Launch, author: Actor, key: str, digest: str) -> tuple[Run, bool]:
    """Kept apart and short, since on SQLite every call's decision waits for this transaction."""
    hold_launches(author)
    if used := LaunchKey.objects.filter(author=author, key=key).first():
        if used.digest != digest:
            message = f"This key launched the run {used.run_id} with another body. Use a new key."
            raise Invalid.field(HEADER, message)
        return used.run, True
    run = launch_run(launch=launch, author=author)
    LaunchKey.objects.create(author=author, key=key, digest=digest, run=run)
    return run, False
