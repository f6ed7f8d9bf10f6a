"""A git directory of Hookboard's own. Git gets bytes from us, and never sees the workspace."""

import hashlib
import io
import itertools
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from hooks_registry.errors import HookboardError
from sessions.workspaces.sources.git import Git, GitFailed, reason

_CONFIG = {"core.compression": "1", "fastimport.unpackLimit": "0"}


class FileVersion(NamedTuple):
    mode: int
    content: bytes


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


class GitStore:
    """Runs git in a private directory to read indexes, apply ignore rules and make patches."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._git_dir = folder / "git"
        self._rules = folder / "rules"

    def contents(self, blobs: list[str]) -> dict[str, bytes]:
        """Read the blobs that earlier releases kept here for a starting point."""
        if not blobs:
            return {}
        asked = "".join(f"{blob}\n" for blob in blobs).encode()
        answer, found = io.BytesIO(self._git("cat-file", "--batch", feed=[asked])), {}
        for blob in blobs:
            size = answer.readline().split()[-1]
            if not size.isdigit():
                raise HookboardError("The run's starting point is damaged.")
            found[blob] = answer.read(int(size))
            answer.readline()
        return found

    def tracked(self, index_files: Mapping[str, bytes]) -> dict[str, str | None]:
        """The paths in a copy of an index: `index` and, if it is split, its shared parts.

        A submodule's path comes with its commit.
        """
        self._create()
        for name, content in index_files.items():
            (self._git_dir / name).write_bytes(content)
        try:
            rows = _paths(self._git("ls-files", "-z", "--sparse", "--stage"))
        except HookboardError:
            return {}  # Ignored files that it tracks are then shown as ignored.
        finally:
            for name in index_files:
                (self._git_dir / name).unlink()
        entries = (row.split("\t", 1) for row in rows)
        return {path: at.split()[1] if at.startswith("160000") else None for at, path in entries}

    def forget_rules(self) -> None:
        shutil.rmtree(self._rules, ignore_errors=True)

    def add_rules(self, folder: str, rules: bytes) -> None:
        (self._rules / folder).mkdir(parents=True, exist_ok=True)
        with (self._rules / folder / ".gitignore").open("ab") as file:
            file.write(rules.removeprefix(b"\xef\xbb\xbf") + b"\n")

    def ignored(self, paths: list[str]) -> set[str]:
        if not paths or not self._rules.exists():
            return set()
        # "./" keeps a leading colon from being read as a pathspec's magic.
        asked = b"".join(b"./%b\0" % os.fsencode(path) for path in paths)
        command = ("--work-tree=.", "check-ignore", "--no-index", "--stdin", "-z")
        answer = self._git(*command, feed=[asked], cwd=self._rules)
        return {path.removeprefix("./") for path in _paths(answer)}

    def patches(
        self, old: Mapping[str, FileVersion], new: Mapping[str, FileVersion]
    ) -> dict[str, bytes]:
        """Each differing file's part of the patch from `old` to `new`."""
        if not old and not new:
            return {}
        stream = itertools.chain(_commit(b"old", old), _commit(b"new", new))
        self._git("fast-import", "--quiet", "--force", "--depth=0", feed=stream)
        compare = ("diff-tree", "-r", "--no-renames", "refs/sides/old", "refs/sides/new")
        paths = _paths(self._git(*compare, "--name-only", "-z"))
        patch = self._git(*compare, "--patch", "--binary", "--full-index")
        sections = re.split(rb"(?m)^(?=diff --git )", patch)[1:]
        # A file that became a link has two sections, under the same first line.
        grouped = itertools.groupby(sections, lambda section: section[: section.index(b"\n")])
        return dict(zip(paths, (b"".join(group) for _, group in grouped), strict=True))

    def _create(self) -> None:
        for name in ("objects", "refs"):
            (self._git_dir / name).mkdir(parents=True, exist_ok=True)
        (self._git_dir / "HEAD").write_text("ref: refs/heads/unborn\n", encoding="utf-8")

    def _git(self, *arguments: str, feed: Iterable[bytes] = (), cwd: Path | None = None) -> bytes:
        self._create()
        env = {"GIT_DIR": str(self._git_dir), "GIT_FLUSH": "0"}
        git = Git(cwd or self._git_dir, env=env, config=_CONFIG, scratch=self._folder)
        done = git.run(*arguments, input=feed, check=False)
        # With 1, check-ignore says that nothing is ignored.
        if done.returncode not in ((0, 1) if "check-ignore" in arguments else (0,)):
            raise GitFailed(f"Git failed: {reason(done.stderr)}")
        return done.stdout


def _paths(listing: bytes) -> list[str]:
    return [os.fsdecode(path) for path in listing.split(b"\0")[:-1]]


def _commit(side: bytes, files: Mapping[str, FileVersion]) -> Iterable[bytes]:
    yield b"commit refs/sides/%b\ncommitter Hookboard <> 0 +0000\ndata 0\n" % side
    for path, (mode, content) in files.items():
        quoted = re.sub(rb'["\\\n]', lambda found: b"\\%03o" % found[0][0], os.fsencode(path))
        yield b'M %o inline "%b"\ndata %d\n%b\n' % (mode, quoted, len(content), content)
