"""The commands that only read the workspace, which Claude Code runs without a rule."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from hooks_registry.analysis.shell import UNKNOWN, ShellCommand, Word, parse_options
from hooks_registry.facts.scope import within


class _Reader(NamedTuple):
    """A program that only reads, unless it is given one of the `refused` options."""

    refused: str = ""
    """The options that write a file, start a program or take file names from elsewhere."""
    valued: str = ""
    script: bool = False
    """Whether its first operand is a pattern or script, and so no file."""


_FILTERS = "cat head tail wc nl tac rev ls du stat diff cmp comm paste fold expand column od"
_CHECKSUMS = "cksum md5sum sha1sum sha256sum sha512sum"
_READERS = {
    **dict.fromkeys(f"{_FILTERS} {_CHECKSUMS} realpath readlink".split(), _Reader()),
    **dict.fromkeys(["grep", "egrep", "fgrep"], _Reader(script=True)),
    **dict.fromkeys(["test", "["], _Reader("-v -R")),
    "cut": _Reader(valued="-d"),
    "rg": _Reader("--pre --hostname-bin -z --search-zip", script=True),
    "sort": _Reader("-o --output -T --temporary-directory --compress-program --files0-from", "-t"),
    "uniq": _Reader(valued="-f -s -w"),
    "sed": _Reader("-i -I --in-place -e --expression -f --file -l --line-length", script=True),
    "jq": _Reader("-f --from-file -L --library-path --run-tests", script=True),
    "file": _Reader("-C --compile -m --magic-file -f --files-from -z -Z --uncompress"),
    "tree": _Reader("-o -R"),
    "find": _Reader(),
    "git": _Reader("--output --ext-diff -O --open-files-in-pager --help", "-S -G"),
}
_OPENS_NO_FILE = {
    *("pwd", "true", "false", "sleep", "seq", "tr", "basename", "dirname", "which", "type"),
    *("whoami", "id", "uname", "nproc"),
}
_OTHER_LINES = re.compile(
    r"(node|python3?|git) --version|command -v [\w.+ -]+|date( -u)?( \+[^\n]*)?"
)
_FIND_ACTIONS = re.compile(r"-(delete|exec(dir)?|ok(dir)?|fls|fprint[f0]?|files0-from|f)")
_ADDRESS = r"(\d+|\$|/([^/\\\[\n]|\\.)*/)"
_SED_PRINTS = re.compile(rf"({_ADDRESS}(,(\+\d+|{_ADDRESS}))? ?[pqd] ?(; ?|$))+")
_SED_REPLACES = re.compile(r"s([/|#])((?:(?!\1)[^\\\[\n]|\\.)*\1){2}[gpI\d]*")
_JQ_LOOKS_FURTHER = re.compile(r"(?<![.\w])(env|ENV|import|include)\b")

_GIT_READS = (
    "status|diff|log|show|blame|shortlog|describe|rev-parse|rev-list|ls-files|ls-tree|cat-file|grep"
    "|merge-base|check-ignore|show-ref|for-each-ref|name-rev|diff-tree|count-objects"
    "|stash (list|show)|worktree list|reflog show"
)
_SHOWING = r"( (-[arv]+|-n\d*|--(all|remotes|verbose|show-current|no-color|(sort|format)=\S+)))*"
_LISTING = r" (-l|--list|--contains|--merged|--no-merged|--points-at)"
_GIT_ONLY_READS = re.compile(
    rf"({_GIT_READS})( \S*)*"
    rf"|(branch|tag){_SHOWING}({_LISTING}{_SHOWING}( [^-\s]\S*{_SHOWING})?)?"
    r"|reflog( -\d+| -n \d+| --oneline)*|remote( -v| --verbose| get-url \w\S*)?"
    r"|config( --local)?( -l| --list|( --get| --get-all| get)? \w+\.\S+)"
)


def only_reads(command: ShellCommand, workspace: str) -> bool:
    """Whether the command changes nothing, starts nothing and names no file outside the workspace.

    Its redirections and variables are not judged here.
    """
    name, words = command.words[0].text if command.words else "", command.arguments
    if command.wraps or not _is_inside(command, Word("."), workspace):
        return False
    if name == "echo":
        shows_a_variable = any(UNKNOWN in word.text and not word.sources for word in words)
        globs = [word for word in words if word.pattern and word.known]
        return not shows_a_variable and _are_inside(command, globs, workspace)
    if not all(word.known for word in words):
        return False
    if name == "printf":
        return has_plain_format(command)
    if name == "cd":
        return len(words) == 1 and words[0].text != "-" and _are_inside(command, words, workspace)
    if name in _OPENS_NO_FILE or _OTHER_LINES.fullmatch(" ".join(w.text for w in command.words)):
        return True
    if (reader := _READERS.get(name)) is None or _may_do_more(name, reader, words):
        return False
    if name == "git" and not _git_only_reads(command, workspace):
        return False
    return _are_inside(command, _possible_files(reader, words), workspace)


def has_plain_format(command: ShellCommand) -> bool:
    """Whether a `printf` only joins text. With `-v` or `%n` it would set a variable."""
    form = command.arguments[0] if command.arguments else Word("-")
    return not form.pattern and re.fullmatch(r"(?!-)([^%]|%[s%])*", form.text) is not None


def _may_do_more(name: str, reader: _Reader, words: Sequence[Word]) -> bool:
    # Each word is tried alone, since a `--` may be another option's value.
    if any(parse_options([word], reader.valued).has(reader.refused) for word in words):
        return True
    # A glob could match a file whose name reads as an option.
    may_be_option = any(word.pattern and not re.match(r"[\w./]", word.text) for word in words)
    if may_be_option and (reader.refused or name == "find"):
        return True
    operands = parse_options(words, reader.valued).operands
    script = operands[0].text if operands else ""
    match name:
        case "find":
            return any(_FIND_ACTIONS.fullmatch(word.text) for word in words)
        case "uniq":  # It writes to its second operand.
            return len(operands) > 1 or any(word.pattern for word in words)
        case "sed":
            known = _SED_PRINTS.fullmatch(script) or _SED_REPLACES.fullmatch(script)
            return not known or bool(operands[0].pattern)
        case "jq":
            return any(_JQ_LOOKS_FURTHER.search(word.text) for word in operands)
    return False


def _git_only_reads(command: ShellCommand, workspace: str) -> bool:
    words, folder = [word.text for word in command.arguments], command.folder
    while words[:1] in (["--no-pager"], ["-P"], ["--no-optional-locks"], ["-C"]) and words[1:]:
        if words.pop(0) == "-C":
            folder = os.path.join(folder, words.pop(0))
    if not _GIT_ONLY_READS.fullmatch(" ".join(re.sub(r"\s", "_", word) for word in words)):
        return False
    # Another repository, which the agent may have written, can name programs in its settings.
    folder = command.disk.real_path(folder)
    while within(folder, workspace) and not command.disk.exists(os.path.join(folder, "HEAD")):
        if folder == workspace:
            return True
        if command.disk.exists(os.path.join(folder, ".git")):
            return False
        folder = os.path.dirname(folder)
    return False


def _possible_files(reader: _Reader, words: Sequence[Word]) -> list[Word]:
    options = parse_options(words, reader.valued)
    files = options.operands
    has_script = reader.script and not options.has("-e --regexp -f --file --files")
    if has_script and files and not files[0].pattern:
        files = files[1:]
    for word in words:
        # An option's value may be attached to it.
        if attached := re.fullmatch(r"--[^=]+=(.*)|-\w+?([./].+)", word.text, re.DOTALL):
            files.append(word.part(attached[1] or attached[2] or "."))
    return files


def _are_inside(command: ShellCommand, words: Sequence[Word], workspace: str) -> bool:
    return all(word.text == "/dev/null" or _is_inside(command, word, workspace) for word in words)


def _is_inside(command: ShellCommand, word: Word, workspace: str) -> bool:
    paths = command.paths(word)
    return paths is not None and all(within(command.disk.real_path(p), workspace) for p in paths)
