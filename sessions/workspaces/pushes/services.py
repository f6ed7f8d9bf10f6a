"""Asking for a run's reviewed changes to be pushed to a branch, and how that ends."""

import re
import textwrap
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import slugify
from pydantic import Field, field_validator

from hooks_registry.errors import Conflict
from hooks_registry.models import Actor
from hooks_registry.registry.schema import Schema, Text
from sessions.audit.sealing import amending
from sessions.base.lease import PUSH_LEASE
from sessions.base.presence import slot_is_free
from sessions.base.queueing import send_push
from sessions.configuration.secrets import refuse_secret_values
from sessions.models import LIVE_PUSH_STATES, Changes, Push, PushState, Run
from sessions.record.events import Notice
from sessions.record.journal import append_event, hold_run
from sessions.runs.authority import require_launch
from sessions.specs.workspace import Ref, Workspace
from sessions.workspaces.changes.services import get_changes
from sessions.workspaces.forges.description import defuse
from sessions.workspaces.forges.pull_requests import NewPullRequest, repository_for_pull_requests
from sessions.workspaces.pushes import history
from sessions.workspaces.pushes.authors import AuthorEmail, AuthorName
from sessions.workspaces.pushes.verifying import accept_override
from sessions.workspaces.sources.pushing import Pushed

DEFAULT_EMAIL = "hookboard@localhost"
QUEUE_MINUTES = 15
_STALE = "The changes are no longer those that were reviewed. Review them again."


class PushRequest(Schema):
    branch: Ref = Field(description="A new branch, or one that Hookboard made.")
    message: Text = Field(title="Commit message")
    digest: str = Field(max_length=200, description="That of the changes that were reviewed.")
    author_name: AuthorName = Field("", description="By default, that of your account.")
    author_email: AuthorEmail = Field("", description="By default, that of your account.")
    override: str = Field(
        "", max_length=2000, description="An admin's reason to push although `verify` failed."
    )
    pull_request: NewPullRequest | None = Field(
        None, description="Opens one, unless the branch has an open one."
    )

    @field_validator("branch")
    @classmethod
    def _a_branch(cls, typed: str) -> str:
        branch = typed.removeprefix("refs/heads/")
        # Git would take any of these for something else, and warn everyone who fetches it.
        if re.fullmatch(r"|(\w+_)?HEAD|(refs|origin|heads|tags)/.*|-.*|[0-9a-f]{40}", branch):
            raise ValueError("Give a new branch's name, such as fix-the-parser.")
        return branch

    @field_validator("message")
    @classmethod
    def _says_something(cls, message: str) -> str:
        if not message.strip():
            raise ValueError("Say what the changes do.")
        return message.strip()


class Suggestion(NamedTuple):
    branch: str
    message: str


def suggest_push(*, run: Run) -> Suggestion:
    subject = _subject(run.prompt) or f"Changes by {run.spec.name}"
    if branch := history.branch_to_continue(run=run):
        return Suggestion(branch, _subject(history.next_request(run=run)) or subject)
    words = "-".join(slugify(subject).split("-")[:5])[:40]
    return Suggestion("hookboard/" + "-".join(filter(None, (words, run.id.hex[:6]))), subject)


def _subject(text: str) -> str:
    """Defused, since a prompt may be other people's writing, such as an issue or a review."""
    line = text.strip().partition("\n")[0]
    return defuse(textwrap.shorten(line, 72, placeholder="…").strip("….:"))


def why_not_pushable(*, run: Run) -> str | None:
    """Why the run cannot be pushed, for a page to show in place of the form."""
    try:
        pushable_changes(run=run)
    except Conflict as refusal:
        return str(refusal)
    return None


def why_no_pull_request(*, run: Run) -> str | None:
    try:
        repository_for_pull_requests(push_target(run=run))
    except Conflict as refusal:
        return str(refusal)
    return None


def pushable_changes(*, run: Run, digest: str | None = None) -> Changes:
    if _cloned_from(run).source != "git":
        raise Conflict("Only a git workspace has a remote to push to. Download the patch instead.")
    if run.is_live:
        raise Conflict("The run has not ended. Push once it has.")
    changes = get_changes(run=run)
    if changes and changes.problem:
        raise Conflict(f"The changes could not be recorded. {changes.problem}")
    if changes and not changes.complete:
        first = "".join(f" {each['path']}: {each['reason']}" for each in changes.left_out[:1])
        raise Conflict(
            f"Some changes were left out of the patch, so the branch would lack them.{first}"
        )
    # After a push, an empty patch takes back what was pushed.
    if changes is None or not (changes.file_count or history.last_push(run=run)):
        raise Conflict("The run changed nothing that git tracks, so there is nothing to push.")
    if changes.masked:
        raise Conflict("The changes hold a secret. Have the agent remove it in a follow-up.")
    if not (run.origin or {}).get("commit"):
        raise Conflict("The repository was empty, so a first branch would become its default.")
    if digest not in (None, changes.digest):
        raise Conflict(_STALE)
    return changes


