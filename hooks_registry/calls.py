"""What hooks judge, and what they can answer."""

import json
import os
import unicodedata
import zlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from hooks_registry.facts.disk import Disk
from hooks_registry.facts.scope import within

Mode = Literal["autonomous", "guided", "interactive", "plan"]
Verdict = Literal["allow", "ask", "deny", "stop"]
ToolInput = dict[str, Any]
State = dict[str, Any]
"""What one hook remembers during one run: a JSON object. It is replaced, never changed in place."""

# What JavaScript's trim() removes, which the CLI applies to every path.
_TRIMMED = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def same_input(one: ToolInput | None, other: ToolInput | None) -> bool:
    """Compares two inputs as JSON, since in Python 1 equals True."""
    if one is other or one != other:
        return one is other
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def essence(tool: str, tool_input: ToolInput, *, any_command: bool = False) -> ToolInput:
    """The part of an input by which two calls of `tool` count as the same call.

    A model rewords a Bash command's description each time, so that is left out. `any_command` does
    the same for every tool with a `command`. An approval must not: the field may matter there.
    """
    if tool == "Bash" or (any_command and "command" in tool_input):
        return {name: value for name, value in tool_input.items() if name != "description"}
    return tool_input


def changed_fields(before: ToolInput, after: ToolInput) -> list[str]:
    def field_of(side: ToolInput, name: str) -> ToolInput:
        return {name: side[name]} if name in side else {}

    return [n for n in before | after if not same_input(field_of(before, n), field_of(after, n))]


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True)
class RunFacts:
    """Who launched a run, and the name of its spec. Each is empty where there is none."""

    author: str = ""
    spec: str = ""


@dataclass(frozen=True, slots=True)
class Call:
    """One tool call as a hook sees it: the tool, its input, and who makes it where."""

    tool_name: str
    tool_input: ToolInput
    cwd: str
    mode: Mode = "guided"
    tool_use_id: str | None = None
    agent_id: str | None = None
    """The subagent that makes the call. None for the main agent."""
    agent_type: str | None = None
    again: bool = False
    """True when this call was judged before, so a counter must not count it."""
    home: str = field(default_factory=lambda: os.path.expanduser("~"))
    disk: Disk = field(default_factory=Disk)
    wire: Mapping[str, Any] = field(default_factory=dict)
    """The CLI's own hook input, for hooks that speak its protocol."""
    state: State = field(default_factory=dict)
    """The own state of a hook that `keeps_state`, as earlier calls left it. Do not change it."""
    at: datetime = field(default_factory=now)
    """The decision's time. It is a hook's only clock, so that replay can repeat it."""
    run_facts: RunFacts = RunFacts()

    @property
    def run(self) -> dict[str, str]:
        return {"author": self.run_facts.author, "spec": self.run_facts.spec, "mode": self.mode}

    @property
    def seed(self) -> int:
        """For a hook's random numbers. It is the same each time that this call is judged."""
        return zlib.crc32((self.tool_use_id or self.at.isoformat()).encode(errors="replace"))

    def absolute(self, path: str) -> str:
        """`path` as the CLI's file tools read it, with `..` and links still in place."""
        path = path.strip(_TRIMMED)
        if path == "~" or path.startswith("~/"):
            path = self.home + path[1:]
        return os.path.join(self.cwd, path)

    def home_for(self, path: str) -> str:
        """What `~` means in a pattern that is matched with `path`. A box has its own home."""
        box = self.disk.box
        return box.home if box and within(path, box.home) else self.home

    def real_paths(self, path: str) -> list[str]:
        """Every file `path` may mean, the likeliest first.

        The CLI folds `..` away and may compose accents before the system follows links, so one
        spelling can name different files.
        """
        absolute = self.absolute(path)
        folded = os.path.normpath(absolute)
        spellings = dict.fromkeys([folded, absolute, unicodedata.normalize("NFC", folded)])
        return list(dict.fromkeys(map(self.disk.real_path, spellings)))


class HookEvent(dict[str, Any]):
    """The CLI's input for an event other than PreToolUse, as a reactor gets it.

    `call` has the hook's `state`, and `at`, `run`, `seed`, `cwd` and `disk`. For a result it is
    the call that ran. For an event that is not about a tool, its `tool_name` is empty.
    """

    def __init__(self, wire: Mapping[str, Any], call: Call) -> None:
        super().__init__(wire)
        self.call = call


@dataclass(frozen=True, slots=True)
class Answer:
    """One hook's answer about a call. The empty answer passes the call on."""

    verdict: Verdict | None = None
    reason: str = ""
    new_input: ToolInput | None = None
    end_turn: bool = False
    context: str = ""
    """Told to the model whatever the verdict."""
    fault: bool = False
    warning: str = ""
    """Shown to people, and not to the model."""
    unsure: bool = False
    """It asks because it cannot tell whether it should deny."""
    state: State | None = None
    """The hook's whole new state, kept only if the call is finally allowed. None keeps the old."""
    log: str = ""
    """What the hook printed. It is masked and stored with the decision."""


PASS = Answer()


def deny(reason: str) -> Answer:
    return Answer("deny", reason)


@dataclass(frozen=True, slots=True)
class Reaction:
    """One hook's answer on an event other than PreToolUse."""

    block: str | None = None
    """The reason to block, as the event understands blocking."""
    context: str = ""
    new_output: Any = None
    end_turn: bool = False
    stop_reason: str = ""
    warning: str = ""
    audit: bool = False
    """Adds the call to the run's audit log."""
    state: State | None = None
    """The hook's whole new state. None keeps the old."""
    log: str = ""
    """What the hook printed. It is masked and stored with the event."""


Judge = Callable[[Call], Answer | Awaitable[Answer]]
Reactor = Callable[[HookEvent], Reaction | Awaitable[Reaction]]
