"""The configurations of the kinds that speak Claude Code's hook protocol."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict, Field, ValidationInfo, field_validator

from hooks_registry.analysis.hosts import url_host
from hooks_registry.errors import Location
from hooks_registry.facts.tools import in_its_case, spelt_right
from hooks_registry.kind import CALLBACKS, Config, offered
from hooks_registry.matching.permission_rules import parse_rule
from hooks_registry.protocol.wire import names_in
from hooks_registry.registry.schema import Lines, Text, Words
from hooks_registry.registry.typed_entries import unquoted

HookEvent = Literal[
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "UserPromptSubmit",
    "SessionStart",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "SessionEnd",
]
VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")

_ABOUT_TOOLS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
_MOMENTS = {
    "PreToolUse": "before each {}call",
    "PostToolUse": "after each {}call",
    "PostToolUseFailure": "after each failed {}call",
    "UserPromptSubmit": "on each message",
    "SessionStart": "at each {}session start",
    "Stop": "when the agent wants to finish",
    "SubagentStop": "when a {}subagent wants to finish",
    "SubagentStart": "when a {}subagent starts",
    "PreCompact": "before each {}compaction of the conversation",
    "SessionEnd": "at each {}session end",
}
_PLUGIN_ROOT = re.compile(r"\$(CLAUDE_PLUGIN_ROOT\b|\{CLAUDE_PLUGIN_ROOT\})")


def _secret_names(names: list[str]) -> list[str]:
    for name in names:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name):
            raise ValueError(f"{name} is not a secret's name. Use letters, digits and underscores.")
    return names


def _tidied(matcher: str) -> str:
    """`bash`, `"Bash"` and `Write Edit` would match no tool."""
    if not names_in(bare := unquoted(matcher)):
        return matcher
    return re.sub(r"[\w-]+", lambda name: in_its_case(name[0]), re.sub(r"\b +\b", "|", bare))


def _matcher(typed: str, info: ValidationInfo) -> str:
    matcher = typed.strip()
    events = [info.data.get("event"), *info.data.get("other_events", ())]
    if any(event in _ABOUT_TOOLS for event in events):
        matcher = _tidied(matcher)
    try:
        re.compile("" if matcher == "*" else matcher)
    except re.error as error:
        raise ValueError(
            f"This is no regular expression ({error}). Write Bash, Edit|Write or mcp__db__.*"
        ) from None
    return matcher


SecretNames = Annotated[Words, AfterValidator(_secret_names)]
Matcher = Annotated[str, AfterValidator(_matcher)]


def moment(event: str, matcher: str) -> str:
    """When a hook runs, such as "before each Bash call"."""
    return _MOMENTS[event].format("" if matcher in ("", "*") else f"{matcher} ")


def tool_matcher_warning(matcher: str) -> str:
    """No error, as the CLI may have tools that are not known here."""
    if re.fullmatch(r"[A-Z]\w+\([^|]*[ *:/][^|]*\)", matcher):
        return "Its matcher is a permission rule, but only sees a tool's name."
    try:
        spelt_right(names_in(matcher))
    except ValueError as error:
        return f"Check its matcher. {error}"
    return ""


class EventHook(Config):
    # First among a kind's bases, which puts these fields after the other's in a form.
    event: HookEvent = Field("PreToolUse", description="Stop is when the agent wants to finish.")
    matcher: Matcher = Field(
        "",
        max_length=1000,
        description="Tool names or a regular expression; for SessionStart, startup, resume or "
        "compact; for a subagent's events, its name. Leave empty for all.",
        examples=["Edit|Write"],
    )
    only_if: str = Field(
        "",
        description="One permission rule, as in Claude Code's “if”. The hook runs only on the "
        "calls that it may match.",
        examples=["Bash(git push *)"],
        json_schema_extra={"only_when": {"event": list(_ABOUT_TOOLS)}},
    )
    timeout: float = Field(60, gt=0, le=86_400, description="In seconds.")
    on_error: Literal["deny", "warn"] = Field(
        "deny",
        description="After a crash, a timeout or a malformed answer. Warn records it and goes on, "
        "as Claude Code does.",
    )

    @field_validator("only_if")
    @classmethod
    def _one_rule(cls, typed: str, info: ValidationInfo) -> str:
        if not (text := unquoted(typed.strip())):
            return ""
        if info.data.get("event", "PreToolUse") not in _ABOUT_TOOLS:
            raise ValueError(f"A rule selects calls, so it needs {' or '.join(_ABOUT_TOOLS)}.")
        if flaw := parse_rule(text).flaw:
            raise ValueError(flaw)
        return text

    def _sentence(self, does: str) -> str:
        when = moment(self.event, self.matcher)
        when += f" that matches {self.only_if:.160}" if self.only_if else ""
        lenient = " If it fails, that is only a warning." if self.on_error == "warn" else ""
        return f"{self.matcher_warning} {does} {when}.{lenient}".strip()

    @property
    def matcher_warning(self) -> str:
        return tool_matcher_warning(self.matcher) if self.event in _ABOUT_TOOLS else ""


class _Command(Config):
    command: Text = Field(
        description="Gets the event as JSON on stdin, and blocks with exit status 2 or JSON. "
        "The agent cannot change the scripts that it names.",
        examples=['"$CLAUDE_PROJECT_DIR"/.claude/hooks/check.sh'],
    )

    @field_validator("command")
    @classmethod
    def _not_blank(cls, command: str) -> str:
        if not command.strip():
            raise ValueError("Give the command to run.")
        return command.strip()


class Command(EventHook, _Command):
    secrets: SecretNames = Field(
        [],
        description="Stored secrets that it gets as variables. Any of the workspace's code that "
        "it runs can read them.",
    )
    where: Literal["auto", "sandbox", "host"] = Field(
        "auto",
        title="Where it runs",
        description="Auto reads the command and its scripts, and uses the run's sandbox if they "
        "may run the workspace's code, as tests do. Reading can miss it: if unsure, choose "
        "Sandbox. On the host, such code could do all that Hookboard can.",
    )
    protect: Lines = Field(
        [],
        title="Also protect",
        description="More files or folders that the agent must not change, one a line. Tests and "
        "Makefiles stay editable unless you list them.",
        examples=[["Makefile"]],
    )
    plugin: str = Field(
        "",
        max_length=4096,
        pattern=r"^[^\x00]*$",
        title="Plugin folder",
        description="For a hook of a Claude Code plugin: the folder that it gets as "
        "CLAUDE_PLUGIN_ROOT. The agent cannot change it.",
        examples=["/srv/plugins/hookify"],
    )

    def plugin_root(self, workspace: Path) -> str:
        """The plugin's full path, or nothing for a hook that belongs to none."""
        folder = os.path.expanduser(unquoted(self.plugin.strip()))
        return os.path.normpath(workspace / folder) if folder else ""

    def flaws(self) -> Iterator[tuple[Location, str]]:
        is_set = self.plugin.strip() or "CLAUDE_PLUGIN_ROOT=" in self.command
        if _PLUGIN_ROOT.search(self.command) and not is_set:
            yield ("plugin",), "The command uses CLAUDE_PLUGIN_ROOT, so give the plugin's folder."

    @property
    def secrets_used(self) -> list[str]:
        return self.secrets

    @property
    def seal_key(self) -> str:
        """Hooks with the same one have the same scripts, and share a run's seal of them."""
        # With no plugin, the key is the one under which earlier releases stored a run's seal.
        fields = {"command", "event", "protect"} | ({"plugin"} if self.plugin else set())
        return self.model_dump_json(include=fields)

    def summary(self) -> str:
        place = {"auto": "", "sandbox": " in the sandbox", "host": " outside the sandbox"}
        return self._sentence(f"Runs “{' '.join(self.command.split()):.160}”{place[self.where]}")


