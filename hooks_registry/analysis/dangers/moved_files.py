"""Lines such as `mv src/*.py old && rm -r old`, where each half alone is harmless."""

import os
import re
from collections.abc import Iterator, Sequence

from hooks_registry.analysis.dangers.file_commands import COPYING, deleted, moved_to
from hooks_registry.analysis.dangers.findings import GENERATED, Danger, Places, wholes
from hooks_registry.analysis.shell import UNKNOWN, ShellCommand, Word, parse_options
from hooks_registry.facts.disk import matches_glob
from hooks_registry.facts.scope import within

_LOSES_THE_MOVED = Danger(
    "deleting",
    "removes a folder that this line has moved files into",
    "Move them somewhere else, or delete them by name.",
    asks=True,
)
_LEFTOVER = re.compile(r"\.(log|tmp|bak|orig|rej|pyc|o|class|swp)$")
_KEEPS_A_COPY = ("cp", "rsync", "tar", "zip", "7z", "scp")
_MAX_FOLLOWED = 50


def losing_what_was_moved(
    commands: Sequence[ShellCommand], places: Places
) -> Iterator[tuple[ShellCommand, Danger]]:
    yield from ((command, _LOSES_THE_MOVED) for command in _losing_everything(commands, places))
    moved: set[str] = set()
    folders: set[str] = set()
    for command in commands:
        if command.program == "mkdir":
            folders.update(map(command.normal_path, command.arguments))
        elif moves := list(_moves(command, folders)):
            for source, target in moves:
                moved = _after_a_move(moved, command.normal_path(source), target)
                if len(moved) < _MAX_FOLLOWED and _is_work(command, source, places):
                    moved.add(target)
        elif moved and command.program in _KEEPS_A_COPY:
            words = parse_options(command.arguments).operands
            words = words[:-1] if command.program in ("cp", "rsync", "scp") else words
            copied = {whole for word in words for whole in wholes(command, word)}
            moved = {path for path in moved if not _is_in(command, path, copied)}
        elif moved:
            gone = {whole for word in deleted(command) for whole in wholes(command, word)}
            if any(_is_in(command, os.path.dirname(path), gone) for path in moved):
                yield command, _LOSES_THE_MOVED


def _is_in(command: ShellCommand, path: str, folders: set[str]) -> bool:
    real = command.disk.real_path(path)
    return any(within(real, folder) or matches_glob(real, folder) for folder in folders)


def _moves(command: ShellCommand, folders: set[str]) -> Iterator[tuple[Word, str]]:
    """Each thing that it moves, and the path that this has afterwards."""
    words, texts = command.arguments, [word.text for word in command.arguments]
    if command.program == "git" and texts[:1] == ["mv"]:
        words = words[1:]
    elif command.program != "mv" and "--remove-source-files" not in texts:
        return
    options = parse_options(words, COPYING)
    named = options.values("-t --target-directory") if command.program == "mv" else []
    sources = options.operands if named else options.operands[:-1]
    for target in named or options.operands[-1:]:
        path = command.normal_path(target)
        into = (
            bool(named or sources[1:])
            or (any(source.pattern for source in sources) and not os.path.splitext(path)[1])
            or target.text.endswith("/")
            or path in folders
            or command.disk.is_folder(path)
        )
        for source in sources if UNKNOWN not in path else ():
            name = os.path.basename(command.normal_path(source))
            yield source, os.path.join(path, name) if into else path


def _after_a_move(moved: set[str], source: str, target: str) -> set[str]:
    def place(path: str) -> str:
        if within(path, source):
            return target + path[len(source) :]
        if matches_glob(path, source):
            return os.path.join(os.path.dirname(target), os.path.basename(path))
        return path

    return set(map(place, moved))


def _is_work(command: ShellCommand, source: Word, places: Places) -> bool:
    names = command.normal_path(source).removeprefix(places.workspace).split("/")
    is_leftover = _LEFTOVER.search(source.text) or GENERATED.intersection(names)
    return not is_leftover and places.of(command, source) != {"temporary"}


def _losing_everything(commands: Sequence[ShellCommand], places: Places) -> Iterator[ShellCommand]:
    """Once a folder holds the whole workspace, moving it away is as bad as deleting it."""
    heaps: set[str] = set()
    for command in commands:
        moves = command.program == "mv"
        if not (moves or heaps):
            continue
        gone = {whole for word in deleted(command) for whole in wholes(command, word)}
        lost = {heap for heap in heaps if _is_in(command, heap, gone)}
        heaps -= lost
        targets = moved_to(command) if moves else []
        kept = [w for w in targets if places.of(command, w, follow=True) <= {"inside", "workspace"}]
        if lost and not kept:
            yield command
        elif lost or places.workspace in gone:
            heaps |= {command.disk.real_path(command.absolute(word)) for word in kept}
