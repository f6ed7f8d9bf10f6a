"""Offering a spec to a client, and opening a session: a new run, or an earlier one resumed."""

import json
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from hooks_registry.errors import Conflict, Forbidden, NotFound
from hooks_registry.links import Outcome
from hooks_registry.models import Actor
from hooks_registry.registry.definitions import ChainedHook
from hooks_registry.secrecy.redaction import redact, storable_text
from sessions.agent.remote import wire
from sessions.base.encryption import unseal
from sessions.base.stored_masking import masked_definition
from sessions.configuration.baseline import baseline_chain, current_baseline
from sessions.configuration.secrets import current_masker
from sessions.configuration.specs import find_spec, hooks_named
from sessions.models import Attempt, ClientSession, Run, Spec, State
from sessions.models.choices import Driver
from sessions.record.events import FollowedUp, Notice, StateChanged
from sessions.record.hook_states import hook_states, store_hook_states
from sessions.record.journal import append_event, hold_run
from sessions.runs.authority import require_launch
from sessions.runs.launching import hold_launches, refuse_past_rate
from sessions.specs.baseline import in_force
from sessions.specs.definition import SpecDefinition
from sessions.specs.workspace import Workspace
from sessions.terminal.liveness import end_in_silence, go_live, require_switched_on

STILL_OPEN = timedelta(seconds=1.5 * wire.HEARTBEAT_SECONDS)
"""A session that was heard from so lately is taken to be open in another terminal."""


def offer_spec(*, name: str, person: Actor, driver: str = Driver.TERMINAL) -> wire.Offer:
    definition = _for_a_client(_launchable(name, person))
    return _offer(definition, in_force(_present_chain(definition)), person, driver)


@transaction.atomic
def open_session(*, opening: wire.Opening, person: Actor) -> wire.Opened:
    """Each session freezes the spec, hooks and baseline as they now are, a resumed one too."""
    hold_launches(person)
    spec = _launchable(opening.spec, person)
    if known := ClientSession.objects.filter(id=opening.id).first():
        if known.closed or (known.attempt.run.author, known.attempt.run.spec) != (person, spec):
            raise Conflict("This id belongs to another session. Make a new one.")
        earlier = known.attempt.run if opening.replaces else _earlier_run(opening, spec, person)
        return _opened(known.attempt, person, earlier)

    earlier = _earlier_run(opening, spec, person)
    if earlier and opening.replaces and earlier.cancelled_by:
        raise Conflict(f"{earlier.cancelled_by} cancelled this run in the dashboard.")
    in_use = earlier and _is_open_elsewhere(earlier, opening)
    resumed = None if in_use else earlier
    attempt = _resume(resumed, opening) if resumed else _begin(spec, opening, person)
    if earlier and in_use:
        store_hook_states(run_id=attempt.run_id, before={}, changed=hook_states(run_id=earlier.id))
        text = f"This continues the conversation of the run {earlier.id}, which was still open."
        append_event(attempt.run_id, Notice(text=text))
    ClientSession.objects.create(id=opening.id, attempt=attempt)
    return _opened(attempt, person, earlier)


def _launchable(name: str, person: Actor) -> Spec:
    require_switched_on()
    spec = find_spec(name=storable_text(name.strip()), viewer=person)
    if spec is None:
        raise NotFound("There is no spec of that name, or you may not see it.")
    require_launch(spec, person)
    return spec


def _for_a_client(spec: Spec) -> SpecDefinition:
    """The client works in a folder of its own, which the server never opens."""
    definition: SpecDefinition = spec.definition
    return definition.model_copy(update={"workspace": Workspace(), "setup": "", "verify": ""})


def _present_chain(spec: SpecDefinition) -> list[ChainedHook]:
    own = (
        ChainedHook(
            definition=hook.version.definition, version=hook.version.number, observe=use.observe
        )
        for use, hook in zip(spec.hooks, hooks_named(spec.hooks), strict=True)
    )
    return [*baseline_chain(current_baseline()), *own]


def _offer(
    spec: SpecDefinition, chain: list[ChainedHook], person: Actor, driver: str
) -> wire.Offer:
    """A definition may hold a value that has since become a secret. A mask could disarm a guard."""
    masker = current_masker()
    # A program's session has the spec's sandbox, and secrets of its own.
    is_program, hooks = driver == Driver.SDK, [hook.definition for hook in chain]
    if is_program and (why := current_baseline().why_refused(spec, hooks)):
        raise Forbidden(why)
    for hook in chain:
        definition = hook.definition
        if not is_program and (needed := definition.typed_config().secrets_used):
            raise Forbidden(_needs(f"The hook {definition.name} needs the secret {needed[0]}"))
        if masked_definition(definition, masker).config != definition.config:
            raise Forbidden(_needs(f"The hook {definition.name} holds a secret's value"))
    shown = masked_definition(spec, masker)
    if shown.files != spec.files:
        raise Forbidden(_needs("The spec's file lists hold a secret's value"))
    return wire.Offer(spec=shown, chain=masked_definition(chain, masker), person=str(person))


