"""Which paths `find` and `fd` would print, and which commands they would start."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from hooks_registry.analysis.shell.arguments import parse_options
from hooks_registry.analysis.shell.reading import NAME, ShellCommand, Word, unquoted_word

FINDERS = ("find", "gfind", "fd", "fdfind")

_RUNS = {
    "find": ("-exec", "-execdir", "-ok", "-okdir"),
    "fd": ("-x", "--exec", "-X", "--exec-batch"),
}
_NAME_TESTS = ("-name", "-iname", "-path", "-ipath", "-wholename")
_NARROWING = ("-regex", "-iregex", "-empty", "-size", "-newer", "-mtime", "-mmin", "-atime")
_NARROWING_TOO = ("-amin", "-ctime", "-cmin", "-newermt", "-lname", "-xtype", "-perm", "-inum")


class FindCommand(NamedTuple):
    found: list[Word]
    """`root/*` for all there is, else `root/NAME`, or `root/NAME/pattern` for a name."""
    runs: list[list[Word]]
    deletes: bool


def search(command: ShellCommand) -> FindCommand:
    is_find = command.program in ("find", "gfind")
    own: list[Word] = []
    runs: list[list[Word]] = []
    filling = own
    for word in command.arguments:
        if filling is own and word.text in _RUNS["find" if is_find else "fd"]:
            runs.append(filling := [])
        elif filling is not own and word.text in (";", "+"):
            filling = own
        else:
            filling.append(word)
    if not is_find:
        options = parse_options(own, "-e -t -d -E --extension --type --max-depth --exclude")
        narrowed = options.has("-e --extension") or options.texts[:1] not in ([], ["."], [""])
        runs = [run if any("{" in w.text for w in run) else [*run, Word("{}")] for run in runs]
        return FindCommand(_under(options.operands[1:], [NAME if narrowed else "*"]), runs, False)
    while own and own[0].text in ("-H", "-L", "-P", "-E", "-x", "-O3", "--"):
        own.pop(0)
    count = next((at for at, w in enumerate(own) if w.text[:1] in ("-", "(", "!")), len(own))
    tests = [word.text for word in own[count:]]
    return FindCommand(_under(own[:count], _endings(tests)), runs, "-delete" in tests)


def _endings(tests: list[str]) -> list[str]:
    endings, narrowed = [], False
    for place, (test, value) in enumerate(zip(tests, [*tests[1:], ""], strict=False)):
        if place and tests[place - 1] in ("!", "-not"):
            continue
        if test in _NAME_TESTS:
            rest = tests[place:]
            pruned = "-prune" in rest and "-o" in rest[rest.index("-prune") :][:2]
            if not pruned and value.strip("*./"):
                name = value.removesuffix("/*").rpartition("/")[2]
                endings.append(f"{NAME}/{name}" if name.strip("*.") else NAME)
        elif test in _NARROWING + _NARROWING_TOO or (test, value) == ("-type", "l"):
            narrowed = True
    return endings or [NAME if narrowed else "*"]


def _under(roots: Sequence[Word], endings: list[str]) -> list[Word]:
    paths = [os.path.join(root.text, end) for root in roots or [Word(".")] for end in endings]
    return list(map(unquoted_word, paths))
