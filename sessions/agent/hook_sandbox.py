"""Runs a command hook in the sandbox that the spec's Bash gets."""

import asyncio
import os
import shlex
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile, mkdtemp
from typing import IO

from hooks_registry.code.host import encoded
from hooks_registry.code.jobs import Finished, Job
from hooks_registry.code.protocol import MAX_ANSWER_BYTES
from hooks_registry.links import HookFault
from hooks_registry.scope import Area, FileScope
from hooks_registry.secrecy.masking import Masker
from sessions.agent.commands import run_command
from sessions.isolation.folders import Folders
from sessions.session_config import SessionConfig
from sessions.specs.definition import SpecDefinition

_STARTED = "hook started"


@dataclass
class HookSandbox:
    config: SessionConfig
    run_dir: Path
    spec: SpecDefinition
    scope: FileScope
    """The agent's, with what its hooks close."""
    masker: Masker

    async def __call__(self, job: Job) -> Finished:
        home = Folders(self.run_dir, self.config.home).bash_home
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = Path(mkdtemp(prefix="hook-", dir=self.run_dir))
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            given, transcript, stdout, stderr = (_new_file(home, stack) for _ in range(4))
            await asyncio.to_thread(self._write_input, job, given, transcript)
            result = await run_command(
                _script(job, self.scope.workspace, given.name, stdout.name, stderr.name),
                config=replace(
                    self.config, home=home, protected=[self.run_dir, *self.config.protected]
                ),
                run_dir=folder,
                spec=self._spec(job),
                adjust=lambda own: self._scope(own, job.scripts),
            )
            if result.exit_status is None or _STARTED not in result.output:
                raise HookFault(f"could not start in the sandbox ({result.output:.500})")
            oversized = os.fstat(stdout.fileno()).st_size > MAX_ANSWER_BYTES
            return Finished(result.exit_status, _end_of(stdout), _end_of(stderr), oversized)

    def _spec(self, job: Job) -> SpecDefinition:
        sandbox = self.spec.sandbox.model_copy(update={"enabled": True})
        return self.spec.model_copy(update={"secrets": list(job.secrets), "sandbox": sandbox})

    def _scope(self, own: FileScope, scripts: Sequence[str]) -> FileScope:
        files = (Area(os.path.realpath(path)) for path in scripts if os.path.isfile(path))
        return replace(
            own,
            readable=(*own.readable, *files),
            hidden=self.scope.hidden,
            read_only=self.scope.read_only,
        )

    def _write_input(self, job: Job, given: IO[bytes], transcript: IO[bytes]) -> None:
        """Masked, since the agent's code reads it. The CLI's own transcript is out of its reach."""
        with suppress(OSError):
            said = Path(job.input.get("transcript_path", "")).read_text(errors="replace")
            transcript.write(self.masker.text(said).encode())
        wire = {**self.masker.value(dict(job.input)), "transcript_path": transcript.name}
        given.write(encoded(replace(job, input=wire)))
        given.flush()
        transcript.flush()


def _new_file(home: Path, stack: ExitStack) -> IO[bytes]:
    """Held open: nothing that a command plants in its home is ever followed."""

    def remove() -> None:
        with suppress(OSError):
            os.unlink(file.name)

    file = stack.enter_context(NamedTemporaryFile(dir=home, prefix=".hook-", delete=False))  # noqa: SIM115
    stack.callback(remove)
    return file


def _script(job: Job, workspace: Path, *streams: str) -> str:
    given, stdout, stderr = map(shlex.quote, streams)
    return (
        f"echo {_STARTED}\n"
        f"exec <{given} >{stdout} 2>{stderr}\n"
        f"command -p rm -f -- {given} {stdout} {stderr}\n"
        f"export CLAUDE_PROJECT_DIR={shlex.quote(str(workspace))}\n"
        f'exec "$BASH" --norc -c {shlex.quote(job.command)} bash\n'
    )


def _end_of(file: IO[bytes]) -> bytes:
    file.seek(max(0, os.fstat(file.fileno()).st_size - MAX_ANSWER_BYTES))
    return file.read(MAX_ANSWER_BYTES)
