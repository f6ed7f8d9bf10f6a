"""Reads a call's command line, once however many hooks ask."""

import re

from hooks_registry.analysis.shell.limits import MAX_LENGTH, Unreadable
from hooks_registry.analysis.shell.reading import NAME, UNKNOWN, Reading, Word
from hooks_registry.analysis.shell.state import State
from hooks_registry.analysis.shell.walker import Walker
from hooks_registry.calls import Call
from hooks_registry.facts.disk import Disk

_NOT_TEXT = re.compile(f"[\0\ud800-\udfff{UNKNOWN}{NAME}]")
_NOTHING = Reading()


def read_shell(call: Call) -> Reading:
    """The reading of a Bash call. Any other tool's is empty."""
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
    try:
        walker.read(line, State(folder, {"HOME": (Word(home),)}))
    except Unreadable as why:
        return Reading(tuple(walker.commands), str(why))
    return Reading(tuple(walker.commands))
