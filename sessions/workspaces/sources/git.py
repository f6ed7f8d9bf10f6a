"""The one way that Hookboard runs git."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from hooks_registry.errors import HookboardError

_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_INHERITED = (
    *("PATH", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH"),
    *_PROXIES,
    *map(str.upper, _PROXIES),
)
_ENVIRONMENT = {
    # With no home, neither git nor curl finds the user's settings or .netrc.
    "HOME": os.devnull,
    "LC_ALL": "C",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TEMPLATE_DIR": "",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_ALLOW_PROTOCOL": "",
}
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}


class GitFailed(HookboardError):
    """Git ran and refused. The message is its reason."""


class Abandoned(HookboardError):
    def __init__(self) -> None:
        super().__init__("The work was stopped before it was done.")


@dataclass(frozen=True)
class Git:
    """Git in `folder`, with no user or system settings, hooks, prompts or network.

    A repository's own config can still name filters, so never aim this at an agent's .git.
    """

    folder: Path
    abandoned: threading.Event = field(default_factory=threading.Event)
    seconds: float = 600
    env: Mapping[str, str] = field(default_factory=dict)
    config: Mapping[str, str] = field(default_factory=dict)
    scratch: Path | None = None
    """Holds git's input, which may be too large for the system's temp folder."""

    def __call__(self, *arguments: str | Path, input: bytes = b"") -> str:
        """What git printed, as trimmed text."""
        return self.run(*arguments, input=input).stdout.decode(errors="replace").strip()

    def ask(self, *arguments: str | Path) -> str | None:
        """What git printed, or None if it refused."""
        try:
            return self(*arguments)
        except GitFailed:
            return None

    def run(
        self,
        *arguments: str | Path,
        input: bytes | Iterable[bytes] = b"",
        output: IO[bytes] | None = None,
        check: bool = True,
    ) -> subprocess.CompletedProcess[bytes]:
        """With `output`, what git prints goes to that file instead of memory."""
        settings = [f"{key}={value}" for key, value in {**_CONFIG, **self.config}.items()]
        command = ["git", *(part for one in settings for part in ("-c", one)), *arguments]
        with tempfile.TemporaryFile(dir=self.scratch) as stdin, _process_group() as group:
            stdin.writelines([input] if isinstance(input, bytes) else input)
            stdin.seek(0)
            try:
                process = subprocess.Popen(
                    command,
                    cwd=self.folder,
                    env=self._environment(),
                    stdin=stdin,
                    stdout=output or subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    process_group=group,
                )
            except OSError as error:
                raise HookboardError(f"The worker cannot start git: {error}") from None
            printed = self._wait(process)
        if printed is None:
            with process:
                process.wait()
            self.raise_if_abandoned()
            raise HookboardError(f"git {arguments[0]} took over {self.seconds:g} seconds.")
        if check and process.returncode:
            raise GitFailed(reason(printed[1]) or f"git ended with status {process.returncode}.")
        return subprocess.CompletedProcess(command, process.returncode, *printed)

    def raise_if_abandoned(self) -> None:
        if self.abandoned.is_set():
            raise Abandoned

    def _environment(self) -> dict[str, str]:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        ceiling = {"GIT_CEILING_DIRECTORIES": str(self.folder.resolve().parent)}
        return {**inherited, **_ENVIRONMENT, **ceiling, **self.env}

    def _wait(self, process: subprocess.Popen[bytes]) -> tuple[bytes, bytes] | None:
        deadline = time.monotonic() + self.seconds
        while not self.abandoned.is_set() and time.monotonic() < deadline:
            try:
                stdout, stderr = process.communicate(timeout=0.1)
            except subprocess.TimeoutExpired:
                continue
            return stdout or b"", stderr
        return None


def is_git_folder(folder: Path) -> bool:
    return (folder / "HEAD").is_file() and (folder / "objects").is_dir()


def reason(printed: bytes) -> str:
    text = printed.replace(b"\0", b"").decode(errors="replace")
    lines = (line.strip() for line in text.splitlines())
    return "\n".join(line for line in lines if line and not line.startswith("hint:"))[-1500:]


@contextmanager
def _process_group() -> Iterator[int]:
    """A new process group, which is killed when the block ends or the worker dies."""
    watch = ["/bin/sh", "-c", "read _; kill -s KILL 0"]
    with subprocess.Popen(watch, stdin=subprocess.PIPE, env={}, process_group=0) as leader:
        yield leader.pid