def _cloned_from(run: Run) -> Workspace:
    return run.latest_attempt().spec.workspace


def push_target(*, run: Run) -> Workspace:
    """Where to push: the URL that was cloned, with any credential added to the spec since."""
    frozen, present = _cloned_from(run), run.spec.definition.workspace
    permitted = present.at(frozen.url) if frozen.url else None
    if run.chose_url and not permitted:
        raise Conflict("The spec no longer permits this run's repository. Download the patch.")
    target = permitted or frozen
    credential = target.push_credential or target.credential
    if any(credential in attempt.spec.session_secrets for attempt in run.attempts.all()):
        raise Conflict(f"This run's agent had {credential}. Name another push credential.")
    return target


@transaction.atomic
def request_push(*, run: Run, request: PushRequest, author: Actor) -> Push:
    require_launch(run.spec, author)
    refuse_secret_values(request)
    run = hold_run(run.id)
    pushable_changes(run=run, digest=request.digest)
    target = push_target(run=run)
    if request.pull_request:
        repository_for_pull_requests(target)
    if run.pushes.filter(state__in=LIVE_PUSH_STATES).exists():
        raise Conflict("A push of this run is under way, or waits for approval. Let it end.")
    override = accept_override(run=run, override=request.override, author=author)
    push = Push.objects.create(
        run=run,
        author=author,
        branch=request.branch,
        message=history.with_trailer(request.message, run),
        digest=request.digest,
        pull_request=request.pull_request.model_dump() if request.pull_request else None,
        override=override,
        author_name=request.author_name or author.full_name or str(author),
        author_email=request.author_email or author.email or DEFAULT_EMAIL,
    )
    append_event(run.id, Notice(text=f"{author} asked to push the changes to {push.branch}."))
    transaction.on_commit(partial(send_push, push.id))
    return push


def list_pushes(*, run: Run) -> QuerySet[Push]:
    return run.pushes.select_related("author").order_by("-created_at")


def record_success(*, push: Push, pushed: Pushed) -> None:
    """Marks the push succeeded even if the reaper has failed it, since the branch exists."""
    commit, link = pushed.commit, pushed.pull_request_url
    text = f"Pushed {commit[:10]} to {'the new branch ' * pushed.new_branch}{push.branch}."
    if not pushed.new_commit:
        text = f"{push.branch} already has these changes, at {commit[:10]}. No commit was added."
    text = f"{text} {link}".strip()
    outcome = {"commit": commit, "pull_request_url": link, "error": ""}
    # The audit may have sealed that failure already.
    with amending(Push.objects.filter(id=push.id), "correction"):
        _end(push, Notice(text=text), {}, state=PushState.SUCCEEDED, **outcome)


def record_failure(*, push: Push, error: str, **only_if: Any) -> None:
    """Marks a live push failed. `error` must be redacted already."""
    notice = Notice(level="error", text=f"The push to {push.branch} failed. {error}")
    only_if = {"state__in": LIVE_PUSH_STATES, **only_if}
    _end(push, notice, only_if, state=PushState.FAILED, error=error)


@transaction.atomic
def _end(push: Push, notice: Notice, only_if: dict[str, Any], **outcome: Any) -> None:
    hold_run(push.run_id)
    if Push.objects.filter(id=push.id, **only_if).update(ended_at=timezone.now(), **outcome):
        append_event(push.run_id, notice)


def reap_pushes(*, silent_since: datetime) -> None:
    """Fails pushes whose worker died or that no worker took, and resends queued ones."""
    for push in PUSH_LEASE.expired(silent_since):
        error = "Its worker stopped. Push again: if the commit did arrive, it is not made twice."
        record_failure(push=push, error=error, state=push.state, heartbeat_at__lt=silent_since)
    for push in PUSH_LEASE.due_for_resend():
        if timezone.now() - push.queued_at > timedelta(minutes=QUEUE_MINUTES):
            error = f"No worker had a free slot for {QUEUE_MINUTES} minutes. Push again."
            record_failure(push=push, error=error, state=PushState.QUEUED)
        elif slot_is_free() and PUSH_LEASE.take_resend(push.id):
            send_push(push.id)
