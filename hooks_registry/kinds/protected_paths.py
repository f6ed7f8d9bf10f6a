"""Keeps files off limits or read-only, whichever tool reaches them."""

import os
from collections.abc import Callable, Iterator
from functools import cache

from pydantic import Field, field_validator

from hooks_registry.analysis.paths.closing import find_covered
from hooks_registry.analysis.paths.defaults import LOOK_ALIKES, SECRETS, STORED_BY_TOOLS
from hooks_registry.analysis.paths.path_lists import IsFolder, PathList
from hooks_registry.analysis.paths.throwaway import throwaway_paths
from hooks_registry.analysis.paths.touches import Touch, is_masked, touches
from hooks_registry.analysis.shell import read_shell
from hooks_registry.calls import PASS, Answer, Call, deny
from hooks_registry.errors import Location
from hooks_registry.facts.scope import within
from hooks_registry.kind import Config, Kind, Surroundings
from hooks_registry.links import Closed, Link
from hooks_registry.registry.schema import Lines
from hooks_registry.registry.typed_entries import path_flaw, unquoted

Finder = Callable[[str, str, IsFolder], str | None]


class ProtectedPaths(Config):
    common_secrets: bool = Field(
        True,
        title="Protect common secrets",
        description=".env and .envrc files (not examples), private keys, and cloud and registry "
        "credentials.",
    )
    off_limits: Lines = Field(
        [],
        max_length=500,
        description="Never read or changed. One path or glob a line; a name alone is found in "
        "any folder.",
        examples=[["secrets/", "config/production.yml"]],
    )
    read_only: Lines = Field(
        [],
        title="Read-only",
        max_length=500,
        description="Read, but never changed.",
        examples=[["*.lock", ".github/workflows"]],
    )
    exceptions: Lines = Field(
        [],
        max_length=500,
        description="Left unprotected, even if another entry covers them.",
        examples=[[".env.test"]],
    )

    @field_validator("off_limits", "read_only", "exceptions")
    @classmethod
    def _usable(cls, entries: list[str]) -> list[str]:
        entries = [unquoted(entry) for entry in entries]
        for entry in entries:
            if entry.startswith("!"):
                raise ValueError(f"{entry} is negated. List {entry[1:]} under exceptions instead.")
            if ", " in entry:
                raise ValueError(f"A comma does not separate {entry}. Give one a line.")
            if not entry or len(entry) > 1000 or entry.count("{") > 2:
                raise ValueError("An entry has 1 to 1,000 characters, and at most two {…} groups.")
        return entries

    def flaws(self) -> Iterator[tuple[Location, str]]:
        for key in ("off_limits", "read_only", "exceptions"):
            yield from (((key,), flaw) for flaw in map(path_flaw, getattr(self, key)) if flaw)

    def summary(self) -> str:
        common = [".env files, private keys, credentials"] if self.common_secrets else []
        parts = [
            f"{', '.join(entries)} {state}"
            for entries, state in (
                ([*common, *self.off_limits], "off limits"),
                (self.read_only, "read-only"),
            )
            if entries
        ]
        but = f", except {', '.join(self.exceptions)}" if self.exceptions else ""
        return f"Keeps {', and '.join(parts)}{but}." if parts else "Protects no files."


class _Protection:
    def __init__(self, config: ProtectedPaths, surroundings: Surroundings) -> None:
        workspace = surroundings.workspace
        self.workspace = str(workspace)
        self.boxed = surroundings.boxed
        self.common = PathList(SECRETS if config.common_secrets else (), workspace)
        self.look_alikes = PathList(LOOK_ALIKES, workspace, forbidding=False)
        self.closed = PathList(config.off_limits, workspace)
        self.frozen = PathList(config.read_only, workspace)
        self.exceptions = PathList(config.exceptions, workspace, forbidding=False)

    def off_limits(self, path: str, home: str, is_folder: IsFolder) -> str | None:
        entry = self.closed.find(path, home, is_folder)
        if entry is None and (entry := self._common(path, home, is_folder)):
            entry = None if self.look_alikes.find(path, home, is_folder) else entry
        return None if entry is None or self.exceptions.find(path, home, is_folder) else entry

    def _common(self, path: str, home: str, is_folder: IsFolder) -> str | None:
        entry = self.common.find(path, home, is_folder)
        if entry or not self.common or within(path, self.workspace):
            return entry
        short = f"~{path.removeprefix(home)}" if within(path, home) else path
        is_stored = STORED_BY_TOOLS.fullmatch(short) and not is_folder(path)
        return "a tool's stored credentials" if is_stored else None

    def read_only(self, path: str, home: str, is_folder: IsFolder) -> str | None:
        entry = self.frozen.find(path, home, is_folder)
        return None if entry is None or self.exceptions.find(path, home, is_folder) else entry

    def judge(self, call: Call) -> Answer:
        throwaway = cache(lambda: throwaway_paths(call, self.workspace))
        for touch in touches(call):
            for path in touch.paths:
                where = (path, call.home_for(path), call.disk.is_folder)
                entry = None if touch.seeds else self.off_limits(*where)
                if entry and path in throwaway():
                    entry = self.closed.find(*where)
                if entry and not (self.boxed and is_masked(call, touch, self.workspace)):
                    instead = "Work from an example file, or say which values you need."
                    return self._denial(touch, path, f"off limits ({entry})", instead)
                if touch.writes and (entry := self.read_only(*where)):
                    instead = "You may read it. If it must change, describe the change instead."
                    return self._denial(touch, path, f"read-only ({entry})", instead)
        if unreadable := read_shell(call).unreadable:
            return Answer(
                "ask",
                f"This command line cannot be read: {unreadable[0]}. It might reach a protected "
                "file, so write the commands out plainly.",
                unsure=True,
            )
        return PASS

    def closes(self) -> Closed:
        home = os.path.expanduser("~")

        def found(finder: Finder, lists: list[PathList], but: list[PathList]) -> tuple[str, ...]:
            return find_covered(
                self.workspace, lists, lambda p: finder(p, home, os.path.isdir), but
            )

        return Closed(
            found(self.off_limits, [self.closed, self.common], [self.exceptions, self.look_alikes]),
            found(self.read_only, [self.frozen], [self.exceptions]),
        )

    def _denial(self, touch: Touch, path: str, state: str, instead: str) -> Answer:
        shown = self._shown(path)
        if touch.through:
            return deny(
                f"The folder {self._shown(touch.through)} holds {shown}, which is {state}. Name "
                "only the files that you need, or exclude that one. The Grep tool omits it."
            )
        if path != touch.paths[0]:
            shown = f"{self._shown(touch.paths[0])} leads to {shown}, which"
        return deny(f"{shown} is {state}. {instead}")

    def _shown(self, path: str) -> str:
        return "." if path == self.workspace else path.removeprefix(f"{self.workspace}/")


def build(config: ProtectedPaths, surroundings: Surroundings) -> Link:
    protection = _Protection(config, surroundings)
    home = os.path.expanduser("~")
    return Link(
        judge=protection.judge,
        closes=protection.closes,
        is_off_limits=lambda path: bool(protection.off_limits(path, home, os.path.isdir)),
        explains_refusals=True,
    )


KIND = Kind(
    name="protected_paths",
    title="Protected paths",
    description="Keeps secrets and files that you name off limits or read-only, for every tool.",
    config=ProtectedPaths,
    build=build,
)
