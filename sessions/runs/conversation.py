"""Talking to a run: messages, follow-ups, interrupts and the mode."""

from functools import partial
from pathlib import Path
from typing import Literal
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from pydantic import Field

from hooks_registry.errors import Conflict, Forbidden, Invalid, NotFound
from hooks_registry.models import Actor
from hooks_registry.registry.schema import Schema, Text
from hooks_registry.registry.typed_entries import trimmed
from sessions.base.queueing import send_attempt
from sessions.configuration.roots import allowed_folder
from sessions.models import Attempt, Message, Run, State, Worker
from sessions.record.events import FollowedUp, StateChanged
from sessions.record.journal import append_event, hold_run
from sessions.runs import authority
from sessions.runs.approvals.history import change_mode
from sessions.runs.approvals.lifecycle import withdraw_questions
from sessions.runs.attachments import Uploads
from sessions.runs.attempt_folders import own_workspace
from sessions.runs.budgets import require_budget, require_personal_budget
from sessions.runs.launching import (
    add_message,
    freeze,
    refuse_unrunnable,
    save_as_live,
    save_with_baseline,
)
from sessions.runs.queries import get_run, run_to_act_on
from sessions.runs.unread_messages import set_status, unread
from sessions.specs.definition import HookUse
from sessions.specs.workspace import Workspace

_WORKING = (State.RUNNING, State.WAITING)
_NOT_UNREAD: dict[str, str] = {
    Message.Status.READ: "The agent has already read this message.",
    Message.Status.BLOCKED: "A hook has already blocked this message.",
    Message.Status.WITHDRAWN: "This message has already been withdrawn.",
}


class NewMessage(Schema):
    text: Text
    attachments: Uploads = []
    interrupt: bool = Field(False, description="End the present turn first.")
    current_hooks: bool = Field(
        False, description="For a follow-up: take the spec and hooks as they now are."
    )


class ModeSwitch(Schema):
    mode: Literal["guided", "interactive", "plan"]


@transaction.atomic
def send_message(*, run_id: UUID | str, message: NewMessage, author: Actor) -> Run:
    """Sends a message. A live agent reads it after its current call; an ended run resumes."""
    if not trimmed(message.text) and not message.attachments:
        raise Invalid.field("text", "Write a message.")
    run = hold_run(run_to_act_on(run_id=run_id, author=author).id)
    authority.require_worker(run)
    if run.is_live and not run.scripted:
        require_personal_budget(author)
    if not run.is_live:
        _follow_up_within_spec(run, author, current_hooks=message.current_hooks)
    elif run.cancelled_by:
        raise Conflict("This run is being cancelled. Send the message again in a moment.")
    elif message.current_hooks:
        raise Conflict("A live run keeps its hooks. Interrupt it, then follow up.")
    elif message.interrupt and run.state != State.QUEUED:
        interrupt_run(run_id=run.id, author=author)
    add_message(run, message.text, author, message.attachments)
    return get_run(run_id=run.id, viewer=author)


@transaction.atomic
def interrupt_run(*, run_id: UUID | str, author: Actor) -> Run:
    """Ends the turn. Unless a new message follows, the run then ends as stopped."""
    run = run_to_act_on(run_id=run_id, author=author)
    authority.require_worker(run)
    working = Run.objects.filter(id=run.id, state__in=_WORKING)
    if not working.update(interrupted_by=str(author)):
        raise Conflict("The agent is not working, so there is nothing to interrupt.")
    unread(run).update(held=True)
    return run


@transaction.atomic
def withdraw_message(*, run_id: UUID | str, seq: int, author: Actor) -> Run:
    """Withdraws an unread message. A `message_status` event says if the agent read it first."""
    run = hold_run(run_to_act_on(run_id=run_id, author=author).id)
    message = run.messages.filter(seq=seq).first()
    if message is None:
        raise NotFound("This run has no such message.")
    if message.status != Message.Status.UNREAD:
        raise Conflict(_NOT_UNREAD[message.status])
    message.withdrawn_by = str(author)
    if message.delivered and run.state in _WORKING:
        message.save(update_fields=["withdrawn_by"])
    else:
        set_status(message, Message.Status.WITHDRAWN)
    return get_run(run_id=run.id, viewer=author)


@transaction.atomic
def switch_mode(*, run_id: UUID | str, switch: ModeSwitch, author: Actor) -> Run:
    """Switches the mode from the next call on or, if the run has ended, for its follow-up."""
    run = hold_run(run_to_act_on(run_id=run_id, author=author).id)
    authority.require_worker(run)
    if run.mode == "autonomous":
        raise Conflict("An autonomous run asks nobody, and keeps that mode.")
    if why := authority.why_not_mode(run, switch.mode, author):
        raise Forbidden(why)
    change_mode(run, switch.mode, author)
    return get_run(run_id=run.id, viewer=author)


