#!/usr/bin/env python
"""The `hookboard` commands, and Django's own."""

import os
import sys

from django.core.management import execute_from_command_line

from dashboard.cli.main import COMMANDS, build_parser, main


def is_for_hookboard(command: str, *arguments: str) -> bool:
    if command == "check":
        # Django has a `check` too. Hookboard's is the one with a spec.
        return any(argument.startswith("--spec") for argument in arguments)
    return command in COMMANDS


if __name__ == "__main__":
    words = sys.argv[1:] or ["help"]
    if is_for_hookboard(*words):
        sys.exit(main())
    if words in (["help"], ["--help"], ["-h"]):
        build_parser().print_help()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
    execute_from_command_line(sys.argv)
