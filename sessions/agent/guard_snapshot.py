"""The facts that an attempt's guard was built on."""

import sys
from typing import Any

from pydantic import BaseModel

from hooks_registry.facts.box_view import BoxView
from hooks_registry.facts.scope import Area


class GuardSnapshot(BaseModel):
    """Stored in `Attempt.setting`, so that replay can build the same guard on any machine."""

    workspace: str
    home: str = "/~"
    """What `~` meant in a call."""
    platform: str = sys.platform
    """The worker's platform. A record without one is taken to be from this machine's."""
    machine: dict[str, Any] = {}
    """The facts that its links were built on."""
    protected: list[str] = []
    tool_results: list[Area] = []
    box: BoxView | None = None
    attachments: list[str] = []
    servers: list[str] = []
    """The names of the MCP servers that Hookboard and the session opener added."""
    opener_hooks: list[str] = []
    """The names of the session opener's PreToolUse callbacks, in order."""
    silent_hooks: list[str] = []
    """The names of the chain's hooks that judge no calls."""
    terminal: bool = False
    """Whether it guarded a person's own Claude Code, which has fewer built-ins and no sandbox."""
