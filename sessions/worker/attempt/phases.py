"""What an attempt does before and after the agent. Each phase can be ended, and is on record."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

from hooks_registry.errors import HookboardError
from hooks_registry.links import Link
from hooks_registry.secrecy.redaction import cut, redact
from sessions.agent.commands import run_command
from sessions.agent.guard_builder import surroundings_of
from sessions.agent.session_config import SessionConfig, session_scope
from sessions.isolation.closed import with_closed_files
from sessions.models import State
from sessions.record.events import Phase
from sessions.runs.attempt_folders import attempt_folder
from sessions.runs.endings import Ending
from sessions.worker.attempt.context import POLL_SECONDS, AttemptContext
from sessions.worker.attempt.inbox import has_unread
from sessions.worker.attempt.workspace import fill, take_changes
from sessions.workspaces.changes.tracking import add_opened_files, mark_start
from sessions.workspaces.pushes.resolving import bring_conflicts


class Phases:
    """Fills the workspace, runs `setup` and `verify`, and records the changes to files."""

    def __init__(self, context: AttemptContext) -> None:
        self._context = context
        self._run, self._spec = context.claim.attempt.run, context.claim.attempt.spec
        self._abandoned = threading.Event()
        self.links: Sequence[Link] = ()
        """The agent's chain. What it closes is closed to `verify`, which runs its code."""

    @asynccontextmanager
    async def watched(self, *, agent_follows: bool) -> AsyncIterator[None]:
        """Inside this block, a cancel, an interrupt, a shutdown or the time limit ends the run."""
        context = self._context

        async def look() -> None:
            if by := (await context.controls()).interrupted_by:
                await context.db(context.claim.update, interrupted_by="")
                # An interrupt that comes with a message asks only that the agent reads it first.
                if not (agent_follows and await context.db(has_unread, context.claim)):
                    context.end(Ending(State.STOPPED, f"Interrupted by {by}."))

        async def watch() -> None:
            while context.ending is None:
                began = time.monotonic()
                await asyncio.sleep(POLL_SECONDS)
                await context.guarded(look())
                context.spend(time.monotonic() - began)
            self._abandoned.set()

        await look()
        watching = asyncio.create_task(watch())
        try:
            yield
        finally:
            watching.cancel()

    async def fill_workspace(self) -> None:
        context, source = self._context, self._spec.workspace
        if self._run.origin is not None or context.ending:
            return
        if source.source not in ("git", "copy"):
            await context.disk(fill, context.claim, self._abandoned)
            return
        doing = f"Cloning {source.url}" if source.url else f"Copying {source.path}"
        await self._note("workspace", "started", text=doing)
        began, status, text = time.monotonic(), "failed", ""
        try:
            text = (await context.disk(fill, context.claim, self._abandoned)).description
            status = "succeeded"
        except HookboardError as error:
            status, text = ("stopped", doing) if context.ending else ("failed", str(error))
            raise
        finally:
            took = round((time.monotonic() - began) * 1000)
            await self._note("workspace", status, text=text, duration_ms=took)

    async def bring_conflicts(self) -> None:
        context = self._context
        if self._run.set_up and context.ending is None:
            scratch = attempt_folder(context.claim.attempt.pk) / "conflicts"
            await context.disk(bring_conflicts, self._run, scratch, self._abandoned)

    async def set_up(self, config: SessionConfig) -> None:
        context = self._context
        await context.disk(add_opened_files, self._run)
        if self._run.set_up or context.ending:
            return
        if self._spec.setup:
            await self._command("setup", self._spec.setup, config)
        if context.ending is None:
            await context.disk(mark_start, self._run)
            await context.db(context.claim.update, set_up=True)
            self._run.set_up = True

    async def verify(self, config: SessionConfig) -> None:
        async with self.watched(agent_follows=False):
            if self._context.ending is None:
                await self._command("verify", self._spec.verify, config)
        self._context.end(Ending(State.SUCCEEDED))

    async def record_changes(self) -> None:
        context = self._context
        if await context.db(context.claim.has_successor):
            return
        if event := await context.disk(take_changes, self._run, context.masker):
            await context.db(context.store.append, event)

    async def _command(
        self, name: Literal["setup", "verify"], script: str, config: SessionConfig
    ) -> None:
        context = self._context
        await self._note(name, "started", command=script)
        folder = attempt_folder(context.claim.attempt.pk) / name
        try:
            result = await run_command(
                script,
                config=config.beside(self._spec, self.links or self._code_links(config, folder)),
                run_dir=folder,
                spec=self._spec,
                stop=context.over,
                adjust=partial(with_closed_files, links=self.links),
            )
        except Exception as error:
            await self._note(name, "failed", command=script, text=str(error))
            raise HookboardError(f"The spec's {name} could not be run. {error}") from error
        status = result.exit_status
        await self._note(
            name,
            {None: "stopped", 0: "succeeded"}.get(status, "failed"),
            command=script,
            output=result.output,
            exit_status=status,
            duration_ms=round(result.seconds * 1000),
        )
        if status:
            raise HookboardError(f"The spec's {name} failed with exit status {status}.")

    def _code_links(self, config: SessionConfig, folder: Path) -> list[Link]:
        """Links the code hooks before the chain exists, to learn which run outside the sandbox."""
        scope = session_scope(config, folder, self._spec)
        surroundings = surroundings_of(self._spec, scope, secrets=config.secrets)
        chain = self._context.claim.attempt.chain
        return [hook.link(surroundings) for hook in chain if hook.definition.runs_code]

    async def _note(self, name: Any, status: Any, **facts: Any) -> None:
        kept = {key: cut(redact(fact, self._context.masker)) for key, fact in facts.items()}
        await self._context.db(self._context.store.append, Phase(name=name, status=status, **kept))
