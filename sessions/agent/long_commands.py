"""The agent's commands that outlast their call: timeouts, and waiting for background commands.

The CLI moves a command to the background at its timeout. Its result is held here until the command
has ended or has used up its time, which does not include waiting for a person.
"""

import asyncio
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import claude_agent_sdk as sdk

from hooks_registry.calls import Reaction
from hooks_registry.facts.tools import AWAIT_COMMAND, STOP_COMMAND
from sessions.agent.background import BackgroundCommand, Output
from sessions.agent.host_questions import HostQuestions

_POLL_SECONDS = 0.05


class LongCommands:
    """Tracks a session's background commands, and enforces the timeout of the others."""

    def __init__(self, *, seconds: int, mark: str) -> None:
        """`seconds` is the most that a call may take, and `mark` marks the session's processes."""
        self.hosts = HostQuestions()
        self._seconds = seconds
        self._mark = mark
        self._background: dict[str, BackgroundCommand] = {}
        self._reported: set[str] = set()

    def still_running(self) -> list[str]:
        """The command lines of the background commands that have not ended."""
        return [each.command for each in self._background.values() if not each.output().ended]

    def is_old_news(self, notification: str) -> bool:
        """Whether the model already has the result of every command in the CLI's notification."""
        tasks = set(re.findall(r"^<task-id>(\w+)</task-id>$", notification, re.MULTILINE))
        return bool(tasks) and tasks <= self._reported

    async def finish(self, wire: Mapping[str, Any]) -> Reaction:
        """Holds a Bash call's result until it is the real one, and its hosts are answered."""
        if wire.get("tool_name") != "Bash":
            return Reaction()
        started = time.monotonic() - wire.get("duration_ms", 0) / 1000
        given, response, result = wire["tool_input"], wire.get("tool_response"), None
        if isinstance(response, dict) and (task := response.get("backgroundTaskId")):
            path = Path(response["backgroundOutputPath"])
            command = BackgroundCommand(given["command"], path, started)
            if given.get("run_in_background"):
                self._background[task] = command
                return Reaction()
            self._reported.add(task)
            result = await self._run_out(task, command, self._limit(given))
        return Reaction(new_output=result, context=await self.hosts.late_answers(started))

    def await_tool(self) -> sdk.SdkMcpTool[Any]:
        most = self._seconds * 1000
        properties = {
            "task_id": {"type": "string", "description": "The ID that Bash gave the command."},
            "timeout": {"type": "number", "description": f"Milliseconds; default and max {most}."},
        }

        @sdk.tool(
            AWAIT_COMMAND.rpartition("__")[2],
            "Wait for a command that Bash started with run_in_background, and get its output. "
            "At the timeout you get its output so far, and it keeps running.",
            {"type": "object", "properties": properties, "required": ["task_id"]},
        )
        async def await_command(given: dict[str, Any]) -> dict[str, Any]:
            if (command := self._background.get(given["task_id"])) is None:
                text = "No background command has that ID. None lasts into a follow-up."
                return {"content": [{"type": "text", "text": text}], "is_error": True}
            output = await self._wait(command, time.monotonic(), self._limit(given))
            if output.ended:
                self._reported.add(given["task_id"])
            state = "The command has ended." if output.ended else "The command is still running."
            parts = [state, output.report(), await self.hosts.late_answers(command.started)]
            return {"content": [{"type": "text", "text": "\n".join(filter(None, parts))}]}

        return await_command

    def _limit(self, given: Mapping[str, Any]) -> float:
        asked = float(given.get("timeout") or 0) / 1000
        return asked if 0 < asked < self._seconds else self._seconds

    async def _wait(self, command: BackgroundCommand, since: float, seconds: float) -> Output:
        while not (output := command.output()).ended and self.hosts.seconds_worked(since) < seconds:
            await asyncio.sleep(_POLL_SECONDS)
        return output

    async def _run_out(
        self, task: str, command: BackgroundCommand, seconds: float
    ) -> dict[str, Any]:
        """The command's result in the shape of Bash's own. `interrupted` makes it an error."""
        try:
            output = await self._wait(command, command.started, seconds)
        except asyncio.CancelledError:
            # The turn was interrupted, which ends a foreground command.
            command.kill(self._mark)
            raise
        if output.ended:
            return {"stdout": output.report(), "stderr": "", "interrupted": output.status is None}
        cause = f"The command passed its timeout of {seconds:g} s"
        if await asyncio.to_thread(command.kill, self._mark):
            # Once the CLI has seen the end, its notification cannot start a turn of its own.
            await self._wait(command, time.monotonic(), seconds=2)
            cause += (
                f" and was ended. A call may take at most {self._seconds} s; use "
                "run_in_background for longer work."
            )
        else:
            self._background[task] = command
            self._reported.discard(task)
            cause += f" and may still be running. End it with {STOP_COMMAND}; its ID is {task}."
        return {"stdout": output.text, "stderr": cause, "interrupted": True}
