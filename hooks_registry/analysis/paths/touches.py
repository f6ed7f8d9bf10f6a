"""The files that a call would read or change, whichever tool it uses."""

import glob
import os
import re
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from hooks_registry.analysis.paths.closing import NOT_THE_PROJECTS
from hooks_registry.analysis.paths.operands import Operand, operands
from hooks_registry.analysis.paths.program_table import PROGRAMS
from hooks_registry.analysis.shell import NAME, UNKNOWN, ShellCommand, read_shell
from hooks_registry.analysis.shell.reading import MAGIC, UNSURE
from hooks_registry.builtins.file_scope import READING_TOOLS, SEARCHING_TOOLS, WRITING_TOOLS
from hooks_registry.calls import Call
from hooks_registry.facts.disk import matches_glob
from hooks_registry.facts.scope import within

MAX_FOLDERS = 40
"""How many folders are looked into for one that is packed, copied, searched or removed."""

_MCP_PATHS = re.compile(r"path|file|source|destination|directory", re.IGNORECASE)
_MCP_WRITES = re.compile(r"write|edit|move|delete|remove|create|update", re.IGNORECASE)
_WRAPPERS_READ = {"xargs": ("-a", "--arg-file"), "dotenv": ("-e", "-f")}
_SHOWS_ALL = ("cat", "head", "tail", "strings", "base64")
_LOOKS_LIKE_A_PATH = re.compile(r"(/|~/|\.\.?/|\.\w+/)\S*")


class Touch(NamedTuple):
    """One file that a call would read or change."""

    paths: tuple[str, ...]
    """The path as the call names it, then its real paths."""
    writes: bool = False
    seeds: bool = False
    """Makes a file that does not exist from a template."""
    through: str = ""
    """The folder that the call names, if the file is reached through one."""
    in_passing: bool = False
    """A command on this machine reads it only because it reads all that is in a folder."""
    makes: Literal["", "file", "key"] = ""
    """What the call would make there, if nothing is there yet."""


def touches(call: Call) -> list[Touch]:
    """The files that a call would read or change. The result is cached for the decision."""
    key = ("touches", id(call.tool_input))
    if key not in call.disk.derived:
        commands = filter(_adds_something, read_shell(call).with_guesses)
        found = (one for command in commands for one in _by_command(call, command))
        # The input is kept, so that no other can take its id.
        call.disk.derived[key] = call.tool_input, list(dict.fromkeys([*_by_tool(call), *found]))
    known: list[Touch] = call.disk.derived[key][1]
    return known


def _adds_something(command: ShellCommand) -> bool:
    """An unlisted program's words were already looked at as those of the command around it."""
    is_listed = command.program in PROGRAMS or command.program == "git" or command.code is not None
    return not command.guessed or is_listed or bool(command.redirects)


def is_masked(call: Call, touch: Touch, workspace: str) -> bool:
    """Whether a closed file is read in passing, at a place where the sandbox surely masks it."""
    if not touch.in_passing:
        return False
    real = call.disk.real_path(touch.paths[0])
    folders = real.removeprefix(workspace).split("/")
    return within(real, workspace) and not any(name in NOT_THE_PROJECTS for name in folders)


def _by_tool(call: Call) -> Iterator[Touch]:
    tool, given = call.tool_name, call.tool_input
    named: list[object] = []
    writes = tool in WRITING_TOOLS
    if field := WRITING_TOOLS.get(tool) or READING_TOOLS.get(tool):
        named = [given.get(field)]
    elif tool in SEARCHING_TOOLS:
        named = [folder := given.get("path") or call.cwd]
        if isinstance(only := given.get("glob"), str) and isinstance(folder, str):
            # A search that asks for these files by name would otherwise just find nothing.
            named.append(os.path.join(folder, os.path.basename(only).rstrip("*")))
    elif tool.startswith("mcp__"):
        writes = _MCP_WRITES.search(tool.rpartition("__")[2]) is not None
        for value in (value for key, value in given.items() if _MCP_PATHS.search(key)):
            named += value if isinstance(value, list) else [value]
    for path in named:
        if isinstance(path, str) and "\0" not in path and "\n" not in path.strip():
            spellings = [os.path.normpath(call.absolute(path)), *call.real_paths(path)]
            yield Touch(
                tuple(dict.fromkeys(spellings)), writes, makes="file" if tool == "Write" else ""
            )


