"""What a spec lets a person do to its run, so that an operator cannot weaken it."""

from hooks_registry.code.configs import Command
from hooks_registry.errors import Conflict, Forbidden
from hooks_registry.models import Actor
from sessions.models import Approval, Attempt, Run, Spec, StandingApproval

_STEP_GATE = "step@"


def why_not_launch(spec: Spec, person: Actor) -> str | None:
    """Why the spec's `access` keeps the person from launching it and acting on its runs."""
    if spec.lets_launch(person):
        return None
    groups = spec.access.launch
    who = f"operators in {' or '.join(groups)}, and admins," if groups else "admins"
    return f"Only {who} can launch {spec.name} and act on its runs."


def require_launch(spec: Spec, person: Actor) -> None:
    if why := why_not_launch(spec, person):
        raise Forbidden(why)


def require_worker(run: Run) -> None:
    """For what only a worker could carry out: messages, follow-ups, interrupts and modes."""
    if run.is_clients:
        raise Conflict(
            f"This session runs on {run.author}'s own machine, and can be steered or resumed only "
            "there. From here it can be cancelled."
        )


def why_not_other_code(attempt: Attempt, person: Actor) -> str | None:
    """Why the person may not launch on another repository or ref than the spec's, if so."""
    what = "repository" if attempt.run.chose_url else "ref"
    runners = [f"The hook {name}" for name in _commands(attempt)]
    if attempt.run.chose_url:
        spec = attempt.spec
        servers = (name for name, one in spec.mcp_servers.items() if one.is_given_the_workspace)
        runners += [f"The MCP server {name}" for name in servers]
        if spec.unsandboxed and (spec.setup or spec.verify):
            runners.append("With the sandbox off, setup or verify")
    if runners and person.role != "admin":
        return (
            f"{runners[0]} may run scripts from the repository, which another {what} "
            "would replace. Only an admin can choose one."
        )
    return None


def why_not_follow_up(run: Run, person: Actor) -> str | None:
    """Why the person may not follow the run up, given that it keeps its folder and machine."""
    if person.role == "admin":
        return None
    if run.spec.archived_at:
        return "This run's spec was deleted, so only an admin can follow it up."
    spec = run.spec.definition
    then, now = run.latest_attempt().spec.workspace, spec.workspace
    withdrawn = then.url and not now.permitted_url(then.url)
    moved = withdrawn or (then.source, then.path) != (now.source, now.path)
    if moved or run.queue != spec.queue:
        return (
            f"This run's spec now has another {'workspace' if moved else 'queue'}, so only an "
            "admin can follow it up. Launch a new run."
        )
    return None


def why_not_new_hooks(last: Attempt, attempt: Attempt, person: Actor | None) -> str | None:
    """Why the person may not add command hooks: they would seal scripts that the agent wrote.

    `person` is None where the baseline adds them with nobody present.
    """
    known = _commands(last).values()
    new = [name for name, key in _commands(attempt).items() if key not in known]
    if new and not (person and person.role == "admin") and not attempt.run.in_place:
        return (
            f"The hook {new[0]} is new to this run, and may run scripts from its workspace as the "
            "agent left it. Only an admin can follow it up. Launch a new run."
        )
    return None


def _commands(attempt: Attempt) -> dict[str, str]:
    """The seal key of each command hook, by name."""
    configs = {hook.definition.name: hook.definition.typed_config() for hook in attempt.chain}
    return {name: one.seal_key for name, one in configs.items() if isinstance(one, Command)}


def hides_otherwise(run: Run, hook: str) -> bool:
    """Whether a hook that only tightens asks in place of `otherwise`, which asks call by call."""
    attempt = run.latest_attempt()
    added = (each.definition.name for each in attempt.chain if each.tighten_only)
    return attempt.spec_body["otherwise"] == "ask" and hook in added


def forbids_self_approval(run: Run) -> bool:
    """Whether the frozen or the current spec forbids it, so that a new ban covers live runs."""
    bodies = (run.latest_attempt().spec_body, run.spec.body)
    return not all(body.get("self_approval", True) for body in bodies)


def is_own_to_approve(run: Run, person: Actor) -> bool:
    """Whether the person told this run what to do, and its spec wants another's approval."""
    if not forbids_self_approval(run):
        return False
    return run.author_id == person.pk or run.messages.filter(author=person).exists()


def may_loosen(run: Run, person: Actor) -> bool:
    """Whether the person may loosen the run: an admin may, unless that would be self-approval."""
    return person.role == "admin" and not is_own_to_approve(run, person)


def why_not_approve(approval: Approval, person: Actor) -> str | None:
    # To answer the agent's question lets no call run.
    if approval.kind != "question" and is_own_to_approve(approval.run, person):
        return (
            "You launched this run or sent it a message, and its spec needs someone else to "
            "approve. You can still reject or stop."
        )
    if approval.kind == "push" and forbids_self_approval(approval.run):
        own = approval.run.pushes.filter(id=approval.tool_use_id, author=person)
        if own.exists():
            return "You asked for this push, and its spec needs someone else to approve it."
    return None


def why_not_mode(run: Run, mode: str, person: Actor, *, by_plan: bool = False) -> str | None:
    """Why the person may not switch to `mode`. `by_plan` means that they are approving a plan."""
    if mode == run.mode:
        return None
    floor = run.latest_attempt().spec_body["mode"]
    # Plan mode reads and fetches without asking, so it too is looser than interactive.
    if floor == "interactive" and mode != floor:
        why = f"This run's spec is interactive, and {mode} mode would ask about fewer calls."
    elif floor == run.mode == "plan" and not by_plan:
        why = "This run's spec starts in plan mode, which ends when a plan is approved."
    else:
        return None
    return None if may_loosen(run, person) else why


def why_not_stand(run: Run, askers: list[str], person: Actor) -> str | None:
    stepping = any(asker.startswith(_STEP_GATE) for asker in askers)
    interactive = stepping and run.latest_attempt().spec_body["mode"] == "interactive"
    if interactive and not may_loosen(run, person):
        return "This run's spec is interactive, so each call is approved by itself."
    return None


def still_stands(standing: StandingApproval) -> bool:
    """A standing approval answers only while its author could give it anew."""
    author, run = standing.author, standing.run
    return (
        author.is_active
        and author.role != "viewer"
        and run.spec.lets_launch(author)
        and not is_own_to_approve(run, author)
        and not why_not_stand(run, standing.askers, author)
    )
