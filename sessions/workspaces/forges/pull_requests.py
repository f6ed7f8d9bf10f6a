"""Asking for a pull request with a push, and tying a pushed run to its branch's pull request."""

from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field, field_validator

from hooks_registry.errors import Conflict
from hooks_registry.registry.schema import Schema
from sessions.models import PullRequest, Push, Run
from sessions.record.events import Notice
from sessions.record.journal import append_event, hold_run
from sessions.specs.workspace import Workspace
from sessions.workspaces.forges import polling
from sessions.workspaces.forges.api_client import ForgeError
from sessions.workspaces.forges.connection import connect_to
from sessions.workspaces.forges.description import with_new_facts
from sessions.workspaces.forges.repository import Repository

TITLE_CHARACTERS = 200


class NewPullRequest(Schema):
    title: str = Field(
        "", max_length=TITLE_CHARACTERS, description="By default, the commit message's first line."
    )
    draft: bool = False

    @field_validator("title")
    @classmethod
    def _one_line(cls, title: str) -> str:
        return " ".join(title.split())


def repository_for_pull_requests(workspace: Workspace) -> Repository:
    """Raises `Conflict`, with the reason, if no pull request can be opened from the workspace."""
    repository = Repository.of(workspace)
    if not workspace.api_credential:
        raise Conflict("A pull request needs a token. Name one as the spec's push_credential.")
    return repository


def attach_pull_request(
    *, push: Push, commit: str, target: Workspace, base: str | None
) -> PullRequest | None:
    """After a push, opens the pull request that it asked for, unless its branch has one.

    It blocks. A forge's failure is not raised, but kept in the pull request's `error`.
    """
    with suppress(Conflict):
        repository = repository_for_pull_requests(target)
        rows = PullRequest.objects.filter(repository__iexact=repository.url, branch=push.branch)
        # It may have been merged since the last poll, and the new commit then needs another.
        if known := rows.filter(state=PullRequest.State.OPEN).first():
            Run.objects.filter(id=push.run_id).update(pull_request=known)
            _live(rows).update(changed_at=timezone.now())
            polling.poll(PullRequest.objects.get(pk=known.pk))
        # A late retry has nothing to add to a pull request that was merged with this commit.
        if merged := rows.filter(state=PullRequest.State.MERGED, head=commit).first():
            Run.objects.filter(id=push.run_id).update(pull_request=merged)
            return merged
        row = _attach(push, rows, repository, target.api_credential, base)
        if row and row.state == PullRequest.State.OPENING:
            polling.poll(row)
            row.refresh_from_db()
        # Also one that was just adopted, as an earlier run may have opened it.
        if row and row.number:
            _refresh_facts(row, push.run)
        return row
    return None


def _refresh_facts(row: PullRequest, run: Run) -> None:
    assert row.number is not None
    try:
        with connect_to(row) as forge:
            body = forge.status(row.number).body
            if (fresh := with_new_facts(body, run=run)) != body:
                forge.set_body(row.number, fresh)
    except ForgeError as error:
        text = f"The body of #{row.number} still tells of an earlier push. {error}"
        with transaction.atomic():
            append_event(hold_run(run.id).id, Notice(level="warning", text=text))


def _live(rows: QuerySet[PullRequest]) -> QuerySet[PullRequest]:
    return rows.filter(state__in=[PullRequest.State.OPENING, PullRequest.State.OPEN])


@transaction.atomic
def _attach(
    push: Push,
    rows: QuerySet[PullRequest],
    repository: Repository,
    credential: str,
    base: str | None,
) -> PullRequest | None:
    hold_run(push.run_id)
    row, now = _live(rows).first(), timezone.now()
    if push.pull_request is not None and not (row and row.number):
        rows.update(next_poll_at=None)
        subject = push.message.partition("\n")[0][:TITLE_CHARACTERS]
        asked = {
            "forge": repository.forge,
            "credential": credential,
            "base": base or "",
            "title": push.pull_request["title"] or subject,
            "draft": push.pull_request["draft"],
            "error": "",
            "changed_at": now,
            # If this worker dies, a poller opens it once this time has come.
            "next_poll_at": now + polling.LEASE,
        }
        row, _ = _live(PullRequest.objects.all()).update_or_create(
            repository=row.repository if row else repository.url, branch=push.branch, defaults=asked
        )
    elif not (row and row.number):
        # This push asked for none, so one that could not be opened earlier is given up.
        _live(rows).delete()
        return None
    Run.objects.filter(id=push.run_id).update(pull_request=row)
    return row
