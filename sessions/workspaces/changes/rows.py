"""Differences as rows. Contents are masked before they are compared, so no encoding hides one."""

import os
import re
from dataclasses import replace

from hooks_registry.secrecy.masking import Masker
from sessions.models.changes import ChangedFile
from sessions.workspaces.changes.comparison import Difference
from sessions.workspaces.changes.git_store import FileVersion, GitStore

_INDEX_LINE = re.compile(rb"(?m)^index .*\n")


def printable(path: str) -> str:
    """A path that fits a text column and a URL, whatever bytes it has."""
    text = os.fsencode(path).decode(errors="backslashreplace")
    return re.sub(r"[\x00-\x1f\x7f]", lambda found: f"\\x{ord(found[0]):02x}", text)


def file_rows(
    differences: list[Difference], scratch: GitStore, masker: Masker
) -> list[ChangedFile]:
    clear = sorted(differences, key=lambda each: os.fsencode(each.path))
    paths = distinct([masker.text(each.path) for each in clear])
    masked = [
        replace(each, path=path, old=_masked(each.old, masker), new=_masked(each.new, masker))
        for each, path in zip(clear, paths, strict=True)
    ]
    patches = _patches(masked, scratch)
    exact = _patches([a for a, b in zip(clear, masked, strict=True) if a != b], scratch)
    keys = distinct([printable(path) for path in paths])
    rows = []
    for number, (real, shown, key) in enumerate(zip(clear, masked, keys, strict=True), 1):
        patch = patches.get(shown.path, b"")
        content = shown.new.content if shown.new else b""
        binary = b"\nGIT binary patch\n" in patch or b"\0" in content[:8000]
        hunks = b"".join(part.partition(b"\n@@")[2] for part in patch.split(b"\ndiff --git "))
        # A secret far from every hunk leaves the patch as it would have been.
        patch_masked = real.path in exact and (
            _INDEX_LINE.sub(b"", exact[real.path]) != _INDEX_LINE.sub(b"", patch)
        )
        rows.append(
            ChangedFile(
                number=number,
                path=key,
                status=shown.status,
                ignored=shown.ignored,
                old_mode=f"{shown.old.mode:o}" if shown.old else "",
                mode=f"{shown.new.mode:o}" if shown.new else "",
                binary=binary,
                additions=hunks.count(b"\n+"),
                deletions=hunks.count(b"\n-"),
                size=len(content),
                content=content,
                content_masked=real.new != shown.new,
                patch=patch,
                patch_masked=patch_masked,
            )
        )
    return rows


def _masked(version: FileVersion | None, masker: Masker) -> FileVersion | None:
    if version is None:
        return None
    text = masker.text(version.content.decode(errors="surrogateescape"))
    content = text.encode(errors="surrogateescape")
    return version if content == version.content else FileVersion(version.mode, content)


def _patches(differences: list[Difference], scratch: GitStore) -> dict[str, bytes]:
    counted = [each for each in differences if not each.ignored]
    return scratch.patches(
        {each.path: each.old for each in counted if each.old},
        {each.path: each.new for each in counted if each.new},
    )


def distinct(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        free, count = name, 1
        while free in taken:
            count += 1
            free = f"{name} ({count})"
        taken[free] = None
    return list(taken)
