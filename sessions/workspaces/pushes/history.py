"""What Hookboard has pushed before: to which branches, and which of a run's changes."""

import hashlib
import re
from functools import partial

from django.db import transaction
from django.db.models import Q

from hooks_registry.errors import Conflict
from sessions.base.site import base_url
from sessions.models import Changes, DeletedRun, Push, PushedFile, PushState, Run
from sessions.record.journal import hold_run
from sessions.specs.git_address import GitAddress, split_user
from sessions.workspaces.sources.pushing import Earlier, Prepared, Proposal

_TRAILERS = re.compile(r"\n\n([\w-]+: .*\n?)+\Z")
_KEPT = ("path", "old_mode", "mode", "binary", "patch", "content")


def with_trailer(message: str, run: Run) -> str:
    """The message, ending in a link to the run. The link joins any trailers that it has."""
    message = without_trailer(message, run)
    gap = "\n" if _TRAILERS.search(message) else "\n\n"
    return f"{message}{gap}Hookboard-Run: {base_url()}/runs/{run.id}"


def without_trailer(message: str, run: Run) -> str:
    return re.sub(rf"(?m)^Hookboard-Run: \S*{run.id}/?$\n?", "", message).rstrip()


def last_push(*, run: Run) -> Push | None:
    return run.pushes.filter(state=PushState.SUCCEEDED).order_by("-created_at").first()


def branch_pushes(*, run: Run, branch: str) -> list[Push]:
    """The pushes to `branch` that `run` builds on, oldest first.

    They are its own and, if it was launched on that branch, those of other runs.
    """
    found = Push.objects.filter(branch=branch).select_related("run").order_by("created_at")
    if (run.origin or {}).get("branch") != branch:
        return list(found.filter(run=run))
    repository = _repository(run)
    others = found.filter(Q(run=run) | Q(state=PushState.SUCCEEDED) | ~Q(prepared_commit=""))
    return [push for push in others if push.run_id == run.id or _repository(push.run) == repository]


def _repository(run: Run) -> tuple[str, str]:
    """The same for a repository's HTTPS and SSH addresses. Git then checks for the commits."""
    address = GitAddress.of(split_user(run.latest_attempt().spec.workspace.url or "")[0])
    return address.host.lower(), address.path.strip("/").removesuffix(".git").lower()


def branch_digests(*, run: Run) -> str:
    """What outlasts the run, so that a new run can still continue its branches."""
    pushed = run.pushes.filter(state=PushState.SUCCEEDED).values_list("branch", flat=True)
    return " ".join({_digest(run, branch) for branch in pushed})


def _digest(run: Run, branch: str) -> str:
    return hashlib.sha256(" ".join([*_repository(run), branch]).encode()).hexdigest()


def _by_deleted_runs(run: Run, branch: str) -> list[Earlier]:
    if (run.origin or {}).get("branch") != branch:
        return []
    deleted = DeletedRun.objects.filter(branches__contains=_digest(run, branch))
    return [Earlier(commit="", trailer=str(each.run_id)) for each in deleted]


def branch_to_continue(*, run: Run) -> str | None:
    """The branch that the run last pushed to or, if Hookboard made it, was launched on."""
    if last := last_push(run=run):
        return last.branch
    branch: str = (run.origin or {}).get("branch") or ""
    states = [push.state for push in branch_pushes(run=run, branch=branch)]
    return branch if PushState.SUCCEEDED in states or _by_deleted_runs(run, branch) else None


def base_branch(*, run: Run, branch: str) -> str | None:
    """The branch that `branch` was made from, which its pull request goes into."""
    runs = [*(push.run for push in branch_pushes(run=run, branch=branch)), run]
    started_on = ((each.origin or {}).get("branch") for each in runs)
    return next((name for name in started_on if name != branch), None)


def next_request(*, run: Run) -> str:
    """The first message, masked, that a person sent since the run's last push."""
    if not (last := last_push(run=run)):
        return ""
    said = run.events.filter(type="user_message", ts__gt=last.created_at)
    first = said.order_by("seq").first()
    return str(first.data["text"]) if first else ""


def proposal_of(push: Push, patch: bytes) -> Proposal:
    run = push.run
    earlier = [
        Earlier(
            commit=each.commit or each.prepared_commit,
            succeeded=each.state == PushState.SUCCEEDED,
            trailer=str(each.run_id),
            patch=partial(_patch_of, each) if each.run_id == run.id else None,
            tree=each.tree,
            conflicts=each.conflicts if each.run_id == run.id else (),
            resolved_against=each.resolved_against if each.run_id == run.id else "",
        )
        for each in branch_pushes(run=run, branch=push.branch)
    ]
    return Proposal(
        patch=patch,
        parent=(run.origin or {})["commit"],
        base=base_branch(run=run, branch=push.branch),
        branch=push.branch,
        message=push.message,
        author_name=push.author_name,
        author_email=push.author_email,
        earlier=[*_by_deleted_runs(run, push.branch), *earlier],
        marked=sorted({path for each in run.pushes.all() for path in each.conflicts}),
    )


def _patch_of(push: Push) -> bytes:
    return b"".join(push.pushed_files.order_by("id").values_list("patch", flat=True))


@transaction.atomic
def remember(push: Push, prepared: Prepared) -> None:
    """Stores what is about to be sent, for a retry and for the next push to start from."""
    hold_run(push.run_id)
    if not (changes := Changes.objects.filter(run=push.run_id, digest=push.digest).first()):
        raise Conflict("The changes were recorded anew meanwhile. Review them again.")
    push.pushed_files.all().delete()
    files = changes.files.filter(ignored=False).order_by("number").values(*_KEPT)
    PushedFile.objects.bulk_create((PushedFile(push=push, **file) for file in files), batch_size=50)
    Push.objects.filter(id=push.id).update(prepared_commit=prepared.commit, tree=prepared.tree)
