"""Starting a replay, and reading its result."""

import re
from typing import TYPE_CHECKING, Any, Literal
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from dashboard.replays.draft_changes import draft_changes
from dashboard.ui.editing import form_page
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Conflict, HookboardError, Invalid
from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.baseline import baseline_warnings, current_baseline
from sessions.configuration.bench import broken_examples
from sessions.configuration.hooks import find_hook
from sessions.configuration.specs import list_specs
from sessions.models.choices import VerdictChange
from sessions.review.replay import services
from sessions.review.replay.request import ReplayRequest

if TYPE_CHECKING:
    from sessions.models import Replay

_CHOICES = ("spec", "since", "until", "runs", "enforce_observed")
_LABELS = {"spec": "Spec", "since": "From", "until": "To", "runs": "Runs"}
_TONES = dict(zip(VerdictChange, ("deny", "allow", "ask", "info", "outline"), strict=True))


@form_page
def index(request: SignedInRequest) -> HttpResponse:
    def page(**more: Any) -> HttpResponse:
        context = {
            "replays": Paginator(services.list_replays(viewer=request.user), 50).get_page(
                request.GET.get("page")
            ),
            "specs": list_specs(viewer=request.user),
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
    replay = services.get_replay(replay_id=replay_id, viewer=request.user)
    try:
        return _start(request, replay.request)
    except HookboardError as error:
        return _result(request, replay, refusal=_in_words(error), typed=request.POST)


@require_safe
def result(request: SignedInRequest, replay_id: UUID) -> HttpResponse:
    return _result(request, services.get_replay(replay_id=replay_id, viewer=request.user))


@require_safe
def progress(request: SignedInRequest, replay_id: UUID) -> HttpResponse:
    replay = services.get_replay(replay_id=replay_id, viewer=request.user)
    if not replay.is_live:
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(
        request,
        "replays/progress.html",
        {"replay": replay, "why": services.why_queued(replay=replay)},
    )


@require_safe
def calls(request: SignedInRequest, replay_id: UUID, group: int) -> HttpResponse:
    replay = services.get_replay(replay_id=replay_id, viewer=request.user)
    found = services.calls_of(replay=replay, group=group)
    page = Paginator(found, 50).get_page(request.GET.get("page"))
    return render(request, "replays/group.html", {"replay": replay, "calls": page})


@require_POST
def cancel(request: SignedInRequest, replay_id: UUID) -> HttpResponse:
    try:
        services.cancel_replay(replay_id=replay_id, author=request.user)
    except Conflict as error:
        messages.info(request, str(error))
    return redirect("replay", replay_id)


@require_POST
def save(request: SignedInRequest, replay_id: UUID) -> HttpResponse:
    replay, typed = (
        services.get_replay(replay_id=replay_id, viewer=request.user),
        request.POST.get("attach"),
    )
    attach: Literal["", "observe", "enforce"] = (
        "observe" if typed == "observe" else "enforce" if typed == "enforce" else ""
    )
    try:
        spec = services.save_draft(replay=replay, attach=attach, author=request.user)
    except HookboardError as error:
        return _result(request, replay, unsaved=str(error))
    role = {"observe": f" It observes in {spec.name}.", "enforce": f" {spec.name} enforces it."}
    messages.success(request, f"Saved.{role.get(attach, '')} New runs use what was saved.")
    if replay.request.get("baseline"):
        return redirect("baseline")
    if hooks := replay.request["hooks"]:
        # The next replay of a hook in several specs then starts from the same one.
        chosen = f"?spec={spec.name}" if replay.other_specs else ""
        return redirect(reverse("hook", args=[hooks[0]["name"]]) + chosen)
    return redirect("spec", spec.name)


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


def _broken(drafts: list[HookDefinition]) -> list[str]:
    return [
        str(example)
        for draft in drafts
        if (hook := find_hook(name=draft.name))
        for example in broken_examples(before=hook.definition, after=draft)
    ]


def _result(request: SignedInRequest, replay: "Replay", **more: Any) -> HttpResponse:
    counts = [(change, getattr(replay, change.value), _TONES[change]) for change in VerdictChange]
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
    asked, shared = ReplayRequest.parse(replay.request | {"hooks": []}), current_baseline()
    context = {
        "baseline": asked.baseline,
        "obstacles": baseline_warnings(asked.baseline, viewer=request.user)
        if asked.baseline
        else [],
        "in_baseline": any(hook.name in shared.names for hook in hooks),
        "for_every_spec": bool(hooks) and all(hook.name in shared.enforced for hook in hooks),
        "replay": replay,
        "why": services.why_queued(replay=replay),
        "counts": counts,
        "sections": sections,
        "hooks": [(hook, replay.based_on.get(hook.name)) for hook in hooks],
        "coverage": services.coverage(replay=replay, hooks=hooks)
        if hooks or asked.baseline
        else [],
        "unreplayed": services.uncovered_specs(replay=replay, viewer=request.user),
        "changes": draft_changes(asked, hooks, request.user),
        "replaces": asked.replaces_spec,
        "broken": [] if replay.is_live else _broken(hooks),
        "specs": list_specs(viewer=request.user),
        "typed": replay.request
        | {"spec": replay.spec.name, "runs": " ".join(replay.request["runs"])},
    }
    return render(request, "replays/result.html", context | more, status=422 if more else 200)
