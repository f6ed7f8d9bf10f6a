"""What a shell knows at one point of a line, and what surrounds the statement being read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hooks_registry.analysis.shell.reading import MAX_STATES, NAME, UNKNOWN, Word, sources_of
from hooks_registry.analysis.shell.syntax import Node, ParsedScript

Value = tuple[Word, ...]
"""One word, or an array's."""

ANYTHING = Word(UNKNOWN)

_GIVEN = {
    **dict.fromkeys(["TMPDIR", "TMP", "TEMP"], "/tmp"),
    **dict.fromkeys(["$", "!", "?", "#", "RANDOM", "BASHPID", "PPID", "UID", "USER"], NAME),
    "IFS": " \t\n",
    # By convention these name a tool of a known sort.
    **dict.fromkeys(["SHELL", "BASH", "0"], "bash"),
    **dict.fromkeys(["PYTHON", "PYTHON3", "PYTHON_BIN", "PY"], "python"),
    **dict.fromkeys(["EDITOR", "VISUAL"], "vi"),
    **{
        tool.upper(): tool
        for tool in "cargo cc cmake cxx docker git go java make node npm pager pip pytest".split()  # noqa: SIM905
    },
}


@dataclass(frozen=True, slots=True)
class ShellState:
    """The shell's working folder, variables, functions and aliases on one path through a line."""

    folder: str
    variables: Mapping[str, Value]
    functions: Mapping[str, tuple[Node, ParsedScript]] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    exits_on_error: bool = False

    def get(self, name: str) -> Value | None:
        """None for a variable that the line does not set, which may hold anything."""
        if name in self.variables:
            return self.variables[name]
        if name == "PWD":
            return (Word(self.folder),)
        if name.isdigit() and name != "0" and "@" in self.variables:
            given, place = self.variables["@"], int(name[:6])
            return given[place - 1 : place] or (given[-1:] if ANYTHING in given else ())
        return (Word(_GIVEN[name]),) if name in _GIVEN else None

    def text(self, name: str) -> str:
        value = self.get(name)
        return UNKNOWN if value is None else value[0].text if value else ""

    def having(self, values: Mapping[str, Value]) -> "ShellState":
        return replace(self, variables={**self.variables, **values}) if values else self


class ExitStates(NamedTuple):
    """The states in which a statement may succeed, and those in which it may fail."""

    succeeded: list[ShellState]
    failed: list[ShellState]

    @property
    def either(self) -> list[ShellState]:
        return distinct(self.succeeded + self.failed)


class WalkContext(NamedTuple):
    """What surrounds a statement: its streams, and the wrappers and functions that it runs in."""

    output: list[Word]
    """Collects what the statement prints."""
    stdin: Word | None = None
    wrappers: tuple[str, ...] = ()
    remote: bool = False
    depth: int = 0
    calling: tuple[str, ...] = ()
    """The functions and aliases that it is inside of."""
    guessed: bool = False
    doubted: bool = False
    """As in `ShellCommand`."""


def distinct(states: Iterable[ShellState]) -> list[ShellState]:
    kept: list[ShellState] = []
    for state in states:
        if state not in kept:
            kept.append(state)
            if len(kept) > MAX_STATES:
                kept = [_merged(kept)]
    return kept


def _merged(states: list[ShellState]) -> ShellState:
    first, variables = states[0], {}
    for name in {name for state in states for name in state.variables}:
        values = [state.variables.get(name, (ANYTHING,)) for state in states]
        origins = sources_of(word for value in values for word in value)
        same = all(value == values[0] for value in values)
        variables[name] = values[0] if same else (Word(UNKNOWN, sources=origins),)
    return ShellState(
        first.folder if all(state.folder == first.folder for state in states) else UNKNOWN,
        variables,
        {name: body for state in states for name, body in state.functions.items()},
        {name: text for state in states for name, text in state.aliases.items()},
    )
