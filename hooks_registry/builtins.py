TERMINAL_BUILT_INS = [one for one in BUILT_INS if one.name in ("transcript", "file_scope", "step")]
"""A person's own Claude Code keeps its tools and subagents, and has a plan mode of its own."""
