"""Launching and cancelling runs, with the rate limit and idempotency keys."""

import math
import re
from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Annotated
from uuid import UUID

from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac
from pydantic import AfterValidator, Field

from hooks_registry.errors import Conflict, HookboardError, Invalid
from hooks_registry.models import Actor, HookVersion
from hooks_registry.registry.definitions import ChainedHook
from hooks_registry.registry.schema import Name, Schema, Text
from hooks_registry.registry.typed_entries import trimmed
from sessions.base import presence
from sessions.base.encryption import seal, seal_bytes
from sessions.base.queueing import send_attempt
from sessions.configuration.baseline import baseline_chain, current_baseline
from sessions.configuration.roots import allowed_folder, distant_folder
from sessions.configuration.secrets import current_masker, refuse_secret_values
from sessions.configuration.specs import check_folders, hooks_named, spec_asked_for
from sessions.models import LIVE_STATES, Attempt, LaunchKey, Message, Run, Secret, Spec, State
from sessions.record.events import StateChanged, UserMessage
from sessions.record.journal import Superseded, append_event, hold_run
from sessions.runs.attachments import Uploads
from sessions.runs.authority import require_launch, why_not_other_code
from sessions.runs.budgets import require_budget
from sessions.runs.endings import cancelled, end_run
from sessions.runs.queries import get_run, is_open, run_to_act_on
from sessions.specs.definition import HookUses, SpecDefinition
from sessions.specs.launch_choices import ChosenModel, ChosenUrl, with_choices
from sessions.specs.workspace import Ref

NO_CREDENTIALS = (
    "There are no model credentials. Save an API key in Settings, or set ANTHROPIC_API_KEY (or "
    "your gateway's or cloud provider's variables) where Hookboard starts."
)


class Launch(Schema):
    spec: Name
    prompt: Text = ""
    """The first message. By default, the spec's prompt."""
    hooks: HookUses = []
    """Added after the spec's for this run. Their allows are ignored and their rewrites deny."""
    url: ChosenUrl = ""
    model: ChosenModel = ""
    ref: Ref = ""
    """For a git workspace: a branch, tag or commit in place of the spec's."""
    issue: Annotated[str, AfterValidator(trimmed), Field(max_length=1000)] = ""
    """An issue's URL. The run works on its repository, and its pull request closes it."""
    attachments: Uploads = []


def spec_to_launch(name: str, author: Actor) -> Spec:
    spec = spec_asked_for(name, author)
    require_launch(spec, author)
    return spec


def launch_run(*, launch: Launch, author: Actor) -> Run:
    spec = spec_to_launch(launch.spec, author)
    usual = spec.definition
    definition = with_choices(usual, url=launch.url, model=launch.model, ref=launch.ref)
    if launch.url:
        refuse_secret_values(definition.workspace)
    prompt = launch.prompt if trimmed(launch.prompt) else definition.prompt
    if not trimmed(prompt):
        raise Invalid.field("prompt", "Say what the agent should do.")
    refuse_unrunnable(definition)
    here = presence.shares_disk(definition.queue)
    if here:
        check_folders(definition)
    source = definition.workspace
    folder = source.source == "in_place" and source.path
    if folder:
        folder = str(allowed_folder(folder) if here else distant_folder(folder, "workspace.path"))

    with transaction.atomic():
        refuse_past_rate(author)
        run = Run(
            spec=spec,
            author=author,
            prompt=current_masker().text(prompt),
            mode=definition.mode,
            scripted=definition.scripted,
            unsandboxed=definition.unsandboxed,
            queue=definition.queue,
            workspace=str(folder or ""),
            in_place=bool(folder),
            issue_url=launch.issue,
            chose_url=source.url != usual.workspace.url,
            chose_model=definition.model != usual.model,
        )
        run.queued_at = run.created_at
        attempt = Attempt(run=run, number=1)
        require_budget(attempt)
        save_as_live(run)
        freeze(attempt, definition, launch.hooks)
        if source != usual.workspace and (why := why_not_other_code(attempt, author)):
            raise Invalid.field("url" if run.chose_url else "ref", why)
        add_message(run, prompt, author, launch.attachments)
        append_event(run.id, StateChanged(state=State.QUEUED.value))
        transaction.on_commit(partial(send_attempt, attempt.pk))
    return run


