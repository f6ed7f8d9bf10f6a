"""A command hook's scripts as they were when the run began."""

import glob
import hashlib
import os
from collections.abc import Iterator
from functools import partial
from typing import Self

from pydantic import BaseModel

from hooks_registry.builtins.file_scope import WRITING_TOOLS
from hooks_registry.calls import Call
from hooks_registry.code.configs import Command
from hooks_registry.code.event_links import Unjudged
from hooks_registry.code.hook_scripts import HookScripts
from hooks_registry.facts.scope import within
from hooks_registry.kind import Surroundings
from hooks_registry.links import Closed

_AFTER_WORK = (
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SubagentStop",
    "PreCompact",
    "SessionEnd",
)
PLUGIN_SETTINGS = ".claude"
"""The workspace's folder from which plugins read their rules, as files named *.local.md."""


class Seal(BaseModel):
    """The hashes of a command hook's scripts, by which a change to them is noticed."""

    scripts: list[str]
    digests: dict[str, str]
    """The hash of each script that the agent could otherwise change."""
    folders: list[str]
    runs_other_code: bool
    relative: bool
    """Whether it finds a script by the working folder."""
    listings: dict[str, list[str]] = {}
    """The files that match each glob, where the agent could add one."""

    @classmethod
    def of(cls, config: Command, surroundings: Surroundings) -> Self:
        """The run's seal, stored on first use so that a follow-up cannot seal the agent's edits."""
        key = config.seal_key
        kept = surroundings.seals and surroundings.seals / hashlib.sha256(key.encode()).hexdigest()
        if kept and kept.exists():
            return cls.model_validate_json(kept.read_bytes())
        plugin, after_work = config.plugin_root(surroundings.workspace), config.event in _AFTER_WORK
        read = partial(
            HookScripts, config.command, surroundings, checks_work=after_work, plugin=plugin
        )
        found = read(cwd=str(surroundings.workspace))
        # As by `$(pwd)` or `git rev-parse --show-toplevel`, which follow the agent's `cd`.
        relative = found.relative or found.files != read(cwd=None).files
        found.protect(
            [*config.protect, *filter(surroundings.agent_writes, [plugin] if plugin else [])]
        )
        scripts = found.sealed()

        def exposed(path: str) -> bool:
            return surroundings.unconfined or surroundings.agent_writes(path)

        seal = cls(
            scripts=scripts,
            digests={path: _digest(path) for path in filter(exposed, scripts)},
            folders=list(filter(surroundings.agent_writes, found.folders)),
            runs_other_code=found.runs_other_code,
            relative=relative,
        )
        if plugin:
            seal._add_plugin_settings(surroundings)
        if kept:
            kept.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            kept.with_suffix(".new").write_text(seal.model_dump_json(), encoding="utf-8")
            kept.with_suffix(".new").replace(kept)
        return seal

    def _add_plugin_settings(self, surroundings: Surroundings) -> None:
        """Keeps the agent from changing a plugin's rules, and from adding one that undoes them."""
        folder = str(surroundings.workspace / PLUGIN_SETTINGS)
        pattern = f"{glob.escape(folder)}/*.local.md"
        files = sorted(glob.glob(pattern))
        self.folders.append(folder)
        # A sandbox makes the folder read-only, and then the plugin may keep its own state there.
        if surroundings.unconfined or os.path.islink(folder) or not os.path.isdir(folder):
            self.listings[pattern] = files
        else:
            files = list(filter(os.path.islink, files))
        self.digests |= {path: _digest(path) for path in files}

    def verify(self) -> None:
        changed = [path for path, digest in self.digests.items() if _digest(path) != digest]
        for pattern, files in self.listings.items():
            changed += sorted(set(glob.glob(pattern)).difference(files))
        if changed:
            raise Unjudged(
                f"was not run, because {changed[0]} has changed since this run began. Put it back "
                "as it was, or start a new run"
            )

    def closed(self) -> Closed:
        paths = dict.fromkeys(map(os.path.realpath, [*self.folders, *self.digests]))
        outermost = (
            p for p in paths if not any(p != other and within(p, other) for other in paths)
        )
        return Closed(read_only=tuple(filter(os.path.exists, outermost)))

    def written_by(self, call: Call) -> Iterator[str]:
        """The sealed files that a file tool's call would change."""
        path = call.tool_input.get(WRITING_TOOLS.get(call.tool_name, ""))
        if call.tool_name in WRITING_TOOLS and isinstance(path, str):
            for real in call.real_paths(path):
                if any(within(real, os.path.realpath(p)) for p in [*self.folders, *self.digests]):
                    yield real


def _digest(path: str) -> str:
    real = os.path.realpath(path)
    if not os.path.isfile(real):
        return f"{real} {os.path.lexists(real)}"
    try:
        with open(real, "rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        content = "unreadable"
    return f"{real} {os.access(real, os.X_OK)} {content}"
