"""Polling for what people ask of a live run: a cancel, an interrupt, a mode or a message."""

from typing import NamedTuple

from django.db import connection

from hooks_registry.calls import Mode
from sessions.models import Message, Run, Secret
from sessions.record.journal import Superseded
from sessions.worker.attempt.claim import Claim

_RUNS, _MESSAGES, _SECRETS = (model._meta.db_table for model in (Run, Message, Secret))
# Raw SQL, because every live run polls four times a second and the ORM is slow to build this.
_POLL = f"""
    SELECT cancelled_by, interrupted_by, mode,
        EXISTS (
            SELECT 1 FROM {_MESSAGES} WHERE run_id = run.id AND status = 'unread'
            AND (withdrawn_by <> '' OR held = delivered)
        ),
        (SELECT MAX(updated_at) FROM {_SECRETS})
    FROM {_RUNS} AS run WHERE id = %s AND claim = %s
"""


class RunControls(NamedTuple):
    """What people have asked of a run."""

    cancelled_by: str
    interrupted_by: str
    mode: Mode
    messages_changed: bool
    """Whether a message is to be passed to the CLI, or taken back from it."""
    secrets_saved: object
    """Changes whenever a secret is saved."""


def read_controls(claim: Claim) -> RunControls:
    with connection.cursor() as cursor:
        cursor.execute(_POLL, [claim.run_id.hex, claim.token.hex])
        if (found := cursor.fetchone()) is None:
            raise Superseded("this worker no longer holds the run")
    return RunControls(*found)