def add_message(run: Run, text: str, author: Actor, attachments: Uploads) -> None:
    masker = current_masker()
    names = [masker.text(upload.name) for upload in attachments]
    said = UserMessage(text=masker.text(text), author=str(author), attachments=names)
    run.messages.filter(held=True).update(held=False)
    message = Message.objects.create(
        run=run, seq=append_event(run.id, said), author=author, sealed_text=seal(text)
    )
    for name, upload in zip(names, attachments, strict=True):
        message.attachments.create(name=name, sealed_content=seal_bytes(upload.content))


def refuse_unrunnable(spec: SpecDefinition) -> None:
    """Refuses a run that cannot start, naming every obstacle so that all can be cleared at once."""
    lacks_key = not spec.scripted and not presence.credentials_available(spec.queue)
    obstacles = [
        current_baseline().why_refused(spec, ()),
        NO_CREDENTIALS if lacks_key else None,
        presence.sandbox_unavailable(spec.queue) if spec.needs_sandbox else None,
        _missing_secrets(spec.secrets_used),
    ]
    if any(obstacles):
        raise Invalid.field("spec", " ".join(filter(None, obstacles)))


def _missing_secrets(names: list[str]) -> str | None:
    stored = set(Secret.objects.values_list("name", flat=True)) if names else ()
    missing = [name for name in dict.fromkeys(names) if name not in stored]
    return f"Save these secrets in Settings first: {', '.join(missing)}." if missing else None


def save_as_live(run: Run) -> None:
    """Saves the run, unless another one is working in, above or below its folder."""
    if run.in_place:
        folder = Path(run.workspace)
        for other in Run.objects.filter(in_place=True, state__in=LIVE_STATES):
            if folder.is_relative_to(other.workspace) or folder in Path(other.workspace).parents:
                # Its id and folder are told only to those who are sure to see it.
                if other.spec_id != run.spec_id and other.spec.access.view is not None:
                    raise Conflict(f"{folder} is in use, and takes one run at a time. Try later.")
                raise Conflict(
                    f"The run {other.id} is working in {other.workspace}, which takes one run at "
                    "a time. Wait for it, or cancel it."
                )
    try:
        with transaction.atomic():
            run.save()
    except IntegrityError:
        raise Conflict(f"Another run has just started in {run.workspace}.") from None


def freeze(attempt: Attempt, spec: SpecDefinition, added: HookUses) -> None:
    """Saves the attempt with the spec, and the hooks and baseline as they now are."""
    uses = [*spec.hooks, *(use for use in added if use not in spec.hooks)]
    versions = [hook.version for hook in hooks_named(uses)]
    attempt.spec_body = spec.model_dump(mode="json")
    attempt.chain_body = [
        ChainedHook(
            definition=version.definition,
            version=version.number,
            observe=use.observe,
            tighten_only=use not in spec.hooks,
        ).model_dump(mode="json")
        for use, version in zip(uses, versions, strict=True)
    ]
    save_with_baseline(attempt, versions)


def save_with_baseline(attempt: Attempt, versions: Iterable[HookVersion]) -> None:
    """Saves the attempt with the present baseline in place of any other, or refuses it.

    `versions` includes those of the attempt's own hooks.
    """
    baseline, own = current_baseline(), attempt.own_hooks
    numbered = {(hook.definition.name, hook.version) for hook in own}
    used = [version for version in versions if (version.body["name"], version.number) in numbered]
    used += [hook.version for hook in hooks_named(baseline.hooks)]
    listed = (*baseline_chain(baseline), *own)
    attempt.chain_body = [hook.model_dump(mode="json") for hook in listed]
    vars(attempt).pop("chain", None)
    hooks = [hook.definition for hook in attempt.chain]
    secrets = [name for hook in hooks for name in hook.typed_config().secrets_used]
    if why := baseline.why_refused(attempt.spec, hooks) or _missing_secrets(secrets):
        raise Invalid.field("spec", why)
    attempt.save(update_fields=["chain_body"] if attempt.pk else None)
    attempt.hook_versions.set(used)


