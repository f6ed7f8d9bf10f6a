"""The input of an import, and the preview of what it would change."""

import difflib
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, Field

from sessions.configuration.files.file import ConfigFile, Document


@dataclass(frozen=True)
class Incoming:
    config: ConfigFile
    document: Document | None = None
    """Where `config` was read from, so that an error can give its line."""
    warnings: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


class Change(BaseModel):
    type: Literal["hook", "spec", "baseline"]
    name: str
    action: Literal["created", "changed", "unchanged"]
    before: str = Field(description="As YAML. Empty for one that is created.")
    after: str
    used_by: list[str] = Field([], description="The stored specs that a changed hook guards.")

    @property
    def title(self) -> str:
        return "the baseline" if self.type == "baseline" else f"{self.type} {self.name}"

    def diff(self) -> list[str]:
        lines = difflib.unified_diff(self.before.splitlines(), self.after.splitlines(), lineterm="")
        return list(lines)[2:]


class Preview(BaseModel):
    changes: list[Change]
    warnings: list[str]
    left_out: list[str] = Field(description="What could not be carried over from Claude Code.")
    digest: str = Field(description="Send it back to apply exactly these changes, or get 409.")

    @property
    def changes_anything(self) -> bool:
        return any(change.action != "unchanged" for change in self.changes)

    @property
    def tally(self) -> str:
        counts = Counter[str](change.action for change in self.changes)
        return ", ".join(f"{counts[each]} {each}" for each in ("created", "changed", "unchanged"))
