"""Options and operands, as getopt reads them: clustered, abbreviated and in any order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from hooks_registry.analysis.shell.reading import ShellCommand, Word

GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace --config-env"
"""The options before a git subcommand that take a value."""


_MAX_BEFORE_ACTION = 40
_HAS_NO_ACTIONS = re.compile(r"(python|node|perl|ruby|php|(ba|z)?sh)[\d.]*")
_TAKES_A_VALUE = ("-C", "--cwd", "--directory", "--prefix")
_TAKES_NONE = re.compile(
    r"-q|--(no-.*|silent|quiet|verbose|debug|yes|global|json|locked|frozen|offline)|.*=.*", re.S
)
_FLAGS = {"cargo": ("-v", "-vv"), "pnpm": ("-r", "-s", "-g"), "yarn": ("-s",), "npm": ("-s", "-g")}
"""By program, more options that take no value."""


def _spells(given: str, name: str) -> bool:
    return given == name or (given.startswith("--") and name.startswith(given))


@dataclass(slots=True)
class ParsedOptions:
    """A command's options and operands."""

    given: list[tuple[str, Word | None]] = field(default_factory=list)
    operands: list[Word] = field(default_factory=list)
    dashes: int | None = None
    """How many operands came before `--`."""

    def has(self, names: str) -> bool:
        """Whether any of these, split by spaces, is given and not taken back by `--no-…`."""
        wanted, found = names.split(), False
        for given, _ in self.given:
            if any(_spells(given, name) for name in wanted):
                found = True
            elif given.startswith("--no-") and f"--{given[5:]}" in wanted:
                found = False
        return found

    def values(self, names: str) -> list[Word]:
        wanted = names.split()
        return [
            value
            for given, value in self.given
            if value is not None and any(_spells(given, name) for name in wanted)
        ]

    def value(self, names: str) -> Word | None:
        return next(reversed(self.values(names)), None)

    @property
    def texts(self) -> list[str]:
        return [operand.text for operand in self.operands]


def parse_options(
    words: Sequence[Word], valued: str = "", *, stop: int | None = None
) -> ParsedOptions:
    """`valued` names the options that take a value. Options end after `stop` operands."""
    options, takers, pending = ParsedOptions(), valued.split(), list(reversed(words))
    while pending:
        word = pending.pop()
        text = word.text
        if text == "--":
            options.dashes = len(options.operands)
            break
        if text[:1] != "-" or text == "-":
            options.operands.append(word)
            if stop is not None and len(options.operands) > stop:
                break
        elif text.startswith("--") or text in takers:
            name, equals, attached = text.partition("=")
            takes = name in takers or (len(name) > 4 and any(_spells(name, t) for t in takers))
            value = word.part(attached) if equals else pending.pop() if takes and pending else None
            options.given.append((name, value))
        else:
            for place, letter in enumerate(text[1:], 2):
                if f"-{letter}" in takers:
                    rest = text[place:]
                    value = word.part(rest) if rest or not pending else pending.pop()
                    options.given.append((f"-{letter}", value))
                    break
                options.given.append((f"-{letter}", None))
    options.operands += reversed(pending)
    return options


def from_the_action(command: ShellCommand, valued: str = "") -> Iterator[Sequence[Word]]:
    """The arguments from each word that may be the subcommand, when options precede it.

    In `helm --kube-context prod uninstall` that is `prod` or `uninstall`: only the program knows
    which options take a value, beyond those in `valued`.
    """
    words, option = command.arguments, ""
    if not words or words[0].text[:1] != "-" or _HAS_NO_ACTIONS.fullmatch(command.program):
        return
    if command.program == "git":
        yield from filter(None, [parse_options(words, GIT_OPTIONS, stop=0).operands])
        return
    for place, word in enumerate(words[:_MAX_BEFORE_ACTION]):
        if word.text.startswith("-"):
            option = word.text
            continue
        if option not in (*_TAKES_A_VALUE, *valued.split()):
            yield words[place:]
        is_flag = option in _FLAGS.get(command.program, ()) or _TAKES_NONE.fullmatch(option)
        if not option or word.text == "run" or is_flag:
            return
        option = ""
