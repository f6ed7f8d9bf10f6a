"""Starting, cancelling and reading replays, and saving what was tried."""

from functools import partial
from typing import Any, Literal
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Min, Q, QuerySet

from hooks_registry.errors import Conflict, Forbidden, Invalid, NotFound
from hooks_registry.models import Actor, Hook
from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from sessions.base.presence import live_workers
from sessions.base.queueing import send_replay
from sessions.configuration.baseline import (
    baseline_chain,
    current_baseline,
    get_baseline,
    update_baseline,
)
from sessions.configuration.hooks import create_hook, update_hook
from sessions.configuration.secrets import refuse_secret_values
from sessions.configuration.specs import (
    create_spec,
    get_spec,
    list_specs,
    spec_asked_for,
    update_spec,
)
from sessions.models import Replay, ReplayedCall, ReplayState, Run, Spec, VerdictChange
from sessions.review.replay.queue import end_replay
from sessions.review.replay.request import ReplayRequest
from sessions.specs.definition import HookUse, SpecDefinition

KEPT = 200
MAX_QUEUED = 20
GROUPED_BY = ("change", "doubt", "hook", "tool_name", "shape")


def start_replay(*, request: ReplayRequest, author: Actor) -> Replay:
    request, specs = _completed(request, author), list_specs(viewer=author)
    spec = spec_asked_for(request.spec or "", author)
    baseline = request.baseline or current_baseline()
    for hook in request.hooks:
        if hook.runs_code and author.role != "admin":
            raise Forbidden(f"{hook.name} runs code, so only an admin can replay a draft of it.")
    refuse_secret_values(request)
    names = [hook.name for hook in request.hooks if request.may_replace_hook(hook.name)]
    replaced = Hook.objects.active().filter(name__in=names)
    reached = specs.exclude(pk=spec.pk)
    if request.baseline is None and set(names).isdisjoint(baseline.names):
        reached = reached.filter(hooks__in=replaced).distinct()
    others, shared = list(reached), baseline_chain(baseline, request.hooks)
    own = Run.objects.filter(spec__in=[spec, *others], id__in=request.runs)
    if strangers := set(request.runs) - set(own.values_list("id", flat=True)):
        covered = " or ".join(each.name for each in (spec, *others))
        raise Invalid.field("runs", f"{min(strangers)} is no run of {covered}.")
    if Replay.objects.filter(state=ReplayState.QUEUED).count() >= MAX_QUEUED:
        raise Conflict(f"{MAX_QUEUED} replays are waiting already. Wait for them, or cancel some.")
    based_on = {hook.name: hook.version.number for hook in replaced}
    if (opened := request.opened_on) and opened.name in based_on:
        based_on[opened.name] = opened.number
    replay = Replay.objects.create(
        spec=spec,
        author=author,
        request=request.model_dump(mode="json"),
        **_frozen(request.draft_spec or spec.definition, request, shared, enforcing=True),
        other_specs=[
            {"id": other.pk, **_frozen(other.definition, request, shared, enforcing=False)}
            for other in others
        ],
        drafted_from=specs.filter(name=request.replaces_spec).first()
        if request.draft_spec
        else None,
        based_on=based_on,
        spec_revision=spec.revision,
    )
    transaction.on_commit(partial(send_replay, replay.id))
    old = Replay.objects.order_by("-created_at").values_list("id", flat=True)[KEPT:]
    Replay.objects.filter(id__in=list(old)).delete()
    return replay


def _completed(request: ReplayRequest, author: Actor) -> ReplayRequest:
    """A replay of the baseline covers every spec, and is filed under the first."""
    if request.baseline is None:
        if request.spec is None:
            raise Invalid.field("spec", "Choose a spec, or give a baseline to try on all of them.")
        return request
    if (first := list_specs(viewer=author).first()) is None:
        raise Conflict("There is no spec yet, and so no run to replay.")
    defaults = {"spec": first.name, "baseline_revision": get_baseline().revision}
    unset = {key: value for key, value in defaults.items() if getattr(request, key) is None}
    return request.model_copy(update=unset)


def _frozen(
    spec: SpecDefinition, request: ReplayRequest, baseline: list[ChainedHook], *, enforcing: bool
) -> dict[str, Any]:
    """Unless `enforcing`, the spec gets only what saving gives it: new versions of its hooks."""
    drafts = {hook.name: ChainedHook(definition=hook) for hook in request.hooks}
    used = Hook.objects.active().filter(name__in=[use.name for use in spec.hooks])
    stored = {hook.name: hook.version for hook in used}
    chain = list(baseline)
    for use in spec.hooks:
        if use.name in drafts:
            observe = use.observe and not enforcing
            chain.append(drafts.pop(use.name).model_copy(update={"observe": observe}))
        elif version := stored.get(use.name):
            chain.append(
                ChainedHook(
                    definition=version.definition, version=version.number, observe=use.observe
                )
            )
        else:
            raise Invalid.field("draft_spec.hooks", f"There is no hook named {use.name}.")
    if enforcing:
        shared = {hook.definition.name for hook in baseline if not hook.observe}
        chain += [hook for name, hook in drafts.items() if name not in shared]
    return {
        "spec_body": spec.model_dump(mode="json"),
        "chain_body": [hook.model_dump(mode="json") for hook in chain],
    }


