"""The checks that come before an attempt's work, and the options of its sessions."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import cast

from django.conf import settings

from hooks_registry.calls import Mode
from hooks_registry.decisions import Asker
from hooks_registry.errors import HookboardError
from hooks_registry.links import Outcome
from hooks_registry.record.transcript import Recorder
from hooks_registry.secrecy.masking import Masker
from hooks_registry.secrecy.redaction import redact
from sessions.agent.managed_settings import refuse_conflicts
from sessions.agent.session_config import SessionConfig
from sessions.base import log_masking
from sessions.configuration.secrets import (
    current_masker,
    retired_values,
    secret_values,
    stored_credentials,
    values_to_mask,
)
from sessions.configuration.specs import check_skills
from sessions.isolation import has_credentials, sandbox_problem
from sessions.models import Attempt, Run, Worker
from sessions.options import BuiltSession, Driver, build_session_options
from sessions.record.events import ModeChanged
from sessions.record.hook_states import hook_states
from sessions.runs.attachments import readable_paths
from sessions.runs.attempt_folders import attempt_folder, bash_home, hook_seals, kept_folder
from sessions.runs.budgets import allowance, require_budget
from sessions.runs.launching import NO_CREDENTIALS
from sessions.runs.tour import TOUR_SECRET
from sessions.scripted.server import ScriptedModel
from sessions.worker.attempt.claim import Claim
from sessions.worker.attempt.session_store import restore_conversation, stored_conversation
from sessions.worker.attempt.workspace import check_workspace, placed_attachments


def check(claim: Claim, *, worker: str) -> Masker:
    """Refuses what cannot run, before anything is cloned or installed."""
    spec, secrets = claim.attempt.spec, secret_values()
    log_masking.learn(values_to_mask())
    claim.take_baseline()
    # The worker probes when it starts, and again for as long as the sandbox fails.
    known_to_work = Worker.objects.filter(name=worker, sandbox_problem="").exists()
    if spec.needs_sandbox and not known_to_work and (problem := sandbox_problem()):
        raise HookboardError(problem)
    if not spec.scripted and not has_credentials({**os.environ, **stored_credentials(secrets)}):
        raise HookboardError(NO_CREDENTIALS)
    if missing := [name for name in spec.session_secrets if name not in secrets]:
        raise HookboardError(f"There is no value for {', '.join(missing)}.")
    refuse_conflicts(spec)
    check_workspace(claim.attempt.run)
    check_skills(spec)
    attempt_folder(claim.attempt.pk).mkdir(mode=0o700, parents=True, exist_ok=True)
    return current_masker()


def configure(run: Run) -> SessionConfig:
    """What the agent's session shares with `setup` and `verify`."""
    workspace = Path(run.workspace).resolve()
    return SessionConfig(
        workspace=workspace,
        secrets=secret_values(),
        retired_secrets=retired_values(),
        protected=settings.PROTECTED_PATHS,
        home=bash_home(run.id),
        seals=hook_seals(run.id),
        private=not run.in_place,
        kept=kept_folder(run.id),
        on_host=["the session opener"] if settings.SESSION_OPENER else [],
        attachments=readable_paths(workspace, placed_attachments(run)),
    )


def prepare(
    claim: Claim, driver: Driver, *, record: Recorder, ask: Asker, stack: ExitStack
) -> BuiltSession:
    run, spec = claim.attempt.run, claim.attempt.spec
    config = configure(run)
    secrets, workspace = dict(config.secrets), run.workspace
    env = stored_credentials(secrets)
    if spec.scripted:
        # Any other secret may be the credential of some spec's repository.
        offered = {*spec.secrets, TOUR_SECRET} & secrets.keys()
        values = {f"secret:{name}": secrets[name] for name in offered - env.keys()}
        model = ScriptedModel(spec.steps(), values={"workspace": workspace, **values})
        env = stack.enter_context(model).env

    config = replace(config, env=env, record=record, ask=ask, chain=claim.attempt.chain)
    options, conversation = dict(driver.options), stored_conversation(run)
    if not spec.scripted:
        require_budget(claim.attempt)
        left = min(spec.limits.budget_usd - (run.cost_usd or 0), allowance(claim.attempt))
        options["max_budget_usd"] = max(left, 0.000001)
    if conversation:
        options["resume"] = run.session_id
    may_have_planned = bool(conversation) and (
        spec.mode == "plan" or run.events.filter(type=ModeChanged.type).exists()
    )
    driver = replace(
        driver,
        mode=cast(Mode, run.mode),
        history=_earlier_outcomes(run),
        states=hook_states(run_id=run.id),
        author=run.author.get_username(),
        # The attempt ends with the turn, so one that the CLI began by itself would race its ending.
        wakes=False,
        told_of_plan_mode=None if may_have_planned else False,
        # The database has it all. Only an opener, which is told the files' place, could read them.
        keeps_files=driver.opener is not None,
        options=options,
    )
    built = build_session_options(config, attempt_folder(claim.attempt.pk), spec, driver=driver)
    if conversation:
        restore_conversation(run, built, conversation)
    else:
        # The agent starts afresh, so it needs all that was said.
        run.conversation.all().delete()
        run.messages.update(delivered=False)
    return built


def _earlier_outcomes(run: Run) -> Iterator[Outcome]:
    fields = ("tool_name", "tool_input", "verdict", "reason", "tool_use_id")
    for row in run.decisions.order_by("seq").values_list(*fields).iterator():
        yield Outcome(*row)


def store_snapshot(attempt: Attempt, built: BuiltSession) -> None:
    """Stores what the chain was built on, so that replay need not consult this machine."""
    snapshot = built.snapshot(len(attempt.chain))
    stored = redact(snapshot.model_dump(mode="json"), built.masker)
    Attempt.objects.filter(id=attempt.pk).update(setting=stored)
