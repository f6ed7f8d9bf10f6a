"""The statements that a live run repeats most. The ORM takes longer to build them than they run."""

from typing import NamedTuple
from uuid import UUID

from django.db import connection
from django.utils import timezone

from hooks_registry.calls import Mode
from sessions.models import Decision, Message, Run, Secret
from sessions.record.events import Usage
from sessions.record.journal import Superseded, last_number

_RUNS, _MESSAGES, _SECRETS = (model._meta.db_table for model in (Run, Message, Secret))
_ORDERS = f"""
    SELECT cancelled_by, interrupted_by, mode,
        EXISTS (
            SELECT 1 FROM {_MESSAGES} WHERE run_id = run.id AND status = 'unread'
            AND (withdrawn_by <> '' OR held = delivered)
        ),
        (SELECT MAX(updated_at) FROM {_SECRETS})
    FROM {_RUNS} AS run WHERE id = %s AND claim = %s
"""
_COUNT = f"""
    UPDATE {_RUNS}
    SET last_seq = last_seq + %s, call_count = call_count + %s, denial_count = denial_count + %s,
        heartbeat_at = %s
    WHERE id = %s AND claim = %s AND (cancelled_by = '' OR NOT %s)
"""
_COST = f"SELECT COALESCE(cost_usd, 0) FROM {_RUNS} WHERE id = %s"
_USAGE = f"UPDATE {_RUNS} SET cost_usd = %s, input_tokens = %s, output_tokens = %s WHERE id = %s"
_DECISION = f"SELECT id FROM {Decision._meta.db_table} WHERE attempt_id = %s AND seq = %s"


class Orders(NamedTuple):
    """What people have asked of a run."""

    cancelled_by: str
    interrupted_by: str
    mode: Mode
    messages_changed: bool
    """Whether one is to be passed to the CLI, or taken back from it."""
    secrets_saved: object
    """Differs once a secret has been saved."""


def orders(run_id: UUID, claim: UUID) -> Orders:
    with connection.cursor() as cursor:
        cursor.execute(_ORDERS, [run_id.hex, claim.hex])
        if (found := cursor.fetchone()) is None:
            raise Superseded("this worker no longer holds the run")
    return Orders(*found)


def take_numbers(
    run_id: UUID,
    claim: UUID,
    count: int,
    *,
    calls: int = 0,
    denials: int = 0,
    unless_cancelled: bool = False,
) -> int:
    """Gives the last of them. The run's row is held until the transaction ends."""
    # A run that writes is alive, even if the heartbeat cannot get its turn at a busy database.
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    changes = [count, calls, denials, now]
    with connection.cursor() as cursor:
        cursor.execute(_COUNT, [*changes, run_id.hex, claim.hex, unless_cancelled])
        if not cursor.rowcount:
            raise Superseded("the run has ended or is being cancelled")
    return last_number(run_id)


def hold(run_id: UUID, claim: UUID) -> None:
    """Until the transaction ends, if the claim still stands."""
    take_numbers(run_id, claim, 0)


def decision_id(attempt_id: int, seq: int) -> int:
    with connection.cursor() as cursor:
        cursor.execute(_DECISION, [attempt_id, seq])
        return int(cursor.fetchone()[0])


def swap_usage(run_id: UUID, usage: Usage) -> float:
    """Gives the cost that it replaces. The run must be held."""
    with connection.cursor() as cursor:
        cursor.execute(_COST, [run_id.hex])
        before = float(cursor.fetchone()[0])
        totals = [usage.cost_usd, usage.input_tokens, usage.output_tokens]
        cursor.execute(_USAGE, [*totals, run_id.hex])
    return before