def get_replay(*, replay_id: UUID | str, viewer: Actor) -> Replay:
    try:
        return Replay.objects.filter(id=UUID(str(replay_id))).visible_to(viewer).get()
    except (Replay.DoesNotExist, ValueError):
        raise NotFound(f"There is no replay {replay_id}.") from None


def list_replays(*, viewer: Actor) -> QuerySet[Replay]:
    return (
        Replay.objects.visible_to(viewer).select_related("spec", "author").order_by("-created_at")
    )


def why_queued(*, replay: Replay) -> str:
    if replay.state != ReplayState.QUEUED:
        return ""
    if Replay.objects.filter(state=ReplayState.RUNNING).exists():
        return "Another replay is running. They go one at a time."
    return "Waiting for a free worker slot." if live_workers() else "No worker is running."


def groups_of(*, replay: Replay, change: str) -> Any:
    """The largest first. A group's `id` is that of its first call."""
    calls = replay.found.filter(change=change).values(*GROUPED_BY)
    counted = calls.annotate(
        count=Count("id"),
        runs=Count("decision__run", distinct=True),
        guesses=Count("id", filter=Q(guessed=True)),
        first=Min("id"),
    )
    return counted.order_by("-count", "first")


def changes_by_spec(*, replay: Replay) -> dict[int, int]:
    """How many calls changed, by the id of their run's spec."""
    changed = replay.found.exclude(change=VerdictChange.INEXACT)
    return dict(changed.values_list("decision__run__spec").annotate(count=Count("id")))


def coverage(*, replay: Replay, hooks: list[HookDefinition]) -> list[dict[str, Any]]:
    """For each spec that the replay covers, how it uses `hooks` and how many calls changed."""
    names, changes = {hook.name for hook in hooks}, changes_by_spec(replay=replay)
    return [
        {
            "spec": spec,
            "changed": changes.get(spec.pk, 0),
            "has_runs": spec.runs.filter(created_at__lte=replay.created_at).exists(),
            "uses": [use for use in spec.definition.hooks if use.name in names],
        }
        for spec in (Spec.objects.get(id=spec_id) for spec_id in replay.covered)
    ]


def uncovered_specs(*, replay: Replay, viewer: Actor) -> list[str]:
    """The specs that the draft reaches now, and did not when the replay began."""
    users = list_specs(viewer=viewer)
    if not replay.request.get("baseline") and replay.based_on.keys().isdisjoint(
        current_baseline().names
    ):
        users = users.filter(hooks__name__in=list(replay.based_on))
    return list(
        users.exclude(id__in=list(replay.covered)).values_list("name", flat=True).distinct()
    )


def calls_of(*, replay: Replay, group: int | None = None) -> QuerySet[ReplayedCall]:
    calls = replay.found.select_related("decision__run__spec").order_by("id")
    if group is None:
        return calls
    if (shared := replay.found.filter(id=group).values(*GROUPED_BY).first()) is None:
        raise NotFound(f"This replay has no group {group}.")
    return calls.filter(**shared)


def cancel_replay(*, replay_id: UUID | str, author: Actor) -> Replay:
    replay = get_replay(replay_id=replay_id, viewer=author)
    if author.role != "admin" and replay.author_id != author.pk:
        raise Forbidden(f"Only {replay.author} or an admin can cancel this replay.")
    if not end_replay(replay_id=replay.id, state=ReplayState.CANCELLED):
        raise Conflict("This replay has ended already.")
    return get_replay(replay_id=replay.id, viewer=author)


@transaction.atomic
def save_draft(*, replay: Replay, attach: Literal["", "observe", "enforce"], author: Actor) -> Spec:
    """Refuses to save over what someone else has changed since the draft was begun.

    Saving a second time changes only how the hooks are attached.
    """
    request, spec = ReplayRequest.parse(replay.request), replay.spec
    for hook in request.hooks:
        seen, stored = replay.based_on.get(hook.name), Hook.objects.active().filter(name=hook.name)
        if seen is not None and request.may_replace_hook(hook.name):
            update_hook(name=hook.name, definition=hook, author=author, based_on=seen)
        elif not any(each.version.definition == hook.with_examples(None) for each in stored):
            create_hook(definition=hook, author=author)
    if request.baseline is not None:
        revision = request.baseline_revision
        update_baseline(definition=request.baseline, author=author, based_on=revision)
    definition = request.draft_spec or spec.definition
    if attach:
        uses = {use.name: use for use in definition.hooks}
        uses |= {h.name: HookUse(name=h.name, observe=attach == "observe") for h in request.hooks}
        definition = definition.model_copy(update={"hooks": list(uses.values())})
    seen = spec.revision
    if request.draft_spec:
        for saved_already in Spec.objects.active().filter(name=definition.name):
            if saved_already.definition == definition:
                return saved_already
        if request.replaces_spec is None:
            return create_spec(definition=definition, author=author)
        if request.opened_on:
            spec, seen = get_spec(name=request.replaces_spec), request.opened_on.number
        else:
            seen = replay.spec_revision
    if definition == spec.definition:
        return spec
    if spec.archived_at:
        raise Conflict(f"The spec {spec.name} was deleted meanwhile.")
    return update_spec(name=spec.name, definition=definition, author=author, based_on=seen)
