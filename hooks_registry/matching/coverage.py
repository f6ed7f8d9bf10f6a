"""Whether allow rules cover a whole command line: its commands, variables and redirections."""

import os
import re
from collections.abc import Callable, Sequence

from hooks_registry.analysis.shell import ShellCommand, read_shell
from hooks_registry.analysis.shell.reading import sources_of
from hooks_registry.calls import Call
from hooks_registry.facts.scope import within
from hooks_registry.matching.read_only_commands import has_plain_format, only_reads

_TRANSPARENT = frozenset(["timeout", "time", "nice", "nohup", "stdbuf", "command", "env", "xargs"])
"""Wrappers that change nothing about the command that they start."""
_OPEN_ENDED = {
    *("sh", "bash", "zsh", "dash", "ksh", "fish", "eval", "source", ".", "trap", "exec"),
    *("find", "fd", "git", "watch", "setsid", "ionice", "flock", "parallel"),
}
"""Programs whose allow rule does not cover the commands that they start."""
_HARMLESS_VARIABLE = re.compile(
    r"CI|DEBUG|LANG|LC_\w+|TZ|TERM|COLUMNS|NO_COLOR|FORCE_COLOR|(NODE|RAILS|APP|MIX)_ENV|GOOS"
    r"|GOARCH|CGO_ENABLED|RUST_(LOG|BACKTRACE)|PYTHON(UNBUFFERED|DONTWRITEBYTECODE|HASHSEED)"
)
_OWN_VARIABLE = re.compile(r"(?!.*_proxy$|npm_)[a-z_][a-z0-9_]*")
_SETS_UNSEEN = re.compile(
    r"\b(for|select)\s+\w*(PATH|ENV|LD_|GIT_|HOME|OPT)\w*\s+in\b|\(\(\s*PATH\b"
)
"""Finds loops and arithmetic that set a risky variable without any command."""
_MAY_EVALUATE = re.compile(r"\(\(|\$\[|\$\{(?!\w+\})|\]\+?=|\b(for|select)\s+[A-Z]")
"""Finds arithmetic and the like, in which bash may run the text that a variable holds."""
_NO_FILE = ("/dev/null", "/dev/stdout", "/dev/stderr")


def covers_line(
    call: Call,
    workspace: str,
    allows: Callable[[ShellCommand], bool],
    *,
    allows_setting: Callable[[ShellCommand], bool] = lambda command: False,
    allows_writing: Callable[[str], bool] = lambda path: False,
    allows_reading: bool = False,
) -> bool:
    """`allows_setting` says whether a command is allowed with the variables that it is given.

    With `allows_reading`, the commands that only read count as allowed.
    """
    reading, line, allowed = read_shell(call), str(call.tool_input.get("command")), False
    if _SETS_UNSEEN.search(line):
        return False
    allows_reading = allows_reading and not _MAY_EVALUATE.search(line)
    substituted = _substituted(reading.commands)
    piped = sources_of(command.stdin for command in reading.commands if command.stdin)
    feeding = {*substituted, *piped}
    for command in reading.commands:
        if not _redirects_are_allowed(command, workspace, allows_writing):
            return False
        if _sets_too_much(command) and not allows_setting(command):
            return False
        if command.words and (allows(command) or (command.assignments and allows_setting(command))):
            allowed = True
        elif command in feeding and _prints_literal_text(command):
            continue
        elif allows_reading and command not in substituted and only_reads(command, workspace):
            allowed = True
        elif not _needs_no_allow(command, workspace):
            return False
    return allowed and not reading.unreadable


def _substituted(commands: Sequence[ShellCommand]) -> set[ShellCommand]:
    """The commands whose output becomes another's words, which rules then know only roughly."""
    words = [word for one in commands if one.program != "echo" for word in one.words]
    words += [word for one in commands for word in one.assignments.values()]
    words += [redirect.target for one in commands for redirect in one.redirects]
    return set(sources_of(words))


def _prints_literal_text(command: ShellCommand) -> bool:
    """As the `cat` does in `git commit -m "$(cat <<'EOF' … )"`."""
    name, texts = command.words[0].text if command.words else "", command.arguments
    if name == "cat" and command.stdin and not texts:
        texts = (command.stdin,)
    elif name != "echo" and not (name == "printf" and has_plain_format(command)):
        return False
    is_plain = not (command.redirects or command.wraps)
    return is_plain and all(word.known and not (word.sources or word.pattern) for word in texts)


def _sets_too_much(command: ShellCommand) -> bool:
    return not all(
        _HARMLESS_VARIABLE.fullmatch(name) or (not command.words and _OWN_VARIABLE.fullmatch(name))
        for name in command.assignments
    )


def _redirects_are_allowed(
    command: ShellCommand, workspace: str, allows_writing: Callable[[str], bool]
) -> bool:
    for redirect in command.redirects:
        if redirect.target.text not in _NO_FILE:
            paths = command.paths(redirect.target)
            if paths is None or not all(
                allows_writing(path) if redirect.writes else _is_inside(command, path, workspace)
                for path in paths
            ):
                return False
    return True


def _needs_no_allow(command: ShellCommand, workspace: str) -> bool:
    starters = [wrapper for wrapper in command.wrappers if wrapper not in _TRANSPARENT]
    if not command.words or command.remote or (starters and starters[-1] not in _OPEN_ENDED):
        # What started it is in the line too, and needs an allow for all its words.
        return True
    name, args = command.words[0].text, command.arguments
    if name == "cd":
        paths = command.paths(args[0]) if len(args) == 1 and args[0].text != "-" else None
        return paths is not None and all(_is_inside(command, path, workspace) for path in paths)
    has_options = name in ("env", "time", "xargs") and bool(args) and args[0].text[:1] == "-"
    return command.wraps and name in _TRANSPARENT and not has_options


def _is_inside(command: ShellCommand, path: str, workspace: str) -> bool:
    return within(command.disk.real_path(os.path.normpath(path)), workspace)
