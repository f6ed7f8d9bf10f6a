"""Turning a Claude Code project into one spec with its hooks, and never a looser one."""
