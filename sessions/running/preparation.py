"""All that comes before the agent starts: the checks, the workspace and the session's options."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

from django.conf import settings

from hooks_registry.errors import HookboardError
from hooks_registry.transcript import Recorder
from sessions import log_masking
from sessions.isolation import has_credentials, sandbox_problem
from sessions.models import Worker
from sessions.options import BuiltSession, SessionConfig, build_session_options
from sessions.running.claim import Claim
from sessions.running.conversation import ConversationBuffer
from sessions.running.folders import attempt_folder, own_workspace
from sessions.scripted.server import ScriptedModel
from sessions.services.roots import allowed_folder
from sessions.services.runs import NO_CREDENTIALS
from sessions.services.secrets import secret_values, stored_credentials


def prepare(
    claim: Claim, worker: str, record: Recorder, conversation: ConversationBuffer, stack: ExitStack
) -> BuiltSession:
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
        chain=claim.attempt.chain,
    )
    built = build_session_options(config, attempt_folder(claim.attempt.pk), spec)
    options = built.options
    options.include_partial_messages = True
    options.forward_subagent_text = True
    options.session_store = cast(Any, conversation)
    options.session_store_flush = "eager"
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
    folder.mkdir(parents=True, exist_ok=True)
    run.workspace = str(folder)
    claim.update(workspace=run.workspace)
    return folder
