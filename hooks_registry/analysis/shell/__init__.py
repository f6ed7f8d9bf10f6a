"""Turns a command line into the commands it would run. Nothing here runs anything.

`scanning` and `quoting` parse the line into `syntax`. `walker` and `control_flow` then follow every
path through it, and produce the types in `reading`.
"""

from hooks_registry.analysis.shell.arguments import ParsedOptions, parse_options
from hooks_registry.analysis.shell.reading import (
    NAME,
    UNKNOWN,
    Reading,
    Redirect,
    ShellCommand,
    Word,
)
from hooks_registry.analysis.shell.walker import read_line, read_shell

__all__ = [
    "NAME",
    "UNKNOWN",
    "ParsedOptions",
    "Reading",
    "Redirect",
    "ShellCommand",
    "Word",
    "parse_options",
    "read_line",
    "read_shell",
]
