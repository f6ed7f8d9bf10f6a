"""Fires schedules. Several processes may do so at once: one transaction takes and launches each."""

import logging
import threading
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from django.db import OperationalError, transaction
from django.utils import timezone

from hooks_registry.errors import HookboardError
from sessions.automation.webhooks.outbox import schedule_skipped
from sessions.base.periodic import repeat
from sessions.configuration.specs import find_spec
from sessions.models import LIVE_STATES, Firing, Schedule, cron
from sessions.runs.budgets import BudgetSpent
from sessions.runs.launching import Launch, launch_run

logger = logging.getLogger(__name__)

GRACE = timedelta(minutes=5)
"""How late a time may still be launched, so that a restart skips nothing."""
_MOST_COUNTED = 1000


def start() -> None:
    repeat(lambda: fire_due(timezone.now()), every=timedelta(seconds=1), until=threading.Event())


def fire_due(now: datetime) -> None:
    due = Schedule.objects.filter(next_at__lte=now)
    for pk in list(due.order_by("next_at").values_list("pk", flat=True)):
        with transaction.atomic():
            held = due.select_for_update(skip_locked=True).filter(pk=pk).first()
            if held and held.next_at:
                _fire(held, held.next_at, now)


def _fire(schedule: Schedule, first: datetime, now: datetime) -> None:
    timing = (schedule.cron, schedule.time_zone)
    Schedule.objects.filter(pk=schedule.pk).update(next_at=next(cron.times(*timing, now), None))

    recent = cron.times(*timing, max(now - GRACE, first - timedelta(seconds=1)))
    latest = max(takewhile(lambda time: time <= now, recent), default=None)
    if latest != first:
        later = takewhile(lambda time: time <= now and time != latest, cron.times(*timing, first))
        _record(schedule, first, _missed(len(list(islice(later, _MOST_COUNTED)))))
    if latest:
        _record(schedule, latest, _launch(schedule))


def _missed(more: int) -> dict[str, Any]:
    count = f"{more:,} or more" if more == _MOST_COUNTED else more
    others = f" and the {count} after it" if more else ""
    return _skip(Firing.Skip.DOWN, f"Hookboard was not running at this time{others}.")


def _launch(schedule: Schedule) -> dict[str, Any]:
    author, spec = schedule.author, find_spec(name=schedule.spec)
    advice = "Save the schedule to run it in your own name."
    if not author.is_active or author.role == "viewer":
        fate = "is now a viewer" if author.is_active else "was removed"
        return _skip(Firing.Skip.AUTHOR, f"Its author, {author}, {fate}. {advice}")
    if author.is_dormant:
        why = f"Its author, {author}, has not signed in for too long, and may have left."
        return _skip(Firing.Skip.AUTHOR, f"{why} It goes on once they do. {advice}")
    if spec and not spec.lets_launch(author):
        return _skip(Firing.Skip.AUTHOR, f"Its author, {author}, may no longer launch it. {advice}")
    if live := schedule.firings.filter(run__state__in=LIVE_STATES).first():
        return _skip(Firing.Skip.OVERLAP, f"Its earlier run, {live.run_id}, had not ended.")
    try:
        with transaction.atomic():
            launch = Launch(
                spec=schedule.spec, prompt=schedule.prompt, url=schedule.url, model=schedule.model
            )
            return {"run": launch_run(launch=launch, author=author)}
    except BudgetSpent as error:
        return _skip(Firing.Skip.BUDGET, str(error))
    except HookboardError as error:
        return _skip(Firing.Skip.REFUSED, f"The launch was refused: {error}")
    except OperationalError:
        raise
    except Exception:
        # If this schedule stayed due, it would hold up every schedule behind it.
        logger.exception("The schedule %s failed to launch", schedule.name)
        return _skip(Firing.Skip.REFUSED, "The launch failed. The server's log says why.")


def _skip(cause: Firing.Skip, reason: str) -> dict[str, Any]:
    return {"skipped": cause.value, "reason": reason}


def _record(schedule: Schedule, due_at: datetime, outcome: dict[str, Any]) -> None:
    firing = schedule.firings.create(due_at=due_at, **outcome)
    if firing.skipped:
        schedule_skipped(firing)
