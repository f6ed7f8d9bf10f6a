"""Claude Code's permission rules: `Tool` or `Tool(specifier)`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import re2

from hooks_registry.analysis.hosts import host_entry
from hooks_registry.builtins.file_scope import READING_TOOLS, SEARCHING_TOOLS, WRITING_TOOLS
from hooks_registry.facts.tools import selects, spelt_right, tool_flaw
from hooks_registry.registry.typed_entries import (
    dash_flaw,
    path_flaw,
    path_spellings,
    plain_text,
    tidy_path,
)

MAX_RULE_LENGTH = 10_000

_RULE = re.compile(r"(?P<tool>[\w*.-]+)\s*(?:\((?P<specifier>.*)\))?", re.DOTALL)
_PARAMETER = re.compile(r"\w+\s*:.+", re.DOTALL)
_BASH_PARAMETERS = ("run_in_background:", "dangerouslyDisableSandbox:")
_FAMILIES = {"Read": (*READING_TOOLS, *SEARCHING_TOOLS), "Edit": tuple(WRITING_TOOLS)}
_PATH_TOOLS = (*_FAMILIES["Read"], *_FAMILIES["Edit"])

Subject = Literal["tool", "command", "path", "domain", "name", "parameter"]


@dataclass(frozen=True, slots=True)
class PermissionRule:
    """One parsed rule, such as `Bash(npm run test:*)`."""

    text: str
    tool: str
    subject: Subject = "tool"
    """The part of a call that `specifier` is matched against."""
    specifier: str = ""
    as_typed: str = ""
    """A command before its quotes and spaces were made plain."""

    def covers_tool(self, tool: str) -> bool:
        if self.tool in _FAMILIES:
            return tool in _FAMILIES[self.tool]
        return selects([self.tool], tool)

    @property
    def flaw(self) -> str | None:
        """Why it would never match what it seems to, with the fix."""
        if re.search(r"^[^(]*\).*\b[A-Za-z]+\(", self.specifier):
            return f"{self.text:.200} looks like several rules. Give one a line."
        if self.subject == "path":
            return path_flaw(self.specifier)
        return dash_flaw(self.specifier) if self.subject == "command" else tool_flaw(self.tool)


def parse_rule(text: str) -> PermissionRule:
    """Raises a ValueError that names the rule."""
    try:
        return _parsed(text.strip())
    except ValueError as error:
        raise ValueError(f"{text:.200} is not a valid rule. {error}") from None


def _parsed(text: str) -> PermissionRule:
    if len(text) > MAX_RULE_LENGTH:
        raise ValueError(f"A rule has at most {MAX_RULE_LENGTH:,} characters.")
    if (match := _RULE.fullmatch(text)) is None:
        raise ValueError("Write Tool or Tool(specifier), such as Bash(npm run test:*).")
    tool = _tool(match["tool"])
    specifier = "*" if match["specifier"] is None else match["specifier"].strip()
    if specifier == "*":
        return PermissionRule(text, tool)
    if not specifier:
        raise ValueError(f"Its brackets are empty. Write {tool} alone for all such calls.")
    specifier = re.sub(r"\\([()])", r"\1", specifier)
    if re.search(r"\)[\"']?\s*,\s*[\"']?[A-Z]\w+\(", specifier):
        raise ValueError("It looks like several. Give one a line, or a list.")
    if tool == "Bash" and not specifier.startswith(_BASH_PARAMETERS):
        return PermissionRule(
            text, tool, "command", _command(plain_text(specifier)), _command(specifier)
        )
    if tool in _PATH_TOOLS:
        if specifier.startswith("!"):
            raise ValueError("A path cannot be negated. Use a protected_paths hook's exceptions.")
        return PermissionRule(text, tool, "path", specifier)
    if tool == "WebFetch":
        return PermissionRule(text, tool, "domain", _domain(specifier))
    if tool == "Skill" or (tool == "Agent" and not re.match(r"(model|isolation)\s*:", specifier)):
        return PermissionRule(text, tool, "name", specifier)
    if _PARAMETER.fullmatch(specifier):
        return PermissionRule(text, tool, "parameter", specifier)
    raise ValueError(f"{tool} takes no such specifier. Write {tool} alone.")


def _tool(name: str) -> str:
    if name.startswith("mcp__"):
        server, _, tool = name.removeprefix("mcp__").partition("__")
        if not server:
            raise ValueError("Name a server, as in mcp__github.")
        return f"mcp__{server}__{tool or '*'}"
    # Claude Code has these too, and they would be taken for misspellings.
    return name if name in ("TodoRead", "BashOutput") else spelt_right([name])[0]


def _command(specifier: str) -> str:
    if specifier == ":*":
        raise ValueError("Put the start of a command before :*.")
    if specifier.startswith("command:") and specifier != "command:*":
        raise ValueError("Write the command alone, as in Bash(rm *).")
    return re.sub(r"\s*:\*$", " *", specifier)


def _domain(specifier: str) -> str:
    label, _, host = (part.strip() for part in specifier.partition(":"))
    if label != "domain" or not host:
        raise ValueError("Write WebFetch(domain:example.com).")
    if "*" not in host.removeprefix("*."):
        return host_entry(host)
    if not re.fullmatch(r"[a-z0-9*._-]+", host := host.lower().rstrip(".")):
        raise ValueError(f"{host} is not a host.")
    return host


def wildcard_regex(pattern: str) -> str:
    """`*` is any text. A final ` *`, where it is the only one, also matches the words alone."""
    parts = [re.escape(part.replace("\\*", "*")) for part in re.split(r"(?<!\\)\*", pattern)]
    if len(parts) == 2 and pattern.endswith(" *"):
        return parts[0].removesuffix("\\ ") + "(?: .*)?"
    return ".*".join(parts)


def wildcard(*patterns: str) -> Callable[[str], bool]:
    """A test for these patterns. It uses RE2, as `re` is slow with many wildcards."""
    options = re2.Options()
    options.dot_nl = True
    compiled = re2.compile("|".join(map(wildcard_regex, patterns)), options)
    return lambda text: compiled.fullmatch(text.encode(errors="replace")) is not None


def domain_regex(pattern: str) -> str:
    """Only a leading `*.`, or a lone `*`, crosses dots."""
    if pattern == "*":
        return ".*"
    rest = "[^.]*".join(map(re.escape, pattern.removeprefix("*.").split("*")))
    return rf".+\.{rest}" if pattern.startswith("*.") else rest


def path_entries(specifier: str, *, forbidding: bool) -> list[str]:
    """The specifier as entries of a path list. The workspace stands for the project's root."""
    spellings = path_spellings(specifier) if forbidding else [tidy_path(specifier)]
    return [_path_entry(spelling, forbidding) for spelling in spellings]


def _path_entry(specifier: str, forbidding: bool) -> str:
    if specifier.startswith("//"):
        return specifier[1:]
    if specifier == "~" or specifier.startswith("~/"):
        return specifier
    if specifier.startswith("/"):
        return f".{specifier}"
    relative = specifier.removeprefix("./")
    name = (specifier if not forbidding else relative.removesuffix("/**")).rstrip("/")
    at_any_depth = "/" not in name and name not in ("", ".", "..", "**")
    return f"./**/{relative}" if at_any_depth else f"./{relative}"
