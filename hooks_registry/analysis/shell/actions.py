"""Where a command's action may stand, as `uninstall` in `helm --kube-context prod uninstall`."""

import re
from collections.abc import Iterator, Sequence

from hooks_registry.analysis.shell.options import parse_options
from hooks_registry.analysis.shell.outputs import GIT_OPTIONS
from hooks_registry.analysis.shell.reading import Command, Word

_MAX_BEFORE_ACTION = 40
_HAS_NO_ACTIONS = re.compile(r"(python|node|perl|ruby|php|(ba|z)?sh)[\d.]*")
_TAKES_A_VALUE = ("-C", "--cwd", "--directory", "--prefix")
_TAKES_NONE = re.compile(
    r"-q|--(no-.*|silent|quiet|verbose|debug|yes|global|json|locked|frozen|offline)|.*=.*", re.S
)
_FLAGS = {"cargo": ("-v", "-vv"), "pnpm": ("-r", "-s", "-g"), "yarn": ("-s",), "npm": ("-s", "-g")}
"""More that take none."""


def from_the_action(command: Command, valued: str = "") -> Iterator[Sequence[Word]]:
    """The arguments from each such place, if options come before it.

    There may be several: only the program knows which of its options take a value, beyond
    those in `valued`.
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
