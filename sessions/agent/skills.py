"""A spec's skills, given to the agent as text and files and nothing more."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from hooks_registry.errors import HookboardError
from hooks_registry.facts.scope import FileScope
from hooks_registry.secrecy.redaction import storable_text
from sessions.isolation.reach import is_closed
from sessions.specs.field_types import SKILLS_PLUGIN, is_in_workspace, skill_name

MAX_SKILL_BYTES = 20 * 2**20
MAX_SKILL_FILES = 2000
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


def write_skills_plugin(
    plugin: Path, folders: Sequence[str], scope: FileScope, warnings: list[str]
) -> str:
    """A plugin with a copy of each skill and nothing else. Gives the list for the system prompt.

    A skill that is left out adds to `warnings`.
    """
    listed = ["When one of these skills fits the task, load it first with the Skill tool:"]
    shutil.rmtree(plugin, ignore_errors=True)
    (plugin / ".claude-plugin").mkdir(parents=True)
    (plugin / ".claude-plugin" / "plugin.json").write_text(
        json.dumps({"name": SKILLS_PLUGIN}), encoding="utf-8"
    )
    for folder in folders:
        source = scope.workspace / os.path.expanduser(folder)
        bounds = scope.workspace if is_in_workspace(folder) else Path(os.path.realpath(source))
        if not _is_own_file(scope, source / "SKILL.md", bounds):
            raise HookboardError(
                f"The skill {folder} has no SKILL.md, or it is denied or behind an outward link."
            )
        files = list(_skill_files(scope, source, bounds))
        keys, body = _parts((source / "SKILL.md").read_text("utf-8-sig", "replace"))
        if str(keys.get("disable-model-invocation")).lower() in ("true", "yes", "on", "1"):
            warnings.append(
                f"The skill {folder} is left out, since its disable-model-invocation keeps it from "
                "the agent. To have it followed, put its text in the prompt."
            )
            continue
        target = plugin / "skills" / skill_name(folder)
        for file in files:
            copy = target / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
            copy.chmod(0o700 if os.access(file, os.X_OK) else 0o600)
        # Its own front matter could add hooks, grant tools, change the model or start an agent.
        front = f"---\nname: {json.dumps(target.name)}\ndescription: A skill\n---\n"
        if source.parent.name == "skills":
            # The CLI would fill in this plugin, which has none of the original's other files.
            body = body.replace("${CLAUDE_PLUGIN_ROOT}", str(source.parent.parent))
        (target / "SKILL.md").write_text(front + body, "utf-8")
        said = [keys.get("description"), keys.get("when_to_use")]
        description = " ".join(part.strip() for part in said if isinstance(part, str))
        listed.append(f"- {SKILLS_PLUGIN}:{target.name}: {description:.1024}")
    return storable_text("\n".join(listed)) if listed[1:] else ""


def _is_own_file(scope: FileScope, named: Path, bounds: Path) -> bool:
    real = Path(os.path.realpath(named))
    closed = is_closed(scope, real) or is_closed(scope, named)
    closed = closed or any(area.holds(str(real)) for area in scope.unsearched)
    # The spec asked for the file of this name, and not for whatever a link there leads to.
    if real != named and bounds == scope.workspace:
        closed = closed or not any(area.holds(str(real)) for area in scope.readable)
    return real.is_relative_to(bounds) and not closed and real.is_file()


def _skill_files(scope: FileScope, source: Path, bounds: Path) -> Iterator[Path]:
    count = size = 0
    for parent, subfolders, names in os.walk(source):
        subfolders[:] = [name for name in subfolders if not name.startswith((".git", ".claude"))]
        for file in (Path(parent, name) for name in names):
            if not _is_own_file(scope, file, bounds):
                continue
            count, size = count + 1, size + file.stat().st_size
            if count > MAX_SKILL_FILES or size > MAX_SKILL_BYTES:
                raise HookboardError(
                    f"The skill {source.name} is too large. The limit is {MAX_SKILL_FILES:,} "
                    f"files and {MAX_SKILL_BYTES // 2**20} MiB."
                )
            yield file


def _parts(text: str) -> tuple[dict[str, object], str]:
    """A SKILL.md's front matter and its instructions."""
    front = _FRONT_MATTER.match(text)
    header = front[1] if front else ""
    try:
        keys = yaml.load(header, yaml.BaseLoader)
    except yaml.YAMLError:
        # Such as an unquoted description with a colon in it, which Claude Code accepts.
        keys = dict(re.findall(r"^([\w-]+):[ \t]*(.*)$", header, re.MULTILINE))
    return keys if isinstance(keys, dict) else {}, text[front.end() :] if front else text
