"""Holding rules against calls: conditions, and rules in Claude Code's syntax."""
