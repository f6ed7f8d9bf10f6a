"""Turns a command line into the commands it would run. Nothing here runs anything.

`scanning` and `quoting` parse the line into `syntax`. `walker` and `control_flow` then follow every
path through it, and produce the types in `reading`.
"""

import re

from hooks_registry.analysis.shell.arguments import ParsedOptions, parse_options
from hooks_registry.analysis.shell.reading import (
    MAX_LENGTH,
    NAME,
    UNKNOWN,
    Reading,
    Redirect,
    ShellCommand,
    Unreadable,
    Word,
)
from hooks_registry.analysis.shell.state import ShellState
from hooks_registry.analysis.shell.walker import Walker
from hooks_registry.calls import Call
from hooks_registry.facts.disk import Disk

__all__ = [
    "NAME",
    "UNKNOWN",
    "ParsedOptions",
    "Reading",
    "Redirect",
    "ShellCommand",
    "Word",
    "parse_options",
    "read_line",
    "read_shell",
]

_NOT_TEXT = re.compile(f"[\0\ud800-\udfff{UNKNOWN}{NAME}]")
_NOTHING = Reading()


def read_shell(call: Call) -> Reading:
    """The commands of a Bash call, cached for the decision. Other tools' calls have none."""
    if call.tool_name != "Bash":
        return _NOTHING
    line = call.tool_input.get("command")
    if not isinstance(line, str):
        return Reading(fault="the command is not text")
    key = ("shell", line, call.cwd, call.home)
    if key not in call.disk.derived:
        call.disk.derived[key] = read_line(line, folder=call.cwd, home=call.home, disk=call.disk)
    reading: Reading = call.disk.derived[key]
    return reading


def read_line(line: str, *, folder: str, home: str, disk: Disk) -> Reading:
    if len(line) > MAX_LENGTH:
        return Reading(fault=f"it is longer than {MAX_LENGTH:,} characters")
    if _NOT_TEXT.search(line):
        return Reading(fault="it holds a NUL byte or a broken character")
    walker = Walker(disk)
    known = {"HOME": (Word(home),), "XDG_CONFIG_HOME": (Word(f"{home}/.config"),)}
    try:
        walker.read(line, ShellState(folder, known))
    except Unreadable as why:
        return Reading(tuple(walker.commands), str(why), tuple(walker.with_guesses))
    return Reading(tuple(walker.commands), "", tuple(walker.with_guesses))
