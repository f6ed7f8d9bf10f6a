"""Matching calls against rules: a rule's conditions, and rules in Claude Code's syntax."""
