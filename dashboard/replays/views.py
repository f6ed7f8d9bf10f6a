"""Starting a replay, and reading its result."""

import re
from typing import Any, Literal
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from dashboard.ui.editing import form_page
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Conflict, HookboardError, Invalid, NotFound
from hooks_registry.models import Hook
from hooks_registry.registry.definitions import HookDefinition
from sessions.base.presence import live_workers
from sessions.configuration.bench import broken_examples
from sessions.models import Change, Replay, ReplayState, Spec
from sessions.review.replay import services
from sessions.review.replay.request import ReplayRequest

_CHOICES = ("spec", "since", "until", "runs", "enforce_observed")
_LABELS = {"spec": "Spec", "since": "From", "until": "To", "runs": "Runs"}
_TONES = dict(zip(Change, ("deny", "allow", "ask", "info", "outline"), strict=True))


@form_page
def index(request: SignedInRequest) -> HttpResponse:
    def page(**more: Any) -> HttpResponse:
        context = {
            "replays": Paginator(services.list_replays(), 50).get_page(request.GET.get("page")),
            "specs": Spec.objects.active(),
            "typed": request.POST or request.GET,
        }
        return render(request, "replays/index.html", context | more, status=422 if more else 200)

    if request.method != "POST":
        return page()
    try:
        return _start(request, {})
    except HookboardError as error:
        return page(refusal=_in_words(error))


@require_POST
def again(request: SignedInRequest, replay_id: UUID) -> HttpResponse:
    replay = _replay(replay_id)
    try:
        return _start(request, replay.request)
    except HookboardError as error:
        return _result(request, replay, refusal=_in_words(error), typed=request.POST)


@require_safe
def result(request: HttpRequest, replay_id: UUID) -> HttpResponse:
    return _result(request, _replay(replay_id))


@require_safe
def progress(request: HttpRequest, replay_id: UUID) -> HttpResponse:
    replay = _replay(replay_id)
    if not replay.is_live:
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(request, "replays/progress.html", {"replay": replay, "why": _why(replay)})


@require_safe
def calls(request: HttpRequest, replay_id: UUID, group: int) -> HttpResponse:
    replay = _replay(replay_id)
    try:
        found = services.calls_of(replay=replay, group=group)
    except NotFound:
        raise Http404 from None
    page = Paginator(found, 50).get_page(request.GET.get("page"))
    return render(request, "replays/group.html", {"replay": replay, "calls": page})


@require_POST
def cancel(request: HttpRequest, replay_id: UUID) -> HttpResponse:
    try:
        services.cancel_replay(replay_id=_replay(replay_id).id)
    except Conflict as error:
        messages.info(request, str(error))
    return redirect("replay", replay_id)


@require_POST
def save(request: SignedInRequest, replay_id: UUID) -> HttpResponse:
    replay, typed = _replay(replay_id), request.POST.get("attach")
    attach: Literal["", "observe", "enforce"] = (
        "observe" if typed == "observe" else "enforce" if typed == "enforce" else ""
    )
    try:
        spec = services.save_draft(replay=replay, attach=attach, author=request.user)
    except HookboardError as error:
        return _result(request, replay, unsaved=str(error))
    role = {"observe": f" It observes in {spec.name}.", "enforce": f" {spec.name} enforces it."}
    messages.success(request, f"Saved.{role.get(attach, '')} New runs use what was saved.")
    if hooks := replay.request["hooks"]:
        # The next replay of a hook in several specs then starts from the same one.
        chosen = f"?spec={spec.name}" if replay.other_specs else ""
        return redirect(reverse("hook", args=[hooks[0]["name"]]) + chosen)
    return redirect("spec", spec.name)


def _replay(replay_id: UUID) -> Replay:
    try:
        return services.get_replay(replay_id=replay_id)
    except NotFound:
        raise Http404 from None


def _start(request: SignedInRequest, draft: dict[str, Any]) -> HttpResponse:
    typed: dict[str, Any] = {key: request.POST.get(key, "").strip() or None for key in _CHOICES}
    # People paste a run's address as readily as its id.
    words = re.findall(r"[^\s,;]+", typed["runs"] or "")
    typed["runs"] = [re.sub(r".*/runs/([^/?#]+).*", r"\1", word) for word in words]
    replay = services.start_replay(request=ReplayRequest.parse(draft | typed), author=request.user)
    return redirect("replay", replay.id)


def _in_words(error: HookboardError) -> str:
    if not isinstance(error, Invalid):
        return str(error)
    return " ".join(
        f"{_LABELS.get(str(where[0]), where[0])}: {what}" for where, what in error.problems.items()
    )


def _why(replay: Replay) -> str:
    if replay.state != ReplayState.QUEUED:
        return ""
    busy = Replay.objects.filter(state=ReplayState.RUNNING).exists()
    if busy:
        return "Another replay is running. They go one at a time."
    return "Waiting for a free worker slot." if live_workers() else "No worker is running."


def _broken(drafts: list[HookDefinition]) -> list[str]:
    return [
        str(example)
        for draft in drafts
        for hook in Hook.objects.active().filter(name=draft.name)
        for example in broken_examples(before=hook.definition, after=draft)
    ]


def _coverage(replay: Replay, hooks: list[HookDefinition]) -> list[dict[str, Any]]:
    names, changes = {hook.name for hook in hooks}, services.changes_by_spec(replay=replay)
    return [
        {
            "spec": spec,
            "changed": changes.get(spec.pk, 0),
            "has_runs": spec.runs.filter(created_at__lte=replay.created_at).exists(),
            "uses": [use for use in spec.definition.hooks if use.name in names],
        }
        for spec in (Spec.objects.get(id=spec_id) for spec_id in replay.covered)
    ]


def _unreplayed(replay: Replay) -> list[str]:
    """The specs that use a drafted hook now, and did not when the replay began."""
    users = Spec.objects.active().filter(hooks__name__in=list(replay.based_on))
    return list(
        users.exclude(id__in=list(replay.covered)).values_list("name", flat=True).distinct()
    )


def _result(request: HttpRequest, replay: Replay, **more: Any) -> HttpResponse:
    counts = [(change, getattr(replay, change.value), _TONES[change]) for change in Change]
    wanted = request.GET.get("change")
    sections = []
    for change, count, _ in counts:
        if count and not replay.is_live and wanted in (None, change):
            groups = Paginator(
                services.groups_of(replay=replay, change=change), 50 if wanted else 10
            )
            page = groups.get_page(request.GET.get("page"))
            firsts = services.calls_of(replay=replay).in_bulk([group["first"] for group in page])
            sections.append((change, page, [(group, firsts[group["first"]]) for group in page]))
    hooks = list(map(HookDefinition.stored, replay.request["hooks"]))
    context = {
        "replay": replay,
        "why": _why(replay),
        "counts": counts,
        "sections": sections,
        "hooks": [(hook, replay.based_on.get(hook.name)) for hook in hooks],
        "coverage": _coverage(replay, hooks) if hooks else [],
        "unreplayed": _unreplayed(replay),
        "replaces": ReplayRequest.parse(replay.request | {"hooks": []}).replaces_spec,
        "broken": [] if replay.is_live else _broken(hooks),
        "specs": Spec.objects.active(),
        "typed": replay.request
        | {"spec": replay.spec.name, "runs": " ".join(replay.request["runs"])},
    }
    return render(request, "replays/result.html", context | more, status=422 if more else 200)
