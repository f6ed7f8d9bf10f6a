"""Where a workspace's files come from, and where its changes are pushed. Needs no Django."""

from sessions.workspaces.sources.cloning import Origin
from sessions.workspaces.sources.filling import fill_workspace

__all__ = ["Origin", "fill_workspace"]