def cancel_run(*, run_id: UUID | str, author: Actor) -> Run:
    """Cancels a run. No further call is allowed, and the worker then ends the agent and the run."""
    run = run_to_act_on(run_id=run_id, author=author)
    if run.is_clients:
        _cancel_clients(run, str(author))
        return get_run(run_id=run.id, viewer=author)
    try:
        end_run(run.id, cancelled(str(author)), state=State.QUEUED)
    except Superseded:
        live = Run.objects.filter(id=run.id, state__in=LIVE_STATES)
        if not live.update(cancelled_by=str(author)):
            raise Conflict("This run has already ended.") from None
    return get_run(run_id=run.id, viewer=author)


@transaction.atomic
def _cancel_clients(run: Run, by: str) -> None:
    """No worker would end it. One that fell silent may come back, so it can be cancelled too."""
    run = hold_run(run.id)
    if not is_open(run=run):
        raise Conflict("This run has already ended.")
    Run.objects.filter(id=run.id).update(cancelled_by=by)
    end_run(run.id, cancelled(by), state__in=State.values)


_WINDOW = timedelta(minutes=1)


class TooManyLaunches(HookboardError):
    def __init__(self, retry_after: int) -> None:
        self.retry_after = retry_after
        super().__init__(
            f"One person can launch {settings.LAUNCHES_PER_MINUTE} runs a minute "
            f"(HOOKBOARD_LAUNCHES_PER_MINUTE). Try again in {retry_after} s."
        )


def hold_launches(author: Actor) -> None:
    """Locks the person's row, so that their other launches wait until the transaction ends."""
    get_user_model().objects.select_for_update(no_key=True).get(pk=author.pk)


def refuse_past_rate(author: Actor) -> None:
    hold_launches(author)
    since, limit = timezone.now() - _WINDOW, settings.LAUNCHES_PER_MINUTE
    recent = Run.objects.filter(author=author, created_at__gt=since).order_by("-created_at")
    for oldest in recent.values_list("created_at", flat=True)[limit - 1 : limit]:
        raise TooManyLaunches(math.ceil((oldest - since).total_seconds()))


HEADER = "Idempotency-Key"


def launch_once(
    *, launch: Launch, author: Actor, key: str | None, as_sent: Launch | None = None
) -> tuple[Run, bool]:
    """The run, and whether an earlier request made it. A refused launch leaves the key free.

    `as_sent` is the launch before an issue, which may be edited between tries, filled it in.
    """
    if key is None:
        return launch_run(launch=launch, author=author), False
    key = key.strip().strip('"')
    if not re.fullmatch(r"[ -~]{1,255}", key):
        raise Invalid.field(HEADER, "Use 1 to 255 printable ASCII characters, such as a UUID.")
    files = [(upload.name, upload.content) for upload in launch.attachments]
    # A key that was stored before a field existed must still match its body.
    sent = as_sent or launch
    unused = {name for name, value in sent if not value} - {"prompt", "hooks", "ref"}
    asked = repr((sent.model_dump(exclude={"attachments", *unused}), files))
    digest = salted_hmac("launch", asked, algorithm="sha256").hexdigest()
    return _launch_with_key(launch, author, key, digest)


@transaction.atomic
def _launch_with_key(launch: Launch, author: Actor, key: str, digest: str) -> tuple[Run, bool]:
    """Kept apart and short, since on SQLite every call's decision waits for this transaction."""
    hold_launches(author)
    if used := LaunchKey.objects.filter(author=author, key=key).first():
        if used.digest != digest:
            message = f"This key launched the run {used.run_id} with another body. Use a new key."
            raise Invalid.field(HEADER, message)
        return get_run(run_id=used.run_id, viewer=author), True
    run = launch_run(launch=launch, author=author)
    LaunchKey.objects.create(author=author, key=key, digest=digest, run=run)
    return run, False
