"""Gathers a project's instructions for the system prompt, within the file scope."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path

from hooks_registry.facts.scope import FileScope
from hooks_registry.secrecy.redaction import storable_text
from sessions.agent.instruction_files import MAX_NAMES, find_instruction_files, text_and_imports
from sessions.isolation.reach import is_closed

MAX_BYTES = 60_000
"""The system prompt is one argument of the CLI, and an argument holds under 128 KiB."""
MAX_FILE_BYTES = 40_000
MAX_FILES = 500
MAX_HOPS = 4

_PREFACE = (
    "The project's instructions follow. A file in a subfolder applies to work in that folder, or "
    "in the one that holds its .claude folder. A file whose front matter has `paths` applies only "
    "to work on matching files. An imported file applies wherever its importer does."
)
_READ_THE_REST = "These did not fit here in full. Read each before work that it applies to: "
_MAX_LIST_BYTES = 3000
_ALWAYS_ASKED_FOR = ("CLAUDE.md", ".claude/CLAUDE.md")
# Hooks do not look for the files that they close in these, so nothing there is known to be open.
_UNCHECKED = {".git", "node_modules", "site-packages", "__pycache__"}
_ATTACHED = re.compile(r"inputs(-\d+)?/[^/]+")
# Unlike @alice, @types/node or @pytest.fixture, these are surely meant as imports.
_MEANT_AS_A_FILE = re.compile(r"(\.\.?|~)/.*|.*\.(mdx?|mdc|txt|rst|json|toml|ya?ml)")


def claude_md(scope: FileScope) -> tuple[str, list[str]]:
    """Returns the text for the system prompt, and warnings about what is cut or left out."""
    files, searched_all = find_instruction_files(scope.workspace)
    instructions = _Instructions(scope)
    for file in files:
        instructions.add(file)
    warnings = instructions.warnings()
    if not searched_all:
        warnings.append(f"Only the first {MAX_NAMES:,} names were searched for instruction files.")
    return instructions.text(), warnings


class _Instructions:
    def __init__(self, scope: FileScope) -> None:
        self._scope = scope
        self._sections: list[str] = []
        self._room = MAX_BYTES - len(_PREFACE + _READ_THE_REST) - _MAX_LIST_BYTES - 100
        self._names: dict[str, str] = {}
        """The name under which each real path was first met."""
        self._texts: dict[str, str] = {}
        """The name under which each text was passed on."""
        self._left_out: defaultdict[str, list[str]] = defaultdict(list)
        self._cut: list[str] = []

    def add(self, file: Path) -> None:
        """Adds a file and then its imports, the nearest first."""
        pending = deque([(file, "", 0)])
        while pending:
            named, importer, hops = pending.popleft()
            name, real = self._shown(named), os.path.realpath(named)
            if first := self._names.get(real):
                # A link in another folder makes the same instructions apply there too.
                if not importer and first != name and first in self._texts.values():
                    self._append(name, f"From {name}:", f"The same as {first}.")
            elif why := self._refusal(named, Path(real), hops):
                self._left_out[why].append(name)
            else:
                self._names[real] = name
                imports = self._read(real, name, importer)
                pending += ((path, name, hops + 1) for path in imports)

    def text(self) -> str:
        rest = [_READ_THE_REST + _first_bytes(_listed(self._cut, 40), _MAX_LIST_BYTES)]
        parts = [*self._sections, *(rest if self._cut else [])]
        return "\n\n".join([_PREFACE, *parts]) if parts else ""

    def warnings(self) -> list[str]:
        warnings = [
            f"{_listed(names)} was not passed on: it {why}."
            if len(set(names)) == 1
            else f"Each of {_listed(names)} was not passed on: it {why}."
            for why, names in self._left_out.items()
        ]
        if self._cut:
            warnings.append(
                f"Not all of {_listed(self._cut)} was passed on. The limit is "
                f"{MAX_FILE_BYTES:,} bytes a file, and {MAX_BYTES:,} in all."
            )
        return warnings

    def _refusal(self, named: Path, real: Path, hops: int) -> str:
        """Says why a file may not be passed on, in words that follow "it"."""
        scope, ends = self._scope, {Path(os.path.normpath(named)), real}
        if hops > MAX_HOPS:
            return f"is more than {MAX_HOPS} imports away"
        if len(self._names) + sum(map(len, self._left_out.values())) >= MAX_FILES:
            return f"comes after the first {MAX_FILES} files"
        if not all(end.is_relative_to(scope.workspace) for end in ends):
            return "is outside the workspace, or links there"
        if any(is_closed(scope, end) for end in ends):
            return "is denied"
        if any(area.holds(str(end)) for area in scope.unsearched for end in ends):
            return "is closed by a hook"
        asked_for = not hops and named == real and self._shown(real) in _ALWAYS_ASKED_FOR
        if not (asked_for or any(area.holds(str(real)) for area in scope.readable)):
            return "is not in files.readable"
        if _UNCHECKED.intersection(real.relative_to(scope.workspace).parts):
            return "is in git's own folder or a dependency"
        if not hops and _ATTACHED.fullmatch(self._shown(named)):
            return "is among the attachments"
        return "" if os.path.isfile(real) else "is missing, or is no file"

    def _read(self, real: str, name: str, importer: str) -> list[Path]:
        """Adds one file's text, and returns the files that it imports."""
        try:
            with open(real, "rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
        except OSError:
            self._left_out["cannot be read"].append(name)
            return []
        text = re.sub(r"\r\n?", "\n", storable_text(content.decode("utf-8-sig", "replace")))
        if len(content) > MAX_FILE_BYTES:
            text = _first_bytes(text, min(len(text.encode()) - 1, MAX_FILE_BYTES))
            self._cut.append(name)
        text, imports = text_and_imports(text) if self._room else (text, [])
        heading = f"From {name}, which {importer} imports:" if importer else f"From {name}:"
        if text:
            first = self._texts.setdefault(text, name)
            self._append(name, heading, text if first == name else f"The same as {first}.")
        paths = {one: Path(real).parent / re.sub("^~/", "/~/", one) for one in imports}
        return [
            path
            for written, path in paths.items()
            if _MEANT_AS_A_FILE.fullmatch(written) or os.path.isfile(path)
        ]

    def _append(self, name: str, heading: str, text: str) -> None:
        room = max(self._room - len(heading.encode()) - 4, 0)
        if kept := _first_bytes(text, room):
            self._sections.append(f"{heading}\n\n{kept}")
        self._room = room - len(text.encode()) if kept == text else 0
        if kept != text:
            self._cut.append(name)

    def _shown(self, path: Path) -> str:
        return storable_text(re.sub("^/~/", "~/", self._scope.shown(os.path.normpath(path))))


def _first_bytes(text: str, limit: int) -> str:
    """Cuts between words where it can, since half of a secret would not be masked."""
    if len(encoded := text.encode()) <= limit:
        return text
    head = encoded[:limit].decode(errors="ignore")
    return head[: max(head.rfind(" "), head.rfind("\n"))] if re.search("[ \n]", head) else head


def _listed(names: Sequence[str], most: int = 10) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"{name:.200}" for name in names[:most]) + more
