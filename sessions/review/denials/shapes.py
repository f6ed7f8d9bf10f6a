"""The shape of a call's input: what repeats of it have in common."""

import posixpath
import re
from typing import Any

from hooks_registry.analysis.hosts import url_host
from hooks_registry.analysis.shell import ShellCommand, read_line
from hooks_registry.analysis.shell.arguments import GIT_OPTIONS
from hooks_registry.facts.disk import Disk
from hooks_registry.facts.tools import NETWORK_ACCESS

MAX_SHAPE = 200

_PATHS = {
    **dict.fromkeys(("Read", "Write", "Edit"), "file_path"),
    "NotebookEdit": "notebook_path",
}
_NAMES = {NETWORK_ACCESS: "host", "Agent": "subagent_type", "Skill": "skill"}
_SUBCOMMANDS = {
    **dict.fromkeys(("git", "npm", "pnpm", "yarn", "bun", "npx", "pip", "pip3", "uv"), 1),
    **dict.fromkeys(("poetry", "cargo", "go", "make", "gem", "bundle", "brew", "conda"), 1),
    **dict.fromkeys(("apt", "apt-get", "dnf", "systemctl", "docker", "podman", "kubectl"), 1),
    **dict.fromkeys(("helm", "terraform", "tofu", "pulumi"), 1),
    **dict.fromkeys(("gh", "glab", "aws", "az", "gcloud"), 2),
}
"""How many words after the program name what it does."""
_WITH_VALUE = {
    "git": GIT_OPTIONS,
    "npm npx": "-C -p -w --prefix --workspace --package --loglevel",
    "pnpm yarn bun": "-C -F --dir --cwd --filter",
    "pip pip3 uv poetry": "-C -P --directory --project --python",
    "cargo go make": "-C -Z -f --directory --file --color --config",
    "apt apt-get dnf systemctl": "-H -o -t --host",
    "docker podman": "-H -c -l --host --context --config --log-level",
    "kubectl helm": "-n --namespace --context --kube-context --kubeconfig --cluster --user",
    "pulumi": "-C -s --cwd --stack",
    "gh glab": "-R --repo",
    "aws az gcloud": "-o --profile --region --output --query --project --account --subscription",
}
"""The options that may come before those words, and take the next one as their value."""
_VALUED = {
    name: options.split() for names, options in _WITH_VALUE.items() for name in names.split()
}
_FILLER = {"cd", "echo", "printf", "true", "set", "export", "head", "tail", "wc", "sleep"}
_GENERATED = re.compile(r"\d+|.*[0-9a-f]{8}-[0-9a-f-]{27}.*|[0-9a-f]{12,}")


class _NoDisk(Disk):
    """Stands in for the disk, since a shape must not depend on what is there."""

    def real_path(self, path: str) -> str:
        return path

    def is_folder(self, path: str) -> bool:
        return False

    def exists(self, path: str) -> bool:
        return False

    def glob(self, pattern: str) -> list[str]:
        return []


def shape_of(tool: str, tool_input: dict[str, Any], *, cwd: str, workspace: str) -> str:
    """What repeats of this call have in common. Empty if that is only the tool's name."""

    def text(name: str) -> str:
        value = tool_input.get(name)
        return value.strip() if isinstance(value, str) else ""

    if tool == "Bash":
        shape = _programs(text("command"), cwd)
    elif tool == "WebFetch":
        shape = url_host(text("url")) or "(no clear host)"
    elif tool in _PATHS:
        folder, name = posixpath.split(text(_PATHS[tool]))
        kind = name if name.startswith(".") else f"*{posixpath.splitext(name)[1].lower()}"
        shape = _folder(folder, cwd, workspace).removeprefix("./") + kind
    elif tool in ("Glob", "Grep"):
        pattern = text("pattern") if tool == "Glob" else ""
        # An absolute pattern overrides the path.
        fixed = posixpath.dirname(re.split(r"[*?\[{]", pattern)[0]) if pattern[:1] == "/" else ""
        shape = _folder(fixed or text("path"), cwd, workspace)
    else:
        shape = text(_NAMES[tool]) if tool in _NAMES else ""
    return shape[:MAX_SHAPE]


def has_subcommands(program: str) -> bool:
    return program in _SUBCOMMANDS


def _folder(path: str, cwd: str, workspace: str) -> str:
    """A path's folder with a final slash, without the workspace and ids that vary by run."""
    full = posixpath.normpath(path if path[:1] == "~" else posixpath.join(cwd, path))
    if f"{full}/".startswith(f"{workspace}/"):
        full = full[len(workspace) + 1 :] or "."
    parts = ("*" if _GENERATED.fullmatch(part) else part for part in full.rstrip("/").split("/"))
    return "/".join(parts) + "/"


def _programs(line: str, cwd: str) -> str:
    reading = read_line(line, folder=cwd, home="/~", disk=_NoDisk())
    commands = [command for command in reading.commands if command.program]
    telling = [command for command in commands if command.program not in _FILLER] or commands
    names = ", ".join(dict.fromkeys(map(_with_subcommands, telling)))
    return names or ("(unreadable)" if reading.fault else "(no program)")


def _with_subcommands(command: ShellCommand) -> str:
    words = [str(command.words[0]).rpartition("/")[2]]
    arguments = map(str, command.arguments)
    for argument in arguments:
        if len(words) > _SUBCOMMANDS.get(command.program, 0):
            break
        if argument in _VALUED.get(command.program, ()):
            next(arguments, None)
        elif re.fullmatch(r"[A-Za-z][\w:-]*", argument):
            words.append(argument)
    return " ".join(words)
