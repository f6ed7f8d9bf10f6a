"""A rule's test of one field of a call's input."""

import json
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

import re2
from pydantic import ConfigDict, Field, ValidationInfo, field_validator

from hooks_registry.analysis.shell import ShellCommand
from hooks_registry.calls import Call
from hooks_registry.facts.disk import machine
from hooks_registry.facts.scope import Area, areas, with_plain_brackets, within
from hooks_registry.facts.tools import ALIASES, COMMAND_FIELDS, PATH_FIELDS, PUSH_BRANCH
from hooks_registry.registry.schema import Schema
from hooks_registry.registry.typed_entries import (
    path_spellings,
    plain_text,
    tidy_path,
    trimmed,
    unquoted,
)

_ONE_LINE_FIELDS = (*PATH_FIELDS, *COMMAND_FIELDS, "command", "url")
_PHRASES = {
    "equals": ("is", "is not"),
    "one_of": ("is one of", "is not one of"),
    "contains": ("contains", "does not contain"),
    "glob": ("matches", "does not match"),
    "regex": ("matches the regex", "does not match the regex"),
}


def compile_pattern(pattern: str) -> Any:
    """RE2 takes linear time, so no pattern can stall a run."""
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(
            f"This is not a valid regex: {error.args[0].decode()}. "
            "Look-arounds and back-references are not supported."
        ) from None


def _any_of(tests: Iterable[Callable[[str], bool]]) -> Callable[[str], bool]:
    first, *others = tests
    return (lambda text: first(text) or any(test(text) for test in others)) if others else first


