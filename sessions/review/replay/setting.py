"""What an attempt's chain knew beside its spec and hooks."""

import sys
from typing import Any

from pydantic import BaseModel

from hooks_registry.facts.scope import Area, BoxView


class Setting(BaseModel):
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
    """Beside the spec's, from the session opener."""
    opener_hooks: list[str] = []
    """Those that judge calls, in order."""
    silent_hooks: list[str] = []
    """Those of the chain that judge no calls."""
