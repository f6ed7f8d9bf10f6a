"""Runs a command hook outside the sandbox, in a process group that ends with the hook or worker."""

import asyncio
import json
import os
import shutil
import signal
from collections.abc import Mapping
from contextlib import suppress

from hooks_registry.code.event_links import MAX_ANSWER_BYTES, too_large
from hooks_registry.kind import Finished, Job

INHERITED = ("HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "TMPDIR", "TZ", "USER")

# The pipe closes when the worker dies, however it dies, and its reader then ends the group.
_START = """\
( (read -r -u {fd}; kill -KILL 0) </dev/null >/dev/null 2>&1 & )
exec "$BASH" --norc -c "$1" bash {fd}<&-
"""
_DRAIN_SECONDS = 1


class _Streams(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.kept = {1: bytearray(), 2: bytearray()}
        self.oversized = False
        self.over, self.drained = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.kept[fd] += data
        del self.kept[fd][: -MAX_ANSWER_BYTES - 1]
        if len(self.kept[fd]) > MAX_ANSWER_BYTES:
            self.oversized = True
            self.over.set()

    def process_exited(self) -> None:
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def run_on_host(job: Job, *, cwd: str, env: Mapping[str, str]) -> Finished:
    inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
    watched, lifeline = os.pipe()
    try:
        process, streams = await asyncio.get_running_loop().subprocess_exec(
            _Streams,
            shutil.which("bash", path=os.defpath) or "bash",
            "--norc",
            "-c",
            _START.format(fd=watched),
            "bash",
            job.command,
            cwd=cwd,
            env={**inherited, **env, **job.secrets},
            pass_fds=[watched],
            start_new_session=True,
        )
        try:
            stdin = process.get_pipe_transport(0)
            assert isinstance(stdin, asyncio.WriteTransport)
            stdin.write(encoded(job))
            stdin.write_eof()
            await streams.over.wait()
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.get_pid(), signal.SIGKILL)
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(streams.drained.wait(), _DRAIN_SECONDS)
            finally:
                process.close()
    finally:
        os.close(watched)
        os.close(lifeline)
    status = process.get_returncode()
    if streams.oversized or status is None:
        raise too_large()
    return Finished(status, bytes(streams.kept[1]), bytes(streams.kept[2]))


def encoded(job: Job) -> bytes:
    """The hook's stdin, byte for byte as Claude Code writes it: some hooks search it as text."""
    text = json.dumps(job.input, ensure_ascii=False, separators=(",", ":"))
    return f"{text}\n".encode(errors="backslashreplace")