def _follow_up_within_spec(run: Run, author: Actor, *, current_hooks: bool) -> None:
    """Follows a run up, without letting an old run evade its spec's current hooks or mode."""
    last = run.latest_attempt()
    if why := authority.why_not_follow_up(run, author):
        raise Forbidden(why)
    current_hooks = current_hooks or (author.role != "admin" and _outdated(run, last))
    follow_up(run, author, current_hooks=current_hooks)
    attempt = run.latest_attempt()
    if why := authority.why_not_new_hooks(last, attempt, author):
        raise Forbidden(why)
    mode = attempt.spec.mode
    # The sender is about to be one of the run's authors, whoever launched it.
    held = author.role != "admin" or authority.forbids_self_approval(run)
    if mode in ("interactive", "plan") and (held or mode != last.spec.mode):
        change_mode(run, mode, author)


def _outdated(run: Run, last: Attempt) -> bool:
    frozen = last.spec
    current = run.present_spec(frozen).model_copy(update={"workspace": frozen.workspace})
    # The baseline may have had a later version of one of the spec's hooks.
    own = {(hook.definition.name, hook.version) for hook in last.own_hooks}
    used = {one.pk for one in last.hook_versions.all() if (one.body["name"], one.number) in own}
    return current != frozen or not used.issuperset(
        run.spec.hooks.values_list("current", flat=True)
    )


def follow_up(run: Run, sender: Actor | None = None, *, current_hooks: bool = False) -> None:
    """Queues another attempt of a run that has ended, and that the caller holds."""
    authority.require_worker(run)
    require_workspace(run)
    if withdraw_questions(run):  # A push waited for approval of the changes as they were.
        run.refresh_from_db()
    last = run.latest_attempt()
    attempt = Attempt(run=run, number=last.number + 1, sender=sender)
    if current_hooks:
        _take_current(run, attempt, last)
    else:
        attempt.spec_body, attempt.chain_body = last.spec_body, last.chain_body
        if (workspace := next_workspace(run, last.spec.workspace)) != last.spec.workspace:
            attempt.spec_body = {**last.spec_body, "workspace": workspace.model_dump(mode="json")}
        save_with_baseline(attempt, last.hook_versions.all())
    spec = attempt.spec
    refuse_unrunnable(spec)
    require_budget(attempt)
    if (run.cost_usd or 0) >= spec.limits.budget_usd:
        raise Conflict(
            f"This run has spent its budget of ${spec.limits.budget_usd:g}. Raise the spec's "
            "budget, then follow up with the current spec and hooks."
        )
    run.state, run.error, run.ended_at = State.QUEUED, "", None
    run.cancelled_by = run.interrupted_by = ""
    run.heartbeat_at = run.queued_at = timezone.now()
    run.unsandboxed |= spec.unsandboxed
    if "autonomous" in (run.mode, spec.mode):
        run.mode = spec.mode
    save_as_live(run)
    hooks = [f"{hook.definition.name} v{hook.version}" for hook in attempt.chain]
    append_event(
        run.id, FollowedUp(attempt=attempt.number, current_hooks=current_hooks, hooks=hooks)
    )
    append_event(run.id, StateChanged(state=State.QUEUED.value))
    transaction.on_commit(partial(send_attempt, attempt.pk))


def _take_current(run: Run, attempt: Attempt, last: Attempt) -> None:
    if run.spec.archived_at is not None:
        raise Conflict("This run's spec was deleted, so only its frozen hooks are left.")
    kept = {"workspace": next_workspace(run, last.spec.workspace), "queue": run.queue}
    spec = run.present_spec(last.spec).model_copy(update=kept)
    if spec.scripted != run.scripted:
        raise Conflict("The spec has changed between a script and a model. Launch a new run.")
    added = [
        HookUse(name=h.definition.name, observe=h.observe)
        for h in last.own_hooks
        if h.origin == "launch"
    ]
    freeze(attempt, spec, added)


def require_workspace(run: Run) -> None:
    """Refuses a follow-up whose workspace is gone, which would only turn the run into a failure."""
    if run.workspace_removed:
        raise Conflict(
            "This run's workspace was removed, by retention or to free space, so it cannot "
            "resume. Launch a new run."
        )
    if run.data_folder != settings.DATA_FOLDER_ID:
        # Another machine's disk. Its worker may be back soon, unless a restore left it behind.
        holders = Worker.objects.filter(data_folder=run.data_folder)
        if run.data_folder and run.restored and not holders.exists():
            raise Conflict(
                "This run comes from a backup, and no worker has the data folder with its "
                "workspace. Start one on that folder, or launch a new run."
            )
    elif run.in_place:
        try:
            allowed_folder(run.workspace)
        except Invalid as error:
            raise Conflict(
                " ".join(["This run cannot resume.", *error.problems.values()])
            ) from None
    elif not all(path.is_dir() for path in (Path(run.workspace), own_workspace(run.id))):
        raise Conflict(
            "This run's workspace is not in the data folder, so it cannot resume. A backup holds "
            "no workspaces. Launch a new run."
        )


def next_workspace(run: Run, frozen: Workspace) -> Workspace:
    """After a failed clone or copy, the spec's as it has been mended, with the launch's choices."""
    present = run.spec.definition.workspace
    if run.origin is None and run.chose_url and frozen.url:
        if not (chosen := present.at(frozen.url)):
            raise Conflict("The spec no longer permits this run's repository. Launch a new run.")
        present = chosen
    if run.origin is not None or run.in_place or present.source != frozen.source:
        return frozen
    return present.model_copy(update={"ref": frozen.ref})
