"""What a command had printed when its turn was interrupted. The CLI deletes that unread."""

import re
from contextlib import suppress
from pathlib import Path

from sessions.agent.background import BackgroundCommand


class InterruptedOutput:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.tasks: dict[str, str] = {}
        """The CLI's name for each call's output file, which it tells only after some seconds."""

    def read(self, running: dict[str, float]) -> dict[str, str]:
        """`running` has the time at which each Bash call was allowed. Both go by `tool_use_id`."""
        files = {path.stem: path for path in self._folder.glob("*/*/tasks/*.output")}
        found = {call: files.get(self.tasks[call]) for call in running if call in self.tasks}
        if len(unnamed := running.keys() - found.keys()) == 1:
            [call] = unnamed
            others = (files[task] for task in files.keys() - self.tasks.values())
            with suppress(OSError, ValueError):
                [found[call]] = [p for p in others if p.lstat().st_mtime >= running[call] - 0.05]
        return {call: _end_of(path) for call, path in found.items() if path}


def _end_of(path: Path) -> str:
    text = BackgroundCommand("", path, started=0).output().text
    return re.sub(r"\A\[earlier output is in .*", "[cut: only the end is kept]", text)
