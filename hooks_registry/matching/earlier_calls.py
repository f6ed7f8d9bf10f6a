"""A rule's `after`: the call that must have been allowed earlier in the run."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import replace

from pydantic import Field

from hooks_registry.analysis.paths.searches import searches
from hooks_registry.analysis.paths.touches import touches
from hooks_registry.analysis.shell import read_shell
from hooks_registry.calls import Call
from hooks_registry.facts.disk import machine
from hooks_registry.facts.scope import split_glob
from hooks_registry.facts.tools import ToolNames
from hooks_registry.kind import Surroundings
from hooks_registry.matching.call_patterns import CallPattern
from hooks_registry.matching.conditions import Condition
from hooks_registry.registry.schema import Schema
from hooks_registry.registry.typed_entries import tidy_path

SEARCH_DEPTH = 4
"""How many folders a `**` stands for, when a search's files are looked up."""


class EarlierCall(Schema):
    tools: ToolNames = Field(
        [],
        title="Earlier tools",
        description="Read also stands for a command or a search that reads the file. Write and "
        "Edit also stand for a command that changes it.",
        examples=[["Read"]],
    )
    match: list[Condition] = Field(
        [], title="Earlier conditions", description="All must hold for that one call."
    )

    def __str__(self) -> str:
        where = " where " + " and ".join(map(str, self.match)) if self.match else ""
        return f"a call{' to ' if self.tools else ''}{' or '.join(self.tools)}{where}"


class EarlierCallTest:
    """Tells whether a call is the one that `after` waits for."""

    def __init__(self, after: EarlierCall, surroundings: Surroundings, *, allowing: bool) -> None:
        self._pattern = CallPattern(after.tools, after.match, surroundings, allowing=allowing)
        self._allowing = allowing
        of_files = all(one.field == "file_path" for one in after.match)
        selected = [t for t in ("Read", "Write", "Edit") if of_files and self._pattern.selects(t)]
        self._reader = "Read" if "Read" in selected else None
        self._writer = next((tool for tool in selected if tool != "Read"), None)
        self._globs = _globs(after, str(surroundings.workspace))

    def is_met(self, call: Call) -> bool:
        if self._pattern.matches(call) or self.is_met_by_its_files(call):
            return True
        # What cannot be read may be that call, but must not open anything.
        unread = (self._reader or self._writer) and read_shell(call).unreadable
        return not self._allowing and bool(unread or self._pattern.doubt(call))

    def is_met_by_its_files(self, call: Call) -> bool:
        """Whether a command, a search or an MCP tool does to a file what the named tool would."""
        if call.tool_name not in ("Bash", "Grep") and not call.tool_name.startswith("mcp__"):
            return False
        return any(
            self._pattern.matches(replace(call, tool_name=tool, tool_input={"file_path": path}))
            for tool, path in self._files(call)
        )

    def _files(self, call: Call) -> Iterator[tuple[str, str]]:
        if not (self._reader or self._writer):
            return
        # A file that is moved can then be read under another name.
        moves = any(command.program == "mv" for command in read_shell(call).commands)
        for touch in touches(call):
            path = touch.paths[0]
            if touch.writes and self._writer:
                yield self._writer, path
            if self._reader and (not touch.writes or (moves and call.disk.exists(path))):
                yield self._reader, path
        if self._reader and not self._allowing:
            for search in searches(call):
                found = self._candidates(call) if call.disk.is_folder(search.folder) else ()
                yield from ((self._reader, path) for path in found if search.reaches(call, path))

    def _candidates(self, call: Call) -> Iterator[str]:
        """Files that may match. The rule's own globs store fewer facts than a walk would."""
        for pattern in self._globs:
            found = call.disk.glob(pattern)
            # With too many to list, the pattern stands for them.
            yield from [pattern] if found is None else found


def _globs(after: EarlierCall, workspace: str) -> list[str]:
    """Shell globs that between them find the files of the first condition that names some."""
    naming = [one for one in after.match if not one.negated and one.op not in ("contains", "regex")]
    found = []
    for typed in map(tidy_path, naming[0].values) if naming else ["**"]:
        anywhere = "/" not in typed and not (naming and naming[0].op == "equals")
        value = re.sub(r"\{[^{}]*\}", "**" if re.search(r"\{[^}]*/", typed) else "*", typed)
        fixed, rest = split_glob(f"**/{value}" if anywhere else machine().expand(value))
        root = glob.escape(machine().resolve(os.path.join(workspace, fixed)))
        # A folder that matches stands for all that is in it.
        head, _, tail = f"{rest.removesuffix('**').rstrip('/')}/**".partition("**")
        tail = tail.replace("**", "*")
        for depth in range(SEARCH_DEPTH + 1):
            pattern = os.path.normpath(f"{root}/{head}{'*/' * depth}{tail}")
            found += [pattern, os.path.dirname(pattern)] if tail else [pattern]
    return list(dict.fromkeys(found))
