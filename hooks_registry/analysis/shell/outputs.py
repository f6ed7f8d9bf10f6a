"""What programs print, as far as the line itself tells."""

import base64
import os
import re
from collections.abc import Callable, Sequence

from hooks_registry.analysis.shell.arguments import GIT_OPTIONS, parse_options
from hooks_registry.analysis.shell.find_commands import FINDERS, search
from hooks_registry.analysis.shell.quoting import unescaped
from hooks_registry.analysis.shell.reading import NAME, UNKNOWN, ShellCommand, Word, sources_of

PIPE = "/dev/fd/"
"""A process substitution expands to this prefix, followed by what its commands print."""

_FORMAT = re.compile(r"%[-+ #\d.]*[a-zA-Z]")
_MAX_PRINTED = 100_000
_EVERYTHING = re.compile(r"(^|/)\*$", re.MULTILINE)
# Their output is meant for `eval` or `source`, and only sets up the shell.
_SET_UP = re.compile(
    r"(ssh-agent|dircolors|(pyenv|rbenv|nodenv|goenv|jenv|starship|zoxide) (virtualenv-)?init"
    r"|direnv (hook|export)|brew shellenv|(conda|mamba|micromamba) shell\S*|mise (activate|env)"
    r"|(fnm|opam|docker-machine) env|minikube docker-env|poetry env activate|\S+ completions?)( |$)"
)


_CHOOSING = {"ls", "sort", "grep", "head", "tail"}
_ONE_LINE = (["-1"], ["-n1"], ["-n", "1"])


def printed(command: ShellCommand) -> Word:
    printer = _PRINTERS.get(command.program)
    text = printer(command) if printer else "" if _SET_UP.match(str(command)) else UNKNOWN
    inputs = [*command.words, command.stdin] if command.stdin else command.words
    return Word(text, sources=(*sources_of(inputs), command))


def _lines(texts: list[str]) -> str:
    return "".join(f"{text}\n" for text in texts)


def _stdin(command: ShellCommand) -> str:
    return command.stdin.text if command.stdin else UNKNOWN


def _echo(command: ShellCommand) -> str:
    texts, flags = [word.text for word in command.arguments], ""
    while texts and re.fullmatch("-[neE]+", texts[0]):
        flags += texts.pop(0)
    text = " ".join(texts) + ("" if "n" in flags else "\n")
    return unescaped(text) if "e" in flags else text


def _printf(command: ShellCommand) -> str:
    form, *values = [word.text for word in command.arguments if word.text != "--"] or [""]
    if len(form) * len(values) > _MAX_PRINTED:
        return UNKNOWN
    form, text = unescaped(form), ""
    while True:
        text += _FORMAT.sub(lambda _: values.pop(0) if values else "", form)
        if not values or not _FORMAT.search(form):
            return text


def _cat(command: ShellCommand) -> str:
    files = parse_options(command.arguments).texts or ["-"]
    return "".join(
        _stdin(command) if file == "-" else file[len(PIPE) :] if file.startswith(PIPE) else UNKNOWN
        for file in files
    )


def _filter(command: ShellCommand) -> str:
    """The output of `sort`, `head` and the like: all of their input, to be on the safe side."""
    options = parse_options(command.arguments, "-n -k -t")
    return UNKNOWN if options.operands else _stdin(command)


def _grep(command: ShellCommand) -> str:
    options = parse_options(command.arguments, "-e -f -m -g -t -A -B -C --include --exclude")
    files = options.texts[0 if options.has("-e -f --files") else 1 :]
    if options.has("-l -L --files-with-matches"):
        return _lines([os.path.join(file, NAME) for file in files or ["."]])
    if files or options.has("-o -r -R -c"):
        return UNKNOWN
    return _stdin(command) if options.has("-v") else _EVERYTHING.sub(rf"\1{NAME}", _stdin(command))


def _ls(command: ShellCommand) -> str:
    options = parse_options(command.arguments)
    if options.has("-l"):
        return UNKNOWN
    return _lines(
        [w.text if w.pattern or options.has("-d") else NAME for w in options.operands] or ["*"]
    )


def _base64(command: ShellCommand) -> str:
    options = parse_options(command.arguments)
    if options.operands or not options.has("-d -D --decode"):
        return UNKNOWN
    try:
        return base64.b64decode(_stdin(command)).decode().replace("\0", "")
    except ValueError:
        return UNKNOWN


