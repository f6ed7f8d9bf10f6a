"""Runs a command hook in the sandbox that the spec's Bash gets."""

import asyncio
import os
import shlex
import shutil
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import IO

from hooks_registry.code.event_links import MAX_ANSWER_BYTES
from hooks_registry.code.host import encoded
from hooks_registry.errors import HookboardError
from hooks_registry.facts.scope import Area, FileScope
from hooks_registry.kind import Finished, Job
from hooks_registry.links import HookFault
from hooks_registry.secrecy.masking import Masker
from sessions.agent.commands import run_on_streams
from sessions.agent.session_config import SessionConfig, with_box
from sessions.isolation.folders import Folders
from sessions.isolation.reach import is_under
from sessions.specs.definition import SpecDefinition


@dataclass
class HookSandbox:
    """Runs each job of a command hook in a fresh sandbox, with the agent's scope."""

    config: SessionConfig
    run_dir: Path
    spec: SpecDefinition
    scope: FileScope
    """The agent's scope, with the files that its hooks close."""
    masker: Masker

    async def __call__(self, job: Job) -> Finished:
        agents = self.config.folders(self.run_dir)
        folder = Path(mkdtemp(prefix="hook-", dir=self.run_dir))
        config = replace(
            self.config,
            home=job.home or agents.bash_home,
            kept=agents.kept,
            protected=[self.run_dir, *self.config.protected],
        )
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            streams = [stack.enter_context(TemporaryFile("a+b", dir=folder)) for _ in range(3)]
            await asyncio.to_thread(self._write_input, job, streams[0], Folders(folder).given)
            env = {"CLAUDE_PROJECT_DIR": str(self.scope.workspace), **job.env}
            variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in env.items())
            try:
                ended = await run_on_streams(
                    f"export {variables}; {job.command}",
                    ["--norc"],
                    streams,
                    config,
                    folder,
                    self._spec(job),
                    lambda own: self._scope(own, job, config.folders(folder)),
                )
            except HookboardError as error:
                raise HookFault(f"could not start in the sandbox ({error!s:.500})") from error
            _, stdout, stderr = streams
            oversized = os.fstat(stdout.fileno()).st_size > MAX_ANSWER_BYTES
            said = _end_of(stderr) + ended.note.encode()
            return Finished(ended.status, _end_of(stdout), said, oversized)

    def _spec(self, job: Job) -> SpecDefinition:
        sandbox = self.spec.sandbox.model_copy(update={"enabled": True})
        return self.spec.model_copy(update={"secrets": list(job.secrets), "sandbox": sandbox})

    def _scope(self, own: FileScope, job: Job, folders: Folders) -> FileScope:
        whole = [os.path.realpath(path) for path in job.folders if os.path.isdir(path)]
        scripts = (os.path.realpath(path) for path in job.scripts if os.path.isfile(path))
        files = map(Area, [*whole, *(path for path in scripts if not is_under(path, whole))])
        scope = replace(
            own,
            readable=(*own.readable, *files),
            hidden=self.scope.hidden,
            unsearched=self.scope.unsearched,
            read_only=self.scope.read_only,
        )
        # A script may lie in the machine's /tmp.
        return with_box(scope, folders)

    def _write_input(self, job: Job, stdin: IO[bytes], given: Path) -> None:
        """Writes the hook's input and a copy of the transcript, masked for the agent's code."""
        given.mkdir(mode=0o700)
        transcript, said = given / "transcript.jsonl", ""
        with suppress(OSError):
            said = Path(job.input.get("transcript_path", "")).read_text(
                errors="replace", encoding="utf-8"
            )
        transcript.write_text(self.masker.text(said), encoding="utf-8")
        wire = {**self.masker.value(dict(job.input)), "transcript_path": str(transcript)}
        stdin.write(encoded(replace(job, input=wire)))
        stdin.seek(0)


def _end_of(file: IO[bytes]) -> bytes:
    file.seek(max(0, os.fstat(file.fileno()).st_size - MAX_ANSWER_BYTES))
    return file.read(MAX_ANSWER_BYTES)