class _Address(Config):
    url: str = Field(
        title="URL",
        max_length=2000,
        description="Gets the event as a JSON POST, with stored secrets masked. Redirects are not "
        "followed.",
        examples=["https://policy.example.com/hook"],
    )

    @field_validator("url")
    @classmethod
    def _http(cls, typed: str) -> str:
        url = typed.strip()
        if url_host(url) is None or re.search(r"\s", url) or urlsplit(url).port == 0:
            raise ValueError("Give an http or https URL, with no user name, password or space.")
        return url


class WebhookConfig(EventHook, _Address):
    model_config = ConfigDict(title="Webhook")  # The title that the API has published.

    headers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")], str] = Field(
        {}, description="${NAME} stands for a stored secret."
    )
    secrets: SecretNames = Field(
        [], description="Stored secrets that a header may also write as $NAME, without braces."
    )

    @field_validator("headers")
    @classmethod
    def _one_line(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not (value.strip().isascii() and value.strip().isprintable()):
                raise ValueError(f"The value of {name} must be one line of ASCII text.")
        return {name: value.strip() for name, value in headers.items()}

    @property
    def secrets_used(self) -> list[str]:
        braced = (found[1] for found in VARIABLE.finditer(" ".join(self.headers.values())))
        return list(dict.fromkeys([*self.secrets, *filter(None, braced)]))

    def summary(self) -> str:
        return self._sentence(f"Asks {url_host(self.url)}")


def _list_callbacks(schema: dict[str, Any]) -> None:
    if names := list(offered(CALLBACKS)):
        schema["enum"] = names


class _Callback(Config):
    callback: str = Field(
        description=f"An entry point in the group {CALLBACKS}, of a package installed beside "
        "Hookboard. It runs inside the worker, outside the sandbox.",
        json_schema_extra=_list_callbacks,
    )

    @field_validator("callback")
    @classmethod
    def _installed(cls, typed: str) -> str:
        if typed.strip() not in offered(CALLBACKS):
            names = ", ".join(offered(CALLBACKS)) or "none"
            raise ValueError(
                f"No installed package offers the callback {typed:.100}. Installed: {names}."
            )
        return typed.strip()


class Python(EventHook, _Callback):
    def summary(self) -> str:
        return self._sentence(f"Calls {self.callback}")
