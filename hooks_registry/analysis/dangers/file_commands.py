"""Deleting and overwriting files, writing to disks, and system-wide permissions."""

import re
from collections.abc import Iterator, Sequence

from hooks_registry.analysis.dangers.findings import Danger, Places, wholes
from hooks_registry.analysis.paths.operands import operands
from hooks_registry.analysis.shell import ShellCommand, Word, parse_options
from hooks_registry.analysis.shell.find_commands import FINDERS, search
from hooks_registry.facts.disk import matches_glob
from hooks_registry.facts.scope import within

# By program, the options that take a value.
_DELETERS = {
    **dict.fromkeys(["rm", "grm", "unlink", "rimraf", "srm", "trash", "trash-put"], ""),
    "shred": "-n -s --iterations --size",
    "truncate": "-s -r --size --reference",
}
_COPYING = "-t -e -S --target-directory --exclude --include --filter --rsh"
_TARGET = "-t --target-directory"
_EDITORS = ("sed", "gsed", "yq", "perl", "ruby")
_MAKERS = ("install", "ln", "touch", "curl", "wget")
_DEVICE = re.compile(r"/dev/([shv]d|xvd|nvme|mmcblk|r?disk|mapper/|md\d|dm-|loop|k?mem)")
_FORMATTERS = re.compile(
    r"(mkfs(\.\w+)?|mke2fs|mkswap|newfs\w*|blkdiscard|[cs]?[fg]disk|parted|(lv|vg|pv)remove"
    r"|wipefs -(\S*[afo]|-all)\S*|cryptsetup (luksFormat|erase|luksErase)|(zpool|zfs) destroy"
    r"|diskutil (erase|zero|partition|secureErase)\w*)( |$)"
)
_LOOKS_ONLY = re.compile(r"(\w*disk|parted) .*?(-l|--list|print|-p|--dump)( /dev/\S+)?$")
_SYSTEM = ("/etc/", "/usr/", "/bin/", "/sbin/", "/boot/", "/lib/", "/proc/sys", "/sys/")
_LEAVE = "Leave this to the user, and say what you need."
_NARROW = "Name the files to delete, inside the workspace or a temporary folder."
_DELETING = {
    "outside": Danger("deleting", "destroys files outside the workspace", _NARROW),
    "workspace": Danger("deleting", "deletes everything in the workspace", _NARROW),
    "git": Danger("git_work", "destroys the repository's own files", "Use git's commands."),
    "unknown": Danger(
        "deleting", "deletes a path that cannot be checked", _NARROW, asks=True, unsure=True
    ),
}
_LOSES_THE_MOVED = Danger(
    "deleting", "removes the folder that this line moves the whole workspace into", _NARROW, True
)


def findings(command: ShellCommand, places: Places) -> Iterator[Danger]:
    harmless = _harmless_to_move(command, places) if command.program == "mv" else set()
    for word in _deleted(command):
        found = places.of(command, word, follow=command.program in ("shred", "truncate"))
        yield from (_DELETING[place] for place in sorted(found - harmless) if place in _DELETING)
    for word, empties in _written(command):
        path = command.normal_path(word)
        if _DEVICE.match(path):
            yield Danger("system", "writes to a disk device", "Write to an image file instead.")
        elif not path.startswith("/dev/"):
            found = places.of(command, word, follow=True)
            if "outside" in found and path.startswith(_SYSTEM):
                yield Danger("system", "changes a system file", _LEAVE)
            elif "outside" in found and empties and command.disk.exists(path):
                yield Danger("deleting", "overwrites a file outside the workspace", _LEAVE, True)
    if _FORMATTERS.match(text := str(command)) and not _LOOKS_ONLY.match(text):
        disks = parse_options(command.arguments, "-t -L").operands
        on_image = disks and places.of(command, disks[0]) <= {"inside", "temporary"}
        if "/dev/" in text or not (on_image and "." in disks[0].text):
            yield Danger("system", "formats or repartitions a disk", _LEAVE)
    if command.program in ("chmod", "chown", "chgrp", "chattr", "setfacl"):
        yield from _permissions(command, places)
    if command.program in ("shutdown", "reboot", "poweroff", "halt"):
        yield Danger("system", "stops the machine", _LEAVE)


