"""The person's arguments for Claude Code, without those that would drop the hooks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hooks_registry.errors import HookboardError
from sessions.agent.terminal.settings_files import parse_settings

_DROPS_HOOKS = "can switch the hooks off"
_ELSEWHERE = "runs the session outside this process, where its hooks cannot follow"
_REFUSED = {
    **dict.fromkeys(["--bare", "--safe-mode", "--managed-settings"], _DROPS_HOOKS),
    **dict.fromkeys(["--bg", "--background", "--tmux", "--desktop"], _ELSEWHERE),
    **dict.fromkeys(["--cloud", "--remote", "--environment"], _ELSEWHERE),
}
_REFUSED_COMMANDS = ("agents", "attach", "respawn", "remote-control", "ultrareview")


@dataclass
class Arguments:
    """What is passed on to the CLI, and the `--settings` that Hookboard's are merged with."""

    passed_on: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    prints: bool = False
    """Whether `-p` is among them."""

    @classmethod
    def read(cls, given: Sequence[str]) -> "Arguments":
        read, words, before = cls(), iter(given), ""
        for word in words:
            name, has_value, value = word.partition("=")
            if word == "--":
                read.passed_on += [word, *words]
            elif name in _REFUSED:
                raise HookboardError(f"Leave out {name}: it {_REFUSED[name]}.")
            elif word in _REFUSED_COMMANDS and not before.startswith("-"):
                raise HookboardError(f"`claude {word}` {_ELSEWHERE}.")
            elif name == "--settings":
                # As in the CLI, the last one counts.
                read.settings = _settings(value if has_value else next(words, ""))
            else:
                read.prints |= word in ("-p", "--print", "-cp", "-pc")
                read.passed_on.append(word)
            before = word
        return read


def _settings(given: str) -> dict[str, Any]:
    try:
        is_json = given.lstrip().startswith("{")
        return parse_settings(given if is_json else Path(given).expanduser().read_bytes())
    except (OSError, ValueError) as error:
        raise HookboardError(f"--settings needs a JSON object, or a file of one: {error}") from None
