"""A spec's guard outside any run, for `hookboard check`, the test bench and pushes."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from hooks_registry.guard import Guard
from hooks_registry.kind import Finished, Job
from hooks_registry.registry.definitions import ChainedHook
from hooks_registry.secrecy.masking import Masker
from sessions.agent.guard_builder import build_guard, file_scope, surroundings_of
from sessions.isolation.closed import with_closed_files
from sessions.isolation.folders import Folders
from sessions.isolation.view import box_view
from sessions.specs.definition import SpecDefinition

# Never made, so that /tmp and Bash's home are empty, as when a run starts.
_NO_RUN = Path("/nonexistent/run")


def offline_guard(
    definition: SpecDefinition,
    chain: Sequence[ChainedHook],
    workspace: Path,
    secrets: Mapping[str, str],
    protected: Sequence[Path],
    *,
    as_run: bool = False,
    built_ins: bool = True,
    masker: Masker | None = None,
    seals: Path | None = None,
) -> Guard:
    """Builds the guard that a run would have, but with nobody to ask and no record.

    Unless `as_run`, the workspace counts as a person's own folder, with no file masked.
    """
    scope = file_scope(definition, workspace, protected)
    masks = masker or Masker(secrets)

    async def sandbox(job: Job) -> Finished:
        # On first use: these need the SDK, which takes a second to import.
        from sessions.agent.hook_sandbox import HookSandbox
        from sessions.agent.session_config import SessionConfig

        own = SessionConfig(scope.workspace, secrets, protected=protected)
        closed = with_closed_files(scope, hooks)
        with TemporaryDirectory() as folder:
            run = HookSandbox(own, Path(folder).resolve(), definition, closed, masks)
            return await run(job)

    surroundings = surroundings_of(
        definition,
        scope,
        sys.platform if as_run else None,
        secrets=secrets,
        masker=masks,
        sandbox=sandbox,
        seals=seals,
        private=as_run and definition.workspace.source != "in_place",
    )
    hooks = [hook.link(surroundings) for hook in chain]
    has_box = definition.has_bash and definition.sandbox.enabled and sys.platform == "linux"
    box = box_view(scope, Folders(_NO_RUN), os.environ) if has_box else None
    return build_guard(definition, replace(scope, box=box), hooks, built_ins=built_ins)
