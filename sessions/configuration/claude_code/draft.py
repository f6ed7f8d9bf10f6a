"""The spec and hooks that a Claude Code import is building, with its warnings."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hooks_registry.errors import HookboardError, Invalid
from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.claude_code.secret_detection import (
    REFERENCE,
    is_credential,
    names_a_credential,
)
from sessions.specs.definition import HookUse, SpecDefinition
from sessions.specs.field_types import API_KEY_SECRET

_FOLDERS = dict.fromkeys(("CLAUDE_PROJECT_DIR", "PWD", "workspaceFolder"), "{workspace}")
_FOLDERS |= dict.fromkeys(("HOME", "userHome"), "{home}")
_OF_THE_MACHINE = ("PATH", "USER", "LOGNAME", "SHELL", "LANG", "TMPDIR")


@dataclass
class ImportDraft:
    name: str
    folder: Path | None = None
    """Where the project lies. None for one that was uploaded."""
    spec: dict[str, Any] = field(default_factory=dict)
    hooks: list[HookDefinition] = field(default_factory=list)
    uses: list[HookUse] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    credentials: dict[str, str] = field(default_factory=dict, repr=False)
    """Literal values by their secrets' names, kept only to see that none is passed on."""

    def leave_out(self, where: str, why: str) -> None:
        self.left_out.append(f"{where}: {why}")

    def refusal(self, where: str, why: str) -> HookboardError:
        return HookboardError(
            f"{where}: {why} Without it the spec would be looser than the project. Mend it, or "
            "import a copy of the file without it."
        )

    def problem_with(self, **fields: Any) -> str | None:
        """Why a spec cannot have these fields, if it cannot."""
        try:
            SpecDefinition.parse({"name": self.name, **fields})
        except Invalid as error:
            return first_problem(error)
        return None

    def add_hook(
        self, suffix: str, kind: str, config: dict[str, Any], where: str, observe: bool = False
    ) -> HookDefinition:
        hook = HookDefinition.parse(
            {
                "name": f"{self.name[: 63 - len(suffix)]}-{suffix}",
                "kind": kind,
                "description": f"From Claude Code: {where}"[:500],
                "config": config,
            }
        )
        self.hooks.append(hook)
        self.uses.append(HookUse(name=hook.name, observe=observe))
        return hook

    def secret_for(self, value: str, wanted: str, where: str) -> str:
        """The name under which a literal credential is to be stored."""
        name = stem = re.sub(r"^(?=\d)|\W", "_", wanted, flags=re.ASCII)[:60]
        number = 1
        while name == API_KEY_SECRET or self.credentials.setdefault(name, value) != value:
            number += 1
            name = f"{stem}_{number}"
        self.warnings.append(
            f"{where} holds a credential, which was not copied. "
            f"Store it in Settings as the secret {name}."
        )
        return name

    def with_known_variables(self, text: str) -> str:
        """With each ${NAME} filled in that is no secret: a folder, or a plain variable."""
        known = {name: os.environ[name] for name in _OF_THE_MACHINE if name in os.environ}
        known |= {name: value for name, value in self.spec["env"].items() if "$" not in value}
        known |= _FOLDERS
        return REFERENCE.sub(lambda found: known.get(found[1], found[0]), text)

    def with_references(self, key: str, value: str, owner: str, where: str) -> str:
        """A variable or header, with ${NAME} in place of any credential."""

        def settle(found: re.Match[str]) -> str:
            name, default = found.groups()
            keep = default is None or names_a_credential(key) or is_credential(name, default)
            return f"${{{name}}}" if keep else default

        value = REFERENCE.sub(settle, self.with_known_variables(value))
        # Such as GOOGLE_APPLICATION_CREDENTIALS, which only says where a credential is.
        if re.fullmatch(r"\{(workspace|home)\}[\w./-]*", value):
            return value
        scheme = re.match(r"(?i)(bearer|basic|token) +|", value)
        prefix = scheme[0] if scheme else ""
        rest = value.removeprefix(prefix)
        literal = REFERENCE.sub("", rest)
        if not is_credential(key, f"{prefix}{literal}" if literal else ""):
            return value
        return f"{prefix}${{{self.secret_for(rest, f'{owner}_{key}'.upper(), where)}}}"


def first_problem(error: Invalid) -> str:
    return next(iter(error.problems.values())).rstrip(".") + "."
