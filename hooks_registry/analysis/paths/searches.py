"""The folders whose files a call would search, and show lines of."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from hooks_registry.analysis.paths.operands import operands
from hooks_registry.analysis.shell import ShellCommand, Word, parse_options, read_shell
from hooks_registry.calls import Call
from hooks_registry.facts.disk import matches_glob
from hooks_registry.facts.scope import within

_VALUED = "-e -f -g -t -T -m -A -B -C"
_FOLLOWS = "-R -L --dereference-recursive --follow"
_NAMES_ONLY = "-l -q -c --files-with-matches --files-without-match --files --count --quiet"


class Search(NamedTuple):
    folder: str
    only: tuple[str, ...] = ()
    omits: tuple[str, ...] = ()
    follows_links: bool = False

    def reaches(self, call: Call, path: str) -> bool:
        if not within(path, self.folder):
            return False
        if not self.follows_links and call.disk.real_path(path) != path:
            return False
        names = os.path.relpath(path, self.folder).split("/")
        omits = [one.removeprefix("./").removeprefix("**/").rstrip("/*") for one in self.omits]
        if any(matches_glob(name, one) for name in names for one in omits):
            return False
        only = [os.path.basename(one) for one in self.only]
        return not only or any("{" in one or matches_glob(names[-1], one) for one in only)


def searches(call: Call) -> Iterator[Search]:
    given = call.tool_input
    if call.tool_name == "Grep" and given.get("output_mode") == "content":
        only = str(given.get("glob") or "").replace(",", " ").split()
        plain = not any(mark in "".join(only) for mark in "!{")
        for folder in call.real_paths(str(given.get("path") or call.cwd)):
            yield Search(folder, tuple(only) if plain else ())
    for command in read_shell(call).commands:
        if not command.remote and _walks_and_shows(command):
            args = [word.text for word in command.arguments]
            named = list(operands(command.program, args))
            if not named and command.stdin is None:
                named = list(operands(command.program, [*args, "."]))
            follows = parse_options(command.arguments, _VALUED).has(_FOLLOWS)
            for operand in named:
                for path in command.paths(Word(operand.word)) or ():
                    folder = command.disk.real_path(path)
                    yield Search(folder, operand.only, operand.omits, follows)


def _walks_and_shows(command: ShellCommand) -> bool:
    options = parse_options(command.arguments, _VALUED)
    if command.program in ("grep", "egrep", "fgrep"):
        walks = options.has("-r -R --recursive --dereference-recursive")
    else:
        is_git_grep = command.program == "git" and options.texts[:1] == ["grep"]
        walks = is_git_grep or command.program in ("rg", "ag", "ack")
    return walks and not options.has(_NAMES_ONLY)
