"""The commands and shell text that a wrapper starts."""

import re
import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hooks_registry.analysis.shell.arguments import GIT_OPTIONS, parse_options
from hooks_registry.analysis.shell.find_commands import FINDERS, search
from hooks_registry.analysis.shell.reading import UNKNOWN, ShellCommand, Word, joined, unquoted_word
from hooks_registry.analysis.shell.scanning import ASSIGNMENT
from hooks_registry.analysis.shell.state import ANYTHING
from hooks_registry.analysis.shell.wrappers import WRAPPERS, Wrapper

_WITH_ACTIONS = {name.split()[0] for name in WRAPPERS if " " in name}
_BEFORE_ACTION = f"{GIT_OPTIONS} -n --namespace --context -f --file -p --project --directory"
_XARGS = (
    "-a -d -E -I -J -L -n -P -R -s -S --arg-file --delimiter --max-args --max-procs --max-chars "
    "--process-slot-var"
)
_PARALLEL = (
    "-j -P -n -N -L -S -a -I -C -d -E -s --jobs --max-procs --max-args --halt --joblog --results "
    "--colsep --delimiter --arg-file --delay --timeout --retries --tmpdir --workdir --wd --env "
    "--sshlogin --block --load --memfree --nice --header"
)
_PLACE = re.compile(r"\{[./]*\}")
_PARALLEL_PLACE = re.compile(r"\{\d*[./]*\}")
SH = (Word("sh"), Word("-c"))


class WrappedCommand(NamedTuple):
    """A command that a wrapper such as `sudo`, `xargs` or `find -exec` starts."""

    words: Sequence[Word]
    assignments: Sequence[Word] = ()
    folder: Word | None = None
    remote: bool = False
    keeps_stdin: bool = True
    guesses_on: bool = False
    """For a guess: what it starts in turn is not among the other guesses."""
    deletes_for_real: bool = False
    """For a guess in a container: its paths may lead to files that outlive the container."""
    vague: bool = False
    """For a guess: it does not stand where commands usually do, such as after `--` or `exec`."""


def launches(command: ShellCommand) -> list[WrappedCommand]:
    special = _SPECIAL.get(command.program)
    if special and (found := special(command)):
        return found
    name, rest = command.program, list(command.arguments)
    if name in _WITH_ACTIONS:
        for _ in range(2):
            if name not in WRAPPERS:
                first, *rest = parse_options(rest, _BEFORE_ACTION, stop=0).operands or [ANYTHING]
                name = f"{name} {first.text}"
    return _unwrapped(name, WRAPPERS[name], rest) if name in WRAPPERS else []


def _unwrapped(name: str, wrapper: Wrapper, words: list[Word]) -> list[WrappedCommand]:
    words = words[1:] if words and words[0].text == "-" else words
    options = parse_options(words, wrapper.valued, stop=wrapper.operands)
    if options.has(f"{wrapper.idle} --help --version"):
        return []
    rest, assignments = options.operands[wrapper.operands :], []
    while rest and ASSIGNMENT.match(rest[0].text):
        assignments.append(rest.pop(0))
    folder = options.value(wrapper.folder)
    if codes := options.values(wrapper.code):
        tail = rest if name == "env" else []
        return [WrappedCommand([*SH, joined([code, *tail])], assignments, folder) for code in codes]
    if rest and wrapper.joins:
        rest = [*SH, joined(rest)]
    elif not rest and (options.has(wrapper.shell) or name in ("ssh", "su")):
        rest = [SH[0]]
    elif rest and name == "hatch run":
        rest[0] = rest[0].part(rest[0].text.rpartition(":")[2])  # An environment may come first.
    elif rest and wrapper.packages:
        rest[0] = rest[0].part(re.sub(r"(?<=.)(@|==)[^/]*$", "", rest[0].text))
    return [WrappedCommand(rest, assignments, folder, wrapper.remote)] if rest else []


def _items(stdin: Word | None, *, by_line: bool) -> list[Word]:
    stdin = stdin or ANYTHING
    texts = stdin.text.splitlines() if by_line else stdin.text.split()
    texts = [text.strip().strip("'\"") for text in texts]
    return [unquoted_word(t, stdin.sources) for t in texts if t] or [ANYTHING]


def _filled(words: Sequence[Word], place: re.Pattern[str], item: Word) -> list[Word]:
    def fill(word: Word) -> Word:
        text = item.text.join(place.split(word.text))
        return Word(text, text if item.pattern else "", (*word.sources, *item.sources))

    return [fill(word) if place.search(word.text) else word for word in words]


def _xargs(command: ShellCommand) -> list[WrappedCommand]:
    options = parse_options(command.arguments, _XARGS, stop=0)
    if not options.operands:
        return []
    stdin = None if options.has("-a --arg-file") else command.stdin
    if not options.has("-I -J -i --replace"):
        items = _items(stdin, by_line=options.has("-0 -d --null --delimiter"))
        return [WrappedCommand([*options.operands, *items], keeps_stdin=False)]
    place = re.compile(re.escape((options.value("-I -J --replace") or Word("")).text or "{}"))
    return [
        WrappedCommand(_filled(options.operands, place, item), keeps_stdin=False)
        for item in _items(stdin, by_line=True)
    ]


def _parallel(command: ShellCommand) -> list[WrappedCommand]:
    options = parse_options(command.arguments, _PARALLEL, stop=0)
    words, folder = options.operands, options.value("--workdir --wd")
    if options.has("--dry-run --dryrun --help --version"):
        return []
    cut = next((at for at, word in enumerate(words) if word.text.startswith(":::")), len(words))
    if words[cut:] and words[cut].text == ":::":
        items = [word for word in words[cut:] if not word.text.startswith(":::")]
    else:
        items = _items(command.stdin, by_line=True)
    own = options.value("-I")
    place = re.compile(re.escape(own.text)) if own and own.text else _PARALLEL_PLACE
    template = words[:cut]
    if not any(place.search(word.text) for word in template):
        template, place = [*template, Word("{}")], _PLACE
    if not options.has("-q --quote"):
        template = [*SH, joined(template)]
    return [
        WrappedCommand(_filled(template, place, item), folder=folder, keeps_stdin=False)
        for item in items
    ]


def _find(command: ShellCommand) -> list[WrappedCommand]:
    found, runs, _ = search(command)
    return [WrappedCommand(_filled(run, _PLACE, item)) for run in runs if run for item in found]


def _git_alias(command: ShellCommand) -> list[WrappedCommand]:
    options = parse_options(command.arguments, GIT_OPTIONS, stop=0)
    for setting in options.values("-c") if options.operands else []:
        name, _, text = setting.text.partition("=")
        if name.lower() == f"alias.{options.texts[0]}".lower():
            text = text[1:] if text.startswith("!") else f"git {text}"
            return [WrappedCommand([*SH, setting.part(f"{text} {shlex.join(options.texts[1:])}")])]
    return []


def _at(command: ShellCommand) -> list[WrappedCommand]:
    return [WrappedCommand(SH[:1])] if command.stdin else []


def folder_of(launch: WrappedCommand, command: ShellCommand) -> str:
    if launch.remote:
        return UNKNOWN
    return command.normal_path(launch.folder) if launch.folder else command.folder


_SPECIAL: dict[str, Callable[[ShellCommand], list[WrappedCommand]]] = {
    **dict.fromkeys(["xargs", "gxargs"], _xargs),
    **dict.fromkeys(FINDERS, _find),
    **dict.fromkeys(["at", "batch"], _at),
    "parallel": _parallel,
    "git": _git_alias,
}