def _mktemp(command: ShellCommand) -> str:
    options = parse_options(command.arguments, "-p --suffix")
    folder = options.value("-p --tmpdir")
    if not options.operands or options.has("-t -p --tmpdir"):
        return os.path.join(folder.text if folder else "/tmp", f"tmp.{NAME}\n")
    return f"{options.texts[0]}{NAME}\n"


def _git(command: ShellCommand) -> str:
    words = parse_options(command.arguments, GIT_OPTIONS, stop=0).operands
    options = parse_options(words[1:])
    action = words[0].text if words else ""
    if action == "rev-parse" and options.has("--show-toplevel --git-dir"):
        folder = command.folder
        while not command.disk.exists(os.path.join(folder, ".git")):
            if folder == (folder := os.path.dirname(folder)):
                return UNKNOWN
        return folder + ("/.git\n" if options.has("--git-dir") else "\n")
    if action == "ls-files":
        narrowed = options.operands or options.has("-d -i --deleted --ignored")
        return f"{NAME}\n" if narrowed else "*\n"
    names = action in ("rev-parse", "describe", "merge-base", "branch")
    return f"{NAME}\n" if names or options.has("--name-only -l") else UNKNOWN


def _each(change: Callable[[ShellCommand, Word], str]) -> Callable[[ShellCommand], str]:
    def printer(command: ShellCommand) -> str:
        return _lines([change(command, w) for w in parse_options(command.arguments).operands[:1]])

    return printer


def _parent(command: ShellCommand, word: Word) -> str:
    return UNKNOWN if UNKNOWN in word.text else os.path.dirname(word.text.rstrip("/")) or "."


def _base(command: ShellCommand, word: Word) -> str:
    return os.path.basename(word.text.rstrip("/")).replace(UNKNOWN, NAME)


_PRINTERS: dict[str, Callable[[ShellCommand], str]] = {
    "echo": _echo,
    "printf": _printf,
    "cat": _cat,
    "tee": _stdin,
    "ls": _ls,
    "git": _git,
    "base64": _base64,
    "mktemp": _mktemp,
    "pwd": lambda command: f"{command.folder}\n",
    "dirname": _each(_parent),
    "basename": _each(_base),
    **dict.fromkeys(["realpath", "readlink"], _each(ShellCommand.absolute)),
    **dict.fromkeys(["which", "command"], _each(lambda command, word: word.text)),
    **dict.fromkeys(["sort", "uniq", "head", "tail", "tac"], _filter),
    **dict.fromkeys(["grep", "egrep", "rg"], _grep),
    **dict.fromkeys(FINDERS, lambda command: _lines([w.text for w in search(command).found])),
    **dict.fromkeys(
        ["date", "whoami", "id", "uname", "hostname", "seq", "nproc", "uuidgen"],
        lambda command: f"{NAME}\n",
    ),
    **dict.fromkeys(
        ["", "cd", "true", "false", ":", "test", "[", "[[", "set", "export", "mkdir", "exit"],
        lambda command: "",
    ),
}


def listed_programs(fields: Sequence[Word]) -> list[Word]:
    """The programs that a first word such as `$(ls .venv/bin/python* | head -1)` may choose.

    The result is empty unless the disk shows every choice.
    """
    sources = sources_of(fields)
    listings = [source for source in sources if source.program == "ls"]
    if len(listings) != 1 or any(one.remote or one.program not in _CHOOSING for one in sources):
        return []
    ls, files = listings[0], list[str]()
    operands = parse_options(ls.arguments).operands
    if not {field.text for field in fields} <= {NAME, *(word.text for word in operands)}:
        return []
    for paths in map(ls.paths, operands):
        if paths is None or any(map(ls.disk.is_folder, paths)):
            return []
        files += filter(ls.disk.exists, paths)
    # Otherwise the other files would be the first one's arguments.
    is_one = len(files) == 1 or any(map(_keeps_one_line, sources))
    return [Word(file) for file in files] if is_one else []


def _keeps_one_line(command: ShellCommand) -> bool:
    texts = [word.text for word in command.arguments]
    return command.program in ("head", "tail") and texts in _ONE_LINE