def losing_what_was_moved(
    commands: Sequence[ShellCommand], places: Places
) -> Iterator[tuple[ShellCommand, Danger]]:
    """Find lines such as `mv * old && rm -r old`, where each half alone is harmless."""
    heaps: set[str] = set()
    for command in commands:
        moves = command.program == "mv"
        if not (moves or heaps):
            continue
        gone = {whole for word in _deleted(command) for whole in wholes(command, word)}
        lost = {
            h for h in heaps if any(within(h, whole) or matches_glob(h, whole) for whole in gone)
        }
        heaps -= lost
        targets = _moved_to(command) if moves else []
        kept = [w for w in targets if places.of(command, w, follow=True) <= {"inside", "workspace"}]
        if lost and not kept:
            yield command, _LOSES_THE_MOVED
        elif lost or places.workspace in gone:
            heaps |= {command.disk.real_path(command.absolute(word)) for word in kept}


def _moved_to(command: ShellCommand) -> list[Word]:
    options = parse_options(command.arguments, _COPYING)
    return options.values(_TARGET) or options.operands[-1:]


def _harmless_to_move(command: ShellCommand, places: Places) -> set[str]:
    inside = all(places.of(command, word, follow=True) == {"inside"} for word in _moved_to(command))
    return {"unknown", "workspace"} if inside else {"unknown"}


def _deleted(command: ShellCommand) -> list[Word]:
    program = command.program
    if program in _DELETERS:
        return [w for w in parse_options(command.arguments, _DELETERS[program]).operands if w.text]
    if program in FINDERS:
        found, _, deletes = search(command)
        return found if deletes else []
    if program not in ("mv", "rsync"):
        return []
    options = parse_options(command.arguments, _COPYING if program == "mv" else _COPYING[3:])
    if program == "mv":
        return options.operands if options.has(_TARGET) else options.operands[:-1]
    if options.has("-n --dry-run"):
        return []
    if options.has("--remove-source-files"):
        return options.operands[:-1]
    mirrors = any(name.startswith("--del") for name, _ in options.given)
    return options.operands[-1:] if mirrors else []


def _written(command: ShellCommand) -> Iterator[tuple[Word, bool]]:
    """Each file that it writes, and whether what was there is lost."""
    yield from ((r.target, r.truncates) for r in command.redirects if r.writes)
    if command.program == "dd":
        yield from ((w.part(w.text[3:]), True) for w in command.arguments if w.text[:3] == "of=")
    elif command.program == "tee":
        options = parse_options(command.arguments)
        yield from ((word, not options.has("-a --append")) for word in options.operands)
    elif command.program in ("cp", "mv"):
        for word in parse_options(command.arguments, _COPYING).operands[1:][-1:]:
            yield word, not command.disk.is_folder(command.absolute(word))
    elif command.program == "shred":
        yield from ((word, False) for word in command.arguments)
    elif command.program in _EDITORS + _MAKERS:
        code = command.code.text if command.code else ""
        reached = operands(command.program, [word.text for word in command.arguments], code)
        for word in (Word(one.word) for one in reached if one.writes):
            # Only a file that exists can be edited, and a script such as /lib/d looks like a path.
            if command.program in _MAKERS or command.disk.exists(command.absolute(word)):
                yield word, False


def _permissions(command: ShellCommand, places: Places) -> Iterator[Danger]:
    options = parse_options(command.arguments)
    mild = options.texts[:1] in (["+x"], ["u+x"], ["600"], ["700"]) and not options.has("-R")
    if mild and all(command.absolute(w).startswith(places.home) for w in options.operands[1:]):
        return
    for word in options.operands:
        if "outside" in places.of(command, word, follow=True) and not command.remote:
            instead = "Change only the files that need it, inside the workspace."
            yield Danger("system", "changes permissions outside the workspace", instead)
