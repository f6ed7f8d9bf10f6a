"""Keeping pull requests as their forges have them. Any number of pollers may run."""

import threading
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from hooks_registry.secrecy.redaction import redact
from sessions.base.periodic import repeat
from sessions.configuration.secrets import current_masker
from sessions.models import PullRequest
from sessions.record.events import Notice
from sessions.record.journal import Superseded, append_event, hold_run
from sessions.workspaces.forges.api_client import ForgeError, RateLimited, Unavailable
from sessions.workspaces.forges.connection import connect_to
from sessions.workspaces.forges.description import defuse, describe
from sessions.workspaces.forges.interface import Forge, Status

State = PullRequest.State

LEASE = timedelta(minutes=2)
"""Longer than one connection to a forge may last."""
SHORTEST_WAIT, LONGEST_WAIT = timedelta(seconds=5), timedelta(minutes=10)
_POLLED_FOR = {
    State.OPENING: timedelta(days=1),
    State.OPEN: timedelta(days=30),
    State.CLOSED: timedelta(days=1),
    State.MERGED: timedelta(0),
}


def start() -> None:
    repeat(poll_due, every=timedelta(seconds=1), until=threading.Event())


def poll_due() -> None:
    """One request at a time, as GitHub asks. A forge that is down is tried once in a round."""
    down = set()
    due = PullRequest.objects.filter(next_poll_at__lte=timezone.now())
    for row in due.order_by("next_poll_at"):
        host = row.repository.split("/")[2]
        taken = host not in down and due.filter(pk=row.pk).update(
            next_poll_at=timezone.now() + LEASE
        )
        if taken and isinstance(poll(row), Unavailable):
            down.add(host)


def poll_soon(*, pull_request: PullRequest) -> None:
    """For when someone looks at it: an open pull request is read anew, unless it just was."""
    now = timezone.now()
    rows = PullRequest.objects.filter(pk=pull_request.pk, state=State.OPEN, error="")
    rows.filter(polled_at__lt=now - 3 * SHORTEST_WAIT).update(next_poll_at=now)


def poll(row: PullRequest) -> ForgeError | None:
    """Opens the pull request if need be, and stores its state and checks. Gives any failure."""
    seen: dict[str, Any] = {}
    failure = None
    try:
        with connect_to(row) as forge:
            status = forge.status(row.number) if row.number else _open(forge, row)
            # Kept even if the token may not read checks.
            seen = {
                "number": status.number,
                "url": forge.repository.pull_request_page(status.number),
                "title": redact(status.title, current_masker()),
                "state": State(status.state),
                "draft": status.draft,
                # Gitea gives the branch's tip, even if that came after the merge.
                "head": row.head if status.state == "merged" and row.head else status.head,
                "checks": row.checks if status.head == row.head else "none",
            }
            outcomes = forge.checks(status) if status.head else []
            worst = (each for each in ("failed", "pending", "passed") if each in outcomes)
            seen["checks"] = next(worst, "none")
    except ForgeError as error:
        failure = error
    _store(row, seen, failure)
    return failure


def _open(forge: Forge, row: PullRequest) -> Status:
    """Looks first, since an earlier try may have arrived without its answer."""
    if found := forge.find(row.branch):
        return found
    if not (run := row.runs.order_by("-queued_at").first()):
        raise ForgeError("Its run was deleted.")
    masker = current_masker()
    try:
        return forge.open(
            branch=row.branch,
            base=row.base or forge.default_branch(),
            title=defuse(redact(row.title, masker)),
            body=describe(run=run, repository=forge.repository, masker=masker),
            draft=row.draft,
        )
    except ForgeError as error:
        if error.status in (409, 422) and (found := forge.find(row.branch)):
            return found
        raise


@transaction.atomic
def _store(row: PullRequest, seen: dict[str, Any], failure: ForgeError | None) -> None:
    # Runs are locked before the pull request, as a push does.
    runs = []
    for run_id in row.runs.order_by("id").values_list("id", flat=True):
        with suppress(Superseded):
            runs.append(hold_run(run_id).id)
    now, state = timezone.now(), seen.get("state", row.state)
    changed = any(getattr(row, name) != value for name, value in seen.items())
    changed_at = now if changed else row.changed_at
    next_poll_at = _next_poll(state, changed_at, failure) if runs else None
    error = str(failure or "")
    if failure and state == State.OPENING:
        retry = "Hookboard will try again." if next_poll_at else "Once that is mended, push again."
        error = f"{error} {retry}"
    fields = {**seen, "error": error, "changed_at": changed_at, "next_poll_at": next_poll_at}
    # Of two polls at once, only the first is stored.
    unchanged = PullRequest.objects.filter(pk=row.pk, polled_at=row.polled_at)
    if not unchanged.update(**fields, polled_at=now if seen else row.polled_at):
        return
    if state != row.state:
        verb = {State.OPEN: "is open", State.MERGED: "was merged", State.CLOSED: "was closed"}
        notice = Notice(text=f"Pull request #{seen['number']} {verb[state]}. {seen['url']}")
    elif state == State.OPENING and not (row.error and next_poll_at):
        notice = Notice(level="error", text=f"The pull request could not be opened. {error}")
    else:
        return
    for run_id in runs:
        append_event(run_id, notice)


def _next_poll(state: State, changed_at: datetime, failure: ForgeError | None) -> datetime | None:
    """After a tenth of the time for which nothing has changed."""
    now = timezone.now()
    if now - changed_at >= _POLLED_FOR[state]:
        return None
    wait = min(max((now - changed_at) / 10, SHORTEST_WAIT), LONGEST_WAIT)
    if isinstance(failure, RateLimited):
        return max(failure.until, now + wait)
    if failure and not isinstance(failure, Unavailable):
        return None if state == State.OPENING else now + max(wait, timedelta(minutes=1))
    return now + wait
