"""The types of a spec's fields for commands, variables, secrets, skills and registries."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from hooks_registry.registry.schema import Lines, Text
from hooks_registry.registry.typed_entries import unquoted
from hooks_registry.secrecy.credential_formats import find_credentials

API_KEY_SECRET = "ANTHROPIC_API_KEY"


Preset = Literal["pypi", "npm", "crates", "go", "rubygems", "maven", "conda", "github"]
PRESET_HOSTS: dict[Preset, tuple[str, ...]] = {
    "pypi": ("pypi.org", "files.pythonhosted.org"),
    "npm": ("registry.npmjs.org", "registry.yarnpkg.com"),
    "crates": ("crates.io", "index.crates.io", "static.crates.io"),
    "go": ("proxy.golang.org", "sum.golang.org"),
    "rubygems": ("rubygems.org", "index.rubygems.org"),
    "maven": ("repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org"),
    "conda": ("conda.anaconda.org", "repo.anaconda.com"),
    "github": ("github.com", "codeload.github.com", "*.githubusercontent.com"),
}
SKILLS_PLUGIN = "hookboard"


def variable_name(name: str) -> str:
    if any(find_credentials(name)):
        raise ValueError("This looks like a secret's value. Give a name for it, such as GIT_TOKEN.")
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name):
        raise ValueError(f"{name} is not a variable's name. Use letters, digits and underscores.")
    return name


def _as_script(value: Any) -> Any:
    if not isinstance(value, list) or not all(isinstance(entry, str) for entry in value):
        return "" if value is None else value
    # `bash -e` goes on after a failing `a && b` or `! a`, and a list must not.
    checked = (f"{e}\n(exit $?)" if re.search(r"&&|^\s*!", e) else e for e in value[:-1])
    return "\n".join([*checked, *value[-1:]])


Script = Annotated[Text, AfterValidator(str.strip), BeforeValidator(_as_script)]


def _as_text(value: Any) -> Any:
    """YAML reads `CI: true` and `PORT: 8000` as a boolean and a number."""
    return str(value).lower() if isinstance(value, bool | int) else value


def _settable(name: str) -> str:
    if name.startswith("AGENT_"):
        raise ValueError(f"Hookboard uses names that start with AGENT_. Rename {name}.")
    return variable_name(name)


Variables = Annotated[
    dict[
        Annotated[str, AfterValidator(_settable)],
        Annotated[str, Field(max_length=10_000), BeforeValidator(_as_text)],
    ],
    Field(max_length=100),
]


def skill_name(folder: str) -> str:
    return PurePosixPath(folder).name


def _skill_folders(entries: list[str]) -> list[str]:
    folders = [unquoted(entry).removesuffix("/SKILL.md").rstrip("/") for entry in entries]
    names = list(map(skill_name, folders))
    for folder, name in zip(folders, names, strict=True):
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
            raise ValueError(f"{folder}: name a skill's folder with letters, digits and dashes.")
        if ".." in PurePosixPath(folder).parts:
            raise ValueError(f"{folder} has '..' in it. Give the folder's full path.")
        if names.count(name) > 1:
            raise ValueError(f"Two skills are named {name}.")
    return folders


def is_in_workspace(folder: str) -> bool:
    return not folder.startswith(("/", "~"))


SkillFolders = Annotated[Lines, AfterValidator(_skill_folders)]
