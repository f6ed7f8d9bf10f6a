"""What a run has changed since a push, from the database alone."""

import difflib
import io
import re

from sessions.models import ChangedFile, Push, PushedFile
from sessions.workspaces.changes.services import changed_files

COMPARED_LINES = 10_000
"""Past this many lines between a file's first and last change, they all show as replaced."""
_CONTEXT = 3
_HUNK = re.compile(rb"@@ -(\d+)(\S*) \+(\d+)(\S*) @@")


def is_comparable(*, push: Push) -> bool:
    """False for a push by an earlier release, which kept no files."""
    return bool(push.tree)


def paths_since(*, push: Push) -> list[str]:
    """The paths whose part of the run's patch is no longer what was pushed."""
    files = changed_files(run=push.run).filter(ignored=False)
    now = set(map(_hashable, files.values_list("path", "patch")))
    then = set(map(_hashable, push.pushed_files.values_list("path", "patch")))
    return sorted({path for path, _ in now ^ then})


def _hashable(row: tuple[str, bytes | memoryview]) -> tuple[str, bytes]:
    return row[0], bytes(row[1])


def file_since(*, push: Push, path: str) -> ChangedFile:
    """An unsaved row for one of `paths_since`. Its patch is for reading, not for `git apply`."""
    now = changed_files(run=push.run).filter(ignored=False, path=path).defer(None).first()
    then = push.pushed_files.filter(path=path).first()
    if then is None:
        return now or ChangedFile(path=path)
    old_mode, mode = then.mode, now.mode if now else then.old_mode
    binary = then.binary or bool(now and now.binary)
    if binary:
        patch = b""
    else:
        patch = _diff(bytes(then.content), bytes(now.content) if now else _original(then))
    return ChangedFile(
        path=path,
        status="deleted" if not mode else "changed" if old_mode else "added",
        old_mode=old_mode,
        mode=mode,
        binary=binary,
        additions=patch.count(b"\n+"),
        deletions=patch.count(b"\n-"),
        size=now.size if now else 0,
        patch=patch,
    )


def _lines(content: bytes) -> list[bytes]:
    return io.BytesIO(content).readlines()


def _original(file: PushedFile) -> bytes:
    """The file as the run found it, by undoing its patch."""
    # A file that became a link has a second section, which adds the link.
    patch, *link = re.split(rb"\n(?=diff --git )", bytes(file.patch))
    patch = re.sub(rb"\n\\ No newline at end of file(\n|$)", b"\0\n", patch + b"\n" * bool(link))
    new, used, inside = [] if link else _lines(bytes(file.content)), 0, False
    old: list[bytes] = []
    for line in _lines(patch):
        if hunk := _HUNK.match(line):
            start = int(hunk[3]) - (hunk[4] != b",0")
            old, used, inside = old + new[used:start], start, True
        elif inside:
            used += not line.startswith(b"-")
            old += [] if line.startswith(b"+") else [line[1:].removesuffix(b"\0\n")]
    return b"".join(old + new[used:])


def _diff(before: bytes, after: bytes) -> bytes:
    old, new = _lines(before), _lines(after)
    # difflib can take quadratic time, so it gets only the stretch that differs.
    start = max(0, _same_lines(old, new) - _CONTEXT)
    old, new = old[start:], new[start:]
    if (end := _same_lines(old[::-1], new[::-1]) - 2 * _CONTEXT) > 0:
        old, new = old[:-end], new[:-end]
    if max(len(old), len(new)) > COMPARED_LINES:
        header = b"@@ -1,%d +1,%d @@\n" % (len(old), len(new))
        lines = [header, *(b"-" + line for line in old), *(b"+" + line for line in new)]
    else:
        lines = list(difflib.diff_bytes(difflib.unified_diff, old, new))[2:]
    shown = []
    for line in lines:
        if hunk := _HUNK.match(line):
            places = (int(hunk[1]) + start, hunk[2], int(hunk[3]) + start, hunk[4])
            shown.append(b"@@ -%d%b +%d%b @@\n" % places)
        else:
            ended = line.endswith(b"\n")
            shown.append(line if ended else line + b"\n\\ No newline at end of file\n")
    return b"".join(shown)


def _same_lines(old: list[bytes], new: list[bytes]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))
