"""All that comes before the agent starts: the checks, the workspace and the session's options."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import cast

from django.conf import settings

from hooks_registry.calls import Mode
from hooks_registry.errors import HookboardError
from hooks_registry.questions import Asker
from hooks_registry.transcript import Recorder
from sessions import log_masking
from sessions.events import ModeChanged
from sessions.isolation import has_credentials, sandbox_problem
from sessions.models import Worker
from sessions.options import BuiltSession, SessionConfig, build_session_options
from sessions.running.claim import Claim
from sessions.running.conversation import resume
from sessions.running.folders import attempt_folder, own_workspace
from sessions.scripted.server import ScriptedModel
from sessions.services.roots import allowed_folder
from sessions.services.runs import NO_CREDENTIALS
from sessions.services.secrets import secret_values, stored_credentials


def prepare(
    claim: Claim, *, worker: str, record: Recorder, ask: Asker, stack: ExitStack
) -> BuiltSession:
    run = claim.attempt.run
    spec = claim.attempt.spec
    secrets = secret_values()
    log_masking.learn(secrets)
    # The worker probes when it starts, and again for as long as the sandbox fails.
    known_to_work = Worker.objects.filter(name=worker, sandbox_problem="").exists()
    if spec.needs_sandbox and not known_to_work and (problem := sandbox_problem()):
        raise HookboardError(problem)
    workspace = _workspace(claim)

    env = stored_credentials(secrets)
    if spec.scripted:
        values = {f"secret:{name}": value for name, value in secrets.items() if name not in env}
        model = ScriptedModel(spec.steps(), values={"workspace": str(workspace), **values})
        env = stack.enter_context(model).env
    elif not has_credentials({**os.environ, **env}):
        raise HookboardError(NO_CREDENTIALS)

    config = SessionConfig(
        workspace=workspace,
        secrets=secrets,
        protected=settings.PROTECTED_PATHS,
        env=env,
        record=record,
        ask=ask,
        chain=claim.attempt.chain,
    )
    built = build_session_options(config, attempt_folder(claim.attempt.pk), spec)
    options = built.options
    options.include_partial_messages = True
    options.forward_subagent_text = True
    if options.max_budget_usd is not None:
        options.max_budget_usd = max(options.max_budget_usd - (run.cost_usd or 0), 0.000001)
    built.guard.mode = cast(Mode, run.mode)
    if not resume(run, built):
        # The agent starts afresh, so it needs all that was said.
        run.conversation.all().delete()
        run.messages.update(delivered=False)
    elif spec.mode == "plan" or run.events.filter(type=ModeChanged.type).exists():
        built.dispatcher.told_of_plan_mode = None
    return built


def _workspace(claim: Claim) -> Path:
    run = claim.attempt.run
    if run.in_place:
        # The roots, or what the path leads to, may have changed while the run was queued.
        folder = allowed_folder(run.workspace)
        if str(folder) != run.workspace:
            raise HookboardError(f"{run.workspace} has become a link to {folder}.")
        return folder
    folder = own_workspace(run.id)
    if run.workspace and not folder.is_dir():
        raise HookboardError("This run's workspace is gone, or is on another worker's disk.")
    folder.mkdir(parents=True, exist_ok=True)
    run.workspace = str(folder)
    claim.update(workspace=run.workspace)
    return folder
