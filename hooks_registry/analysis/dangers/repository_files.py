"""Commands other than git that overwrite a repository's own files, or delete a nested checkout."""

import glob
import os
import re
from collections.abc import Iterator

from hooks_registry.analysis.dangers.file_commands import deleted, written
from hooks_registry.analysis.dangers.findings import GENERATED, Danger, Places
from hooks_registry.analysis.paths.operands import operands
from hooks_registry.analysis.shell import UNKNOWN, ShellCommand, Word, parse_options

_OVERWRITES = Danger("git_work", "overwrites the repository's own files", "Use git's commands.")
_DELETES_A_CHECKOUT = Danger(
    "git_work",
    "deletes a git checkout, with any work that is not pushed",
    "Go ahead only if it holds none.",
    asks=True,
)
_VITAL = re.compile(
    r"(?P<folder>.*?/\.git)/((modules|worktrees)/.+/)?"
    r"(HEAD|index|packed-refs|shallow|(?P<config>config)|(refs|objects|logs|reftable)(/.*)?|\*)"
)
_KEEPS_CONTENT = ("git", "chmod", "chown", "chgrp", "chattr", "touch", "rmdir")
_EDITS = ("sed", "gsed", "perl", "tee", "vi", "vim", "nano", "code")
_UNPACKS_INTO = {"tar": "-C --directory", "bsdtar": "-C --directory", "unzip": "-d"}


def findings(command: ShellCommand, places: Places) -> Iterator[Danger]:
    if any(_is_vital(command, word, replaces, places) for word, replaces in _changed(command)):
        yield _OVERWRITES
    is_shallow = command.program == "rm" and not parse_options(command.arguments).has(
        "-r -R --recursive"
    )
    if command.program != "mv" and not is_shallow:
        for word in deleted(command):
            if any(
                places.of(command, one, follow=True) == {"inside"}
                for one in _checkouts(command, word)
            ):
                yield _DELETES_A_CHECKOUT


def _changed(command: ShellCommand) -> Iterator[tuple[Word, bool]]:
    """Each file that it may write, and whether what was there is lost."""
    yield from written(command)
    program, texts = command.program, [word.text for word in command.arguments]
    code = command.code.text if command.code else ""
    if command.wraps or program in _KEEPS_CONTENT:
        return
    if not any(".git" in text for text in (command.folder, code, *texts)):
        return
    for operand in operands(program, texts, code):
        if operand.writes:
            yield Word(operand.word), program not in _EDITS
    if naming := _UNPACKS_INTO.get(program):
        unpacks = program == "unzip" or any(
            re.match(r"-?[a-z]*x[a-z]*$|--ext", t) for t in texts[:2]
        )
        for folder in parse_options(command.arguments, naming).values(naming) if unpacks else ():
            yield Word(os.path.join(folder.text, "*")), True


def _is_vital(command: ShellCommand, word: Word, replaces: bool, places: Places) -> bool:
    if places.of(command, word, follow=True) != {"git"}:
        return False
    path = command.disk.real_path(command.absolute(word))
    if path.endswith("/.git"):
        is_a_link_file = command.disk.exists(path) and not command.disk.is_folder(path)
        copies_one = any(w.text.rstrip("/.").endswith(".git") for w in command.arguments[:-1])
        return is_a_link_file or (copies_one and command.disk.exists(path))
    found = _VITAL.fullmatch(path)
    # A .git folder that is not there yet is a fixture that the line makes.
    return bool(
        found and (replaces or not found["config"]) and command.disk.exists(found["folder"])
    )


def _checkouts(command: ShellCommand, word: Word) -> Iterator[Word]:
    """The repositories that the word names, or that lie up to two levels below it."""
    if command.remote or not word.known or UNKNOWN in command.folder:
        return
    if not (word.pattern or command.disk.is_folder(command.absolute(word))):
        return
    start = os.path.join(glob.escape(command.folder), word.pattern or glob.escape(word.text))
    # Package managers and builds keep clones that they can fetch again.
    is_generated = GENERATED.intersection(word.text.split("/"))
    for depth in ("",) if is_generated else ("", "/*", "/*/*"):
        for marker in command.disk.glob(f"{start}{depth}/.git") or ():
            folder = os.path.dirname(marker)
            if not GENERATED.intersection(os.path.relpath(marker, command.folder).split("/")[:-2]):
                yield Word(folder)
