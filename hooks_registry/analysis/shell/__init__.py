"""Turns a command line into the commands it would run. Nothing here runs anything."""

from hooks_registry.analysis.shell.lines import read_line, read_shell
from hooks_registry.analysis.shell.options import Options, parse_options
from hooks_registry.analysis.shell.reading import NAME, UNKNOWN, Command, Reading, Redirect, Word

__all__ = [
    "NAME",
    "UNKNOWN",
    "Command",
    "Options",
    "Reading",
    "Redirect",
    "Word",
    "parse_options",
    "read_line",
    "read_shell",
]
