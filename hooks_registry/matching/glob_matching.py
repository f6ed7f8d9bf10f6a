"""Matching a glob that an agent wrote, and that may therefore be of any length."""

from fnmatch import fnmatchcase


def matches_glob(text: str, pattern: str) -> bool:
    # Each unclosed `[` stands for itself, and makes fnmatch read the rest of the pattern again.
    unclosed = pattern.count("[", pattern.rfind("]") + 1)
    return unclosed <= text.count("[") and fnmatchcase(text, pattern)