def _needs(what: str) -> str:
    return f"{what}, and stored secrets never leave the server. Launch this spec in the dashboard."


def _earlier_run(opening: wire.Opening, spec: Spec, person: Actor) -> Run | None:
    if not opening.resume:
        return None
    own = Run.objects.filter(author=person, spec=spec, workspace_removed=False)
    if opening.replaces:
        found = own.filter(attempts__client=opening.replaces, attempts__client__closed=False)
    else:
        found = own.filter(client_conversations__cli_id=storable_text(opening.resume))
    return found.select_for_update(of=["self"]).order_by("-queued_at").first()


def _is_open_elsewhere(run: Run, opening: wire.Opening) -> bool:
    if opening.replaces or (opening.alone and run.machine == opening.machine):
        return False
    return run.is_live and timezone.now() - run.heartbeat_at < STILL_OPEN


def _whereabouts(opening: wire.Opening) -> dict[str, Any]:
    machine, folder = redact([opening.machine, opening.folder], current_masker())
    return {"driver": opening.driver, "machine": machine, "workspace": folder}


def _begin(spec: Spec, opening: wire.Opening, person: Actor) -> Attempt:
    refuse_past_rate(person)
    run = Run(spec=spec, author=person, mode=spec.definition.mode, **_whereabouts(opening))
    run.state = State.RUNNING
    run.queued_at = run.started_at = run.working_since = run.created_at
    run.save()
    attempt = _freeze(run, 1)
    append_event(run.id, StateChanged(state=State.RUNNING.value))
    return attempt


def _resume(run: Run, opening: wire.Opening) -> Attempt:
    if run.is_live and opening.replaces:
        now = timezone.now()
        run.attempts.filter(ended_at=None).update(ended_at=now)
        Run.objects.filter(id=run.id).update(worked=run.worked + (now - (run.working_since or now)))
    elif run.is_live:
        end_in_silence(run)
    ClientSession.objects.filter(attempt__run=run).update(closed=True)
    attempt = _freeze(hold_run(run.id), run.latest_attempt().number + 1)
    hooks = [f"{hook.definition.name} v{hook.version}" for hook in attempt.chain]
    append_event(run.id, FollowedUp(attempt=attempt.number, current_hooks=True, hooks=hooks))
    go_live(
        attempt,
        cancelled_by="",
        queued_at=timezone.now(),
        mode=attempt.spec.mode,
        **_whereabouts(opening),
    )
    return attempt


def _freeze(run: Run, number: int) -> Attempt:
    spec = _for_a_client(run.spec)
    chain = _present_chain(spec)
    attempt = Attempt.objects.create(
        run=run,
        number=number,
        spec_body=spec.model_dump(mode="json"),
        chain_body=[hook.model_dump(mode="json") for hook in chain],
        started_at=timezone.now(),
    )
    uses = [*current_baseline().hooks, *spec.hooks]
    attempt.hook_versions.set([hook.version for hook in hooks_named(uses)])
    return attempt


def _opened(attempt: Attempt, person: Actor, earlier: Run | None) -> wire.Opened:
    counts_calls = any(hook.definition.kind == "limits" for hook in attempt.chain)
    return wire.Opened(
        **dict(_offer(attempt.spec, attempt.chain, person, attempt.run.driver)),
        run_id=attempt.run_id,
        page=reverse("run", args=[attempt.run_id]),
        resumed=attempt.number > 1,
        states=hook_states(run_id=attempt.run_id),
        history=_history(earlier) if earlier and counts_calls else [],
    )


def _history(run: Run) -> list[Outcome]:
    """The run's calls as its clients sent them."""
    unmasked = dict(run.unmasked_outcomes.values_list("seq", "sealed"))
    fields = ("seq", "tool_name", "tool_input", "verdict", "reason", "tool_use_id")
    # A question at the person's own prompt is stored again with its answer.
    calls = run.decisions.exclude(verdict="ask").order_by("seq")
    return [
        Outcome(*(json.loads(unseal(unmasked[seq])) if seq in unmasked else row))
        for seq, *row in calls.values_list(*fields).iterator()
    ]
