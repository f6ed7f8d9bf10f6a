"""The guard that judges a push: the run's hooks as they are now, with what they remember."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from django.conf import settings

from hooks_registry.calls import Call, RunFacts, State
from hooks_registry.chain import judge
from hooks_registry.errors import Conflict
from hooks_registry.facts.tools import NETWORK_ACCESS, PUSH_BRANCH
from hooks_registry.guard import Guard
from hooks_registry.links import Link, Outcome
from hooks_registry.models import Actor, Hook
from hooks_registry.registry.definitions import ChainedHook
from sessions.agent.offline import offline_guard
from sessions.configuration.baseline import baseline_chain, current_baseline
from sessions.configuration.secrets import current_masker, secret_values
from sessions.models import Attempt, Decision, Run
from sessions.record.hook_states import hook_states
from sessions.runs.attempt_folders import hook_seals
from sessions.runs.authority import why_not_new_hooks
from sessions.specs.baseline import in_force


def push_chain(run: Run) -> list[ChainedHook]:
    """The baseline, the hooks that the run had, and those that its spec has gained since.

    Each is at its present version, unless it was deleted.
    """
    had = {hook.definition.name: hook for hook in run.latest_attempt().own_hooks}
    uses = {} if run.spec.archived_at else {use.name: use for use in run.spec.definition.hooks}
    stored = {h.name: h.version for h in Hook.objects.active().filter(name__in=[*had, *uses])}
    own = []
    for name in {**had, **uses}:
        hook = had.get(name) or ChainedHook(definition=stored[name].definition)
        if version := stored.get(name):
            hook = hook.model_copy(
                update={"definition": version.definition, "version": version.number}
            )
        if name in uses and (hook.origin == "spec" or not uses[name].observe):
            hook = hook.model_copy(update={"observe": uses[name].observe})
        own.append(hook)
    return in_force([*baseline_chain(current_baseline()), *own])


def push_guard(run: Run, pusher: Actor) -> Guard:
    attempt, chain = run.latest_attempt(), push_chain(run)
    judging = [hook for hook in chain if hook.definition.judges_pushes]
    _refuse_new_commands(attempt, judging, pusher)
    # The others stay for the files that they close, which a command hook must not see either.
    built = [
        hook for hook in chain if judging and (hook in judging or not hook.definition.runs_code)
    ]
    guard = offline_guard(
        attempt.spec,
        built,
        Path(run.workspace),
        secret_values(),
        settings.PROTECTED_PATHS,
        as_run=True,
        built_ins=False,
        masker=current_masker(),
        seals=hook_seals(run.id),
    )
    guard.mode = run.mode  # type: ignore[assignment]
    guard.run_facts = RunFacts(run.author.get_username(), attempt.spec.name)
    guard.states = hook_states(run_id=run.id)
    for name, state in _missed_states(run, guard).items():
        guard.states[name] = state | guard.states.get(name, {})
    for earlier in run.decisions.filter(tool_name=PUSH_BRANCH).order_by("seq"):
        guard.remember(Outcome(PUSH_BRANCH, earlier.tool_input, earlier.verdict))
    return guard


def _refuse_new_commands(last: Attempt, hooks: Sequence[ChainedHook], pusher: Actor) -> None:
    now = Attempt(run=last.run, chain_body=[hook.model_dump(mode="json") for hook in hooks])
    if why_not_new_hooks(last, now, pusher):
        raise Conflict(
            "A command hook that judges pushes is new to this run, and may run scripts from its "
            "workspace as the agent left it. Only an admin can push it."
        )


def _missed_states(run: Run, guard: Guard) -> dict[str, State]:
    """What the hooks that were added or changed since would remember of the run's calls."""
    chains = [{(h.definition.name, h.version) for h in one.chain} for one in run.attempts.all()]
    late = [
        link
        for link in guard.links
        if link.judges_pushes and link.keeps_state
        if not all((link.name, link.version) in chain for chain in chains)
    ]
    if not late:
        return {}
    states: dict[str, State] = {}
    allowed = run.decisions.filter(verdict="allow").exclude(tool_name=NETWORK_ACCESS)
    # Observing, since the calls ran whatever these hooks would have said.
    watching: list[Link] = [replace(link, observe=True) for link in late]
    with asyncio.Runner() as loop:
        for row in allowed.exclude(source="cli").defer("steps").order_by("seq").iterator():
            call = _as_it_ran(row, guard.run_facts)
            states |= loop.run(judge(watching, call, states=states)).new_states
    return states


def _as_it_ran(row: Decision, run_facts: RunFacts) -> Call:
    call = Call(
        row.tool_name,
        row.tool_input,
        row.cwd,
        mode=row.mode,  # type: ignore[arg-type]
        tool_use_id=row.tool_use_id,
        agent_id=row.agent_id,
        agent_type=row.agent_type,
        at=row.at or row.ts,
        run_facts=run_facts,
    )
    # Links lead where they led then. The disk answers what no hook asked at the time.
    call.disk.facts |= (row.asked["disk"] if row.asked else {}) | row.disk
    return call