def _by_command(call: Call, command: ShellCommand) -> Iterator[Touch]:
    args = [word.text for word in command.arguments]
    found = [Operand(one.target.text, one.writes) for one in command.redirects]
    if command.wraps and command.program not in ("git", "find"):
        # The rest of its words are the next command's.
        words = [part for word in args for part in word.split("=", 1)]
        own = _WRAPPERS_READ.get(command.program, ("--env-file",))
        found += [Operand(file) for option, file in pairwise(words) if option in own]
    elif command.program:
        found += operands(command.program, args, command.code.text if command.code else "")
    if command.program in _SHOWS_ALL and {"find", "xargs"}.intersection(command.wrappers):
        # Unlike the shell's *, all that find finds includes hidden files.
        found += [Operand(word[:-1], deep=True) for word in args if word.endswith("/*")]
    globs = [w.text for w in (*command.words, *(r.target for r in command.redirects)) if w.pattern]
    for operand in found:
        is_glob = bool(MAGIC.search(operand.word)) and any(operand.word in text for text in globs)
        reads_here = not (operand.writes or command.remote)
        takes_all = is_glob and os.path.basename(operand.word) == "*"
        for path in _paths(call, command, operand, is_glob):
            named = os.path.normpath(path)
            real = call.disk.real_path(path)
            seeds = operand.seeds and (
                not call.disk.exists(path) or _runs_only_if_missing(call, command, operand.word)
            )
            spellings = tuple(dict.fromkeys([named, real]))
            touch = Touch(spellings, operand.writes, seeds, in_passing=reads_here and takes_all)
            if (operand.writes and not operand.deep) or operand.guessed:
                is_key = operand.writes and command.program == "openssl"
                touch = touch._replace(makes="key" if is_key else "file")
            yield touch
            if operand.deep and call.disk.is_folder(real):
                for file in _inside(call, real, operand):
                    in_passing = reads_here and os.path.basename(file) not in operand.only
                    yield Touch((file,), operand.writes, through=named, in_passing=in_passing)


def _runs_only_if_missing(call: Call, command: ShellCommand, file: str) -> bool:
    """Whether the command stands right after a test for the file, as in `test -f X || cp Y X`."""
    line, exists = str(call.tool_input.get("command")), rf"-[ef] {re.escape(file)}(?: \]\]?)?"
    tests = rf"{exists} \|\||! {exists}(?: &&|[;\n]\s*then)"
    guarded = rf"(?:^|[;\n])[ \t]*(?:if )?(?:test|\[\[?) (?:{tests})\s+{re.escape(command.source)}"
    return line.count(command.source) == 1 and re.search(guarded, line) is not None


def _paths(call: Call, command: ShellCommand, operand: Operand, is_glob: bool) -> list[str]:
    word = re.sub(r"^~(?=/)", lambda _: call.home, operand.word)
    if not word.strip(UNKNOWN + NAME) or word == "/dev/null" or "\0" in word:
        return []
    # What is unknown in a path leaves the rest of it to judge, as in $DIR/.env.
    folder = "/_" if word[0] == UNKNOWN else os.path.join("/", UNSURE.sub("_", command.folder))
    head, name = os.path.split(word)
    path = os.path.join(folder, UNSURE.sub("_", head), UNSURE.sub("", name))
    if is_glob:
        depths = ("", "*/", ".*/", "*/*/") if NAME in word else ("",)
        patterns = (os.path.join(glob.escape(folder), word.replace(f"{NAME}/", d)) for d in depths)
        if matches := [one for pattern in patterns for one in call.disk.glob(pattern) or ()]:
            return matches
    if operand.guessed and not (_LOOKS_LIKE_A_PATH.fullmatch(word) and not operand.writes):
        parent = os.path.dirname(path) if operand.writes else path
        return [path] if len(path) < 4096 and call.disk.exists(parent) else []
    return [path]


def _inside(call: Call, folder: str, operand: Operand) -> Iterator[str]:
    omits = [pattern.removeprefix("./").rstrip("/") for pattern in operand.omits]
    pending = deque([folder])
    for _ in range(MAX_FOLDERS):
        if not pending:
            return
        if os.path.basename(here := pending.popleft()) in NOT_THE_PROJECTS:
            continue
        start = glob.escape(here)
        folders = {*(call.disk.glob(f"{start}/*/") or ()), *(call.disk.glob(f"{start}/.*/") or ())}
        for path in (*(call.disk.glob(f"{start}/.*") or ()), *(call.disk.glob(f"{start}/*") or ())):
            name = os.path.basename(path)
            spellings = (name, f"./{name}", below := path.removeprefix(os.path.join(folder, "")))
            if any(matches_glob(one, pattern) for one in spellings for pattern in omits):
                continue
            if path in folders:
                pending.append(path)
            wanted = not operand.only or any(matches_glob(name, one) for one in operand.only)
            if wanted and operand.picks(below, path in folders):
                yield path