class Condition(Schema):
    model_config = ConfigDict(serialize_by_alias=True)

    field: str = Field(
        min_length=1, max_length=200, description="A field of the input.", examples=["file_path"]
    )
    negated: bool = Field(
        False,
        alias="not",
        title="Not",
        description="Holds when the test fails.",
        exclude_if=lambda negated: not negated,
    )
    op: Literal["equals", "one_of", "contains", "glob", "regex"] = Field(
        "equals", title="Test", description="One of takes names or globs, with commas between."
    )
    value: str = Field(
        max_length=2000, description="What to compare it with.", examples=["config/production.yml"]
    )

    @field_validator("field")
    @classmethod
    def _trimmed(cls, field: str) -> str:
        return trimmed(field)

    @field_validator("value", mode="before")
    @classmethod
    def _as_text(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, list) and info.data.get("op") == "one_of":
            return ", ".join(map(str, value))
        return json.dumps(value) if isinstance(value, int | float) else value

    @field_validator("value")
    @classmethod
    def _compiles(cls, value: str, info: ValidationInfo) -> str:
        if info.data.get("op") == "regex":
            compile_pattern(value)
        return value.strip() if info.data.get("op") == "glob" else value

    def __str__(self) -> str:
        if self.negated and self.field == "argument":
            return f"no argument {_PHRASES[self.op][0]} {self.value}"
        return f"{self.field} {_PHRASES[self.op][self.negated]} {self.value}"

    @property
    def values(self) -> list[str]:
        if self.op != "one_of":
            return [self.value]
        spaces = r"|[\s|;]" if self.field in ("program", "package") else ""
        listed = re.sub(r"^\[(.*,.*)\]$", r"\1", self.value.strip())
        parts = re.split(rf"\n|,(?![^{{]*\}}){spaces}", listed)
        return [unquoted(part) for part in parts if part.strip()]

    def _meant(self, *, allowing: bool) -> list[str]:
        """The value, and the same without what typing or YAML's `|` may have left around it."""
        if self.op == "one_of":
            globs = (self.model_copy(update={"op": "glob", "value": one}) for one in self.values)
            return [meant for one in globs for meant in one._meant(allowing=allowing)] or [""]
        tidied = self.value
        if self.field not in _ONE_LINE_FIELDS:
            return list(dict.fromkeys([tidied, plain_text(tidied)]))
        if self.op not in ("contains", "regex"):
            tidied = unquoted(tidied) if self.field in (*PATH_FIELDS, "program") else tidied.strip()
        elif not (allowing and self.field == "command"):
            # In a command, the break may be what keeps an allow from covering more.
            tidied = re.sub(r"(?<=[^\s\\|])\r?\n\Z", "", tidied)
        tidied = tidied or self.value
        meant = [self.value, tidied, plain_text(tidied)]
        # Spaces around a value are part of what a path must contain.
        if self.field in PATH_FIELDS and self.op != "regex" and tidied == tidied.strip():
            meant += [tidy_path(tidied)] if allowing else path_spellings(tidied)
        return list(dict.fromkeys(meant))

    def test(self, workspace: Path, *, every: bool, private: bool) -> Callable[[Call], bool]:
        """With `every`, all the files that a path could mean must match, not just one.

        `private` says that Hookboard chose where the workspace lies.
        """
        is_path = self.field in PATH_FIELDS
        # "Some file does not match" is the opposite of "every file matches".
        every = every != self.negated
        fits = _any_of(
            self._path_test(value, workspace, every, private) if is_path else self._text_test(value)
            for value in self._meant(allowing=every)
        )
        is_pushed = self._pushed_file_test(every) if self.field == "files" else None

        def holds(call: Call) -> bool:
            if (value := field_value(call, self.field)) is None:
                return False
            if is_pushed and call.tool_name == PUSH_BRANCH:
                return is_pushed(str(value)) != self.negated
            if is_path and isinstance(value, str):
                return (all if every else any)(map(fits, call.real_paths(value))) != self.negated
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            return fits(text) != self.negated

        return holds

    def _pushed_file_test(self, narrowly: bool) -> Callable[[str], bool]:
        """Tests a path in a commit. No link is followed, since git follows none."""
        meant = self.model_copy(update={"field": "file_path"})._meant(allowing=narrowly)
        if self.op in ("contains", "regex"):
            fits = _any_of(map(self._text_test, meant))
            return lambda path: fits(path) or fits(f"/{path}")
        if self.op == "equals":
            return {value.removeprefix("./").lstrip("/") for value in meant}.__contains__
        globs = [
            Area("/", glob if "/" in value else f"**/{glob}")
            for value in meant
            for glob in with_plain_brackets(value.removeprefix("./").strip("/"))
        ]
        return lambda path: any(area.holds(f"/{path}") for area in globs)

    def word_test(self) -> Callable[[str], bool]:
        fits = _any_of(map(self._text_test, self._meant(allowing=False)))
        return lambda text: fits(text) != self.negated

    def command_test(self) -> Callable[[ShellCommand], bool]:
        fits = self.word_test()
        if self.field == "program":
            return lambda command: fits(command.program)
        if self.field == "argument":
            enough = all if self.negated else any
            return lambda command: enough(fits(word.text) for word in command.arguments)
        return lambda command: fits(" ".join(word.text for word in command.arguments))

    def _text_test(self, value: str) -> Callable[[str], bool]:
        if self.op == "regex":
            pattern = compile_pattern(value)
            return lambda text: pattern.search(text) is not None
        if self.op in ("glob", "one_of"):
            return lambda text: fnmatchcase(text, value)
        return value.__eq__ if self.op == "equals" else lambda text: value in text

    def _path_test(
        self, value: str, workspace: Path, narrowly: bool, private: bool
    ) -> Callable[[str], bool]:
        if self.op == "equals":
            return machine().resolve(workspace / machine().expand(value)).__eq__
        if self.op in ("glob", "one_of"):
            anywhere = value.startswith("**/") or "/" not in value
            pattern = "**/" + value.removeprefix("**/") if anywhere else value
            inside = areas([pattern], workspace, forbidding=not narrowly)
            outside = (Area("/", pattern),) if anywhere else inside
            return lambda path: any(
                area.holds(path) for area in (inside if within(path, str(workspace)) else outside)
            )
        fits, root = self._text_test(value), str(workspace).rstrip("/")
        names = self._absolute_test(value, root, private)
        # A denial may name a person's own folder, as in `shop/config/`, if it goes on into it.
        reaches_in = not (private or narrowly or fits(f"{root}/"))

        def holds(path: str) -> bool:
            if not within(path, root):
                return fits(path)
            # The folders that the workspace lies in are the server's, and not the project's.
            inside = path[len(root) + 1 :]
            return fits(inside) or fits(f"/{inside}") or names(path) or (reaches_in and fits(path))

        return holds

    def _absolute_test(self, value: str, workspace: str, private: bool) -> Callable[[str], bool]:
        """Whether the value spells out a path from the root of the disk."""
        pattern = compile_pattern(value) if self.op == "regex" else None

        def starts(path: str) -> bool:
            return pattern.match(path) is not None if pattern else path.startswith(value)

        top = "/".join(workspace.split("/")[:2])
        # `/work` does not name /workspace, nor `/data/` the /data that holds Hookboard's folders.
        if not value.startswith("^") and starts(f"{top}/" if private else top[:-1]):
            return lambda path: False
        # `.*hook` matches from the start too, but does not need the root's slash.
        return lambda path: starts(path) and not starts(f"_{path[1:]}")


def field_value(call: Call, field: str) -> Any:
    """None where the call has no such field."""
    value: Any = call.tool_input
    for key in ALIASES.get(call.tool_name, {}).get(field, field).split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
