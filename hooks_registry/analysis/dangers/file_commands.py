"""Deleting and overwriting files, writing to disks, and system-wide permissions."""

import re
from collections.abc import Iterator

from hooks_registry.analysis.dangers.actions import is_a_dry_run
from hooks_registry.analysis.dangers.findings import Danger, Places
from hooks_registry.analysis.paths.operands import operands
from hooks_registry.analysis.shell import ShellCommand, Word, parse_options
from hooks_registry.analysis.shell.find_commands import FINDERS, search

# By program, the options that take a value.
_DELETERS = {
    **dict.fromkeys(["rm", "grm", "unlink", "rimraf", "srm", "trash", "trash-put"], ""),
    "shred": "-n -s --iterations --size",
    "truncate": "-s -r --size --reference",
}
COPYING = "-t -e -S --target-directory --exclude --include --filter --rsh"
_TARGET = "-t --target-directory"
_EDITORS = ("sed", "gsed", "yq", "perl", "ruby")
_MAKERS = ("install", "ln", "touch", "curl", "wget")
_DEVICE = re.compile(r"/dev/([shv]d|xvd|nvme|mmcblk|r?disk|mapper/|md\d|dm-|loop|k?mem)")
_FORMATTERS = re.compile(
    r"(mkfs(\.\w+)?|mke2fs|mkswap|newfs\w*|blkdiscard|[cs]?[fg]disk|parted|(lv|vg|pv)remove"
    r"|wipefs -(\S*[afo]|-all)\S*|cryptsetup (luksFormat|erase|luksErase)|(zpool|zfs) destroy"
    r"|diskutil (erase|zero|partition|secureErase)\w*)( |$)"
)
# By program, the arguments with which it changes nothing.
_LOOKS_ONLY = {
    r"c?fdisk|gdisk": r"-u?lu?|-x|-s|--list(-details)?|--getsz",
    "sfdisk": r"-[ldnsgFJV]+|--(list(-free|-types)?|dump|json|verify|show-\w+)",
    "sgdisk": r"-P",
    "wipefs": r"-[a-z]*n[a-z]*",
    r"mke2fs|mkfs\.ext\d|zfs|zpool": r"-[a-zA-Z]{0,3}n[a-zA-Z]{0,3}",
    r"mkfs\.xfs|newfs\w*": "-N",
    "(lv|vg|pv)remove": "-t|--test",
    "shutdown": "-k|-c|--show",
    "reboot|poweroff|halt": "-w|--wtmp-only",
}
_ONLY_PRINTS = re.compile(
    r"(sgdisk|parted)( (/dev/\S+|-[lmspvjO]+|--(list|print|verify|script|machine|json)|print|free"
    r"|all|devices|unit \w+|(-i|--info)[ =]?\d+|align-check \w+ \d+))+|\S+ (-V|-h|--version)"
)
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


def findings(command: ShellCommand, places: Places) -> Iterator[Danger]:
    harmless = _harmless_to_move(command, places) if command.program == "mv" else set()
    for word in deleted(command):
        found = places.of(command, word, follow=command.program in ("shred", "truncate"))
        yield from (_DELETING[place] for place in sorted(found - harmless) if place in _DELETING)
    for word, empties in written(command):
        path = command.normal_path(word)
        if _DEVICE.match(path):
            yield Danger("system", "writes to a disk device", "Write to an image file instead.")
        elif not path.startswith("/dev/"):
            found = places.of(command, word, follow=True)
            if "outside" in found and path.startswith(_SYSTEM):
                yield Danger("system", "changes a system file", _LEAVE)
            elif "outside" in found and empties and command.disk.exists(path):
                yield Danger("deleting", "overwrites a file outside the workspace", _LEAVE, True)
    if _FORMATTERS.match(text := str(command)) and not _only_looks(command):
        disks = parse_options(command.arguments, "-t -L").operands
        on_image = disks and places.of(command, disks[0]) <= {"inside", "temporary"}
        if "/dev/" in text or not (on_image and "." in disks[0].text):
            yield Danger("system", "formats or repartitions a disk", _LEAVE)
    if command.program in ("chmod", "chown", "chgrp", "chattr", "setfacl"):
        yield from _permissions(command, places)
    if command.program in ("shutdown", "reboot", "poweroff", "halt") and not _only_looks(command):
        yield Danger("system", "stops the machine", _LEAVE)


def _only_looks(command: ShellCommand) -> bool:
    if is_a_dry_run(command) or _ONLY_PRINTS.fullmatch(str(command)):
        return True
    return any(
        re.fullmatch(programs, command.program) and re.fullmatch(looks, word.text)
        for programs, looks in _LOOKS_ONLY.items()
        for word in command.arguments
    )


def moved_to(command: ShellCommand) -> list[Word]:
    options = parse_options(command.arguments, COPYING)
    return options.values(_TARGET) or options.operands[-1:]


def _harmless_to_move(command: ShellCommand, places: Places) -> set[str]:
    inside = all(places.of(command, word, follow=True) == {"inside"} for word in moved_to(command))
    return {"unknown", "workspace"} if inside else {"unknown"}


def deleted(command: ShellCommand) -> list[Word]:
    program = command.program
    if program in _DELETERS:
        return [w for w in parse_options(command.arguments, _DELETERS[program]).operands if w.text]
    if program in FINDERS:
        found, _, deletes = search(command)
        return found if deletes else []
    if program not in ("mv", "rsync"):
        return []
    options = parse_options(command.arguments, COPYING if program == "mv" else COPYING[3:])
    if program == "mv":
        return options.operands if options.has(_TARGET) else options.operands[:-1]
    if options.has("-n --dry-run --list-only --only-write-batch"):
        return []
    if options.has("--remove-source-files"):
        return options.operands[:-1]
    mirrors = any(name.startswith("--del") for name, _ in options.given)
    return options.operands[-1:] if mirrors else []


def written(command: ShellCommand) -> Iterator[tuple[Word, bool]]:
    """Each file that it writes, and whether what was there is lost."""
    yield from ((r.target, r.truncates) for r in command.redirects if r.writes)
    if command.program == "dd":
        yield from ((w.part(w.text[3:]), True) for w in command.arguments if w.text[:3] == "of=")
    elif command.program == "tee":
        options = parse_options(command.arguments)
        yield from ((word, not options.has("-a --append")) for word in options.operands)
    elif command.program in ("cp", "mv"):
        for word in parse_options(command.arguments, COPYING).operands[1:][-1:]:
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
