"""A command that the CLI runs in the background: reading its output file, and ending it."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

import psutil

from sessions.isolation.no_follow import open_plain_file
from sessions.isolation.processes import MARK

# Past 30,000 characters, the CLI would show the model only the start of a result.
_SHOWN_BYTES = 25_000
_ENDING = re.compile(r"\n?\[(?:exited with code (-?\d+)|killed)\]\n\Z")


@dataclass(frozen=True)
class Output:
    """The end of what a background command has printed, and whether it has ended."""

    text: str
    ended: bool
    status: int | None = None
    """The exit status. None while the command runs, and if the CLI stopped it."""

    def report(self) -> str:
        """The text, with the line by which the transcript knows a failure."""
        if self.ended and self.status is None:
            return f"{self.text}\n[the command was stopped]".lstrip("\n")
        if self.status:
            return f"{self.text}\n[the command failed with exit code {self.status}]".lstrip("\n")
        return self.text


@dataclass(frozen=True)
class BackgroundCommand:
    """A Bash command that goes on after its call, and the file that holds its output."""

    command: str
    output_file: Path
    started: float
    """On the monotonic clock."""

    def output(self) -> Output:
        """The end of what the command has written. The CLI adds a last line once it has ended."""
        try:
            tail, is_cut = _read_tail(self.output_file)
        except OSError:
            return Output("[the command's output file cannot be read]", ended=False)
        text = tail.decode(errors="replace")
        if is_cut:
            # Half of a secret could not be masked, so the first line or word is dropped whole.
            rest = re.sub(r"\A(.*\n(?=.)|\S*)", "", text, count=1)
            text = f"[earlier output is in {self.output_file}]\n{rest}"
        if ending := _ENDING.search(text):
            status = int(ending[1]) if ending[1] else None
            return Output(text[: ending.start()].rstrip(), ended=True, status=status)
        return Output(text.rstrip(), ended=False)

    def kill(self, mark: str) -> bool:
        """Kills the session's processes that write to the file, and their descendants.

        Returns whether there were any.
        """
        found: dict[psutil.Process, None] = {}
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if process.environ().get(MARK) == mark and self._is_written_by(process):
                    found |= dict.fromkeys([process, *process.children(recursive=True)])
        # All are stopped first, or a shell would go on to its next command when a child dies.
        for end in (psutil.Process.suspend, psutil.Process.kill):
            for process in found:
                with contextlib.suppress(psutil.Error):
                    end(process)
        return bool(found)

    def _is_written_by(self, process: psutil.Process) -> bool:
        path = str(self.output_file)
        return any(file.fd in (1, 2) and file.path == path for file in process.open_files())


def _read_tail(path: Path) -> tuple[bytes, bool]:
    """A command may be able to write in the file's folders, so no link is followed."""
    with open_plain_file("/", str(path).lstrip("/")) as (file, size):
        start = file.seek(max(0, size - _SHOWN_BYTES))
        return file.read(_SHOWN_BYTES), start > 0
