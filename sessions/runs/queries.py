"""Fetching runs, and what belongs to a run apart from its events."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib.auth import get_user_model
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.db.models.fields.json import KT
from django.db.models.functions import Length
from django.db.models.lookups import GreaterThan

from hooks_registry.errors import NotFound
from hooks_registry.models import Actor
from sessions.base.days import Days
from sessions.configuration.hooks import list_hooks
from sessions.models import Attachment, Attempt, ClientSession, Run, Spec
from sessions.models.choices import Driver, State
from sessions.runs.authority import require_launch


def list_runs(*, viewer: Actor) -> QuerySet[Run]:
    latest = Attempt.objects.filter(run=OuterRef("pk")).order_by("-number")
    urls = latest.filter(spec_body__workspace__source="git").values(
        url=KT("spec_body__workspace__url")
    )
    runs = Run.objects.visible_to(viewer).select_related("spec", "author")
    # It fills the cached property, so that a list makes no query for each run.
    return runs.annotate(repository=Subquery(urls[:1]))  # type: ignore[no-redef]


def find_run(*, run_id: UUID | str, viewer: Actor) -> Run | None:
    with suppress(ValueError, Run.DoesNotExist):
        return list_runs(viewer=viewer).get(id=UUID(str(run_id)))
    return None


def get_run(*, run_id: UUID | str, viewer: Actor) -> Run:
    if (run := find_run(run_id=run_id, viewer=viewer)) is None:
        raise NotFound(f"There is no run {run_id}.")
    return run


def is_visible(*, run_id: UUID, viewer: Actor) -> bool:
    """Reads only the run's own spec, as a socket asks before each thing that it sends."""
    return not Spec.objects.filter(runs=run_id).hidden_from(viewer)


def run_to_act_on(*, run_id: UUID | str, author: Actor) -> Run:
    """Every act on a run starts here: `NotFound` if it is hidden, `Forbidden` if only seen."""
    run = get_run(run_id=run_id, viewer=author)
    require_launch(run.spec, author)
    return run


def find_runs(
    *,
    viewer: Actor,
    states: Sequence[State] = (),
    spec: str = "",
    driver: Driver | None = None,
    author: str = "",
    scripted: bool | None = None,
    denied: bool | None = None,
    text: str = "",
    days: Days | None = None,
) -> QuerySet[Run]:
    """For a list of runs. `text` is sought in the prompt, and `days` bounds the launch."""
    # On SQLite, `icontains` ignores the case of ASCII letters only.
    named = {"state__in": states, "spec__name": spec, "prompt__iregex": re.escape(text)}
    named["author__username"] = author.lower()
    wanted = {lookup: value for lookup, value in named.items() if value}
    runs = list_runs(viewer=viewer).filter(**wanted, **(days.moments("created_at") if days else {}))
    if driver:
        runs = runs.filter(driver=driver)
    if scripted is not None:
        runs = runs.filter(scripted=scripted)
    if denied is not None:
        runs = runs.exclude(denial_count=0) if denied else runs.filter(denial_count=0)
    return runs.defer("spec__body")


def list_authors(*, viewer: Actor) -> list[str]:
    """The names of those who launched a run that the person may see."""
    theirs = Run.objects.visible_to(viewer).filter(author=OuterRef("pk"))
    return list(get_user_model().objects.filter(Exists(theirs)).values_list("username", flat=True))


def last_launched_spec(*, author: Actor) -> str | None:
    """The name of the spec that this person last gave to a real model."""
    runs = list_runs(viewer=author).filter(
        author_id=author.pk, scripted=False, driver=Driver.WORKER, spec__archived_at=None
    )
    return runs.order_by("-created_at").values_list("spec__name", flat=True).first()


def is_open(*, run: Run) -> bool:
    """Whether a client could still have calls allowed: it is live, or has only fallen silent."""
    unclosed = ClientSession.objects.filter(attempt__run=run, closed=False)
    return run.is_clients and not run.cancelled_by and unclosed.exists()


def first_attempt(*, run: Run) -> Attempt:
    return run.attempts.earliest("number")


def launch_attachments(*, run: Run) -> list[Any]:
    """The files of the run's first message. `is_kept` says whether the content is still stored."""
    first = run.messages.order_by("id")[:1]
    files = Attachment.objects.filter(message__in=first).order_by("id").defer("sealed_content")
    return list(files.annotate(is_kept=GreaterThan(Length("sealed_content"), 0)))


def latest_tasks(*, run: Run) -> list[dict[str, Any]]:
    """The main agent's latest TodoWrite list. The model wrote it, so its shape is checked."""
    calls = run.decisions.filter(tool_name="TodoWrite", verdict="allow", agent_id=None)
    latest = calls.order_by("-id").values_list("tool_input", flat=True).first() or {}
    listed = latest.get("todos")
    return [task for task in listed if isinstance(task, dict)] if isinstance(listed, list) else []


def spec_changes_since(*, run: Run, attempt: Attempt) -> list[str]:
    """How a follow-up with the current spec and hooks would differ from one with the frozen."""
    if run.is_live or run.is_clients or run.spec.archived_at:
        return []
    frozen, current = attempt.spec, run.present_spec(attempt.spec)
    # A follow-up keeps its workspace and has a prompt of its own.
    apart = ("name", "description", "prompt", "workspace", "access")
    keys = [key for key, _ in current if key not in apart]
    changed = [key for key in keys if getattr(frozen, key) != getattr(current, key)]
    versions = {
        hook.definition.name: hook.version for hook in attempt.chain if hook.origin != "baseline"
    }
    return [f"the spec's {key}" for key in changed] + [
        f"{hook.name} v{versions[hook.name]} → v{hook.version.number}"
        for hook in list_hooks().filter(name__in=versions)
        if hook.version.number != versions[hook.name]
    ]
