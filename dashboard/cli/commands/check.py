"""`hookboard check`: judge calls from stdin. Needs no server, database or data folder."""

import json
import os
import sys
from pathlib import Path

from dashboard.installation import protected_paths
from hooks_registry.errors import HookboardError
from sessions.configuration.files.check import check_calls

BAD_INPUT = 2


def run(*, file: Path, spec: str, workspace: Path) -> int:
    try:
        with open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False) as lines:
            for decision in check_calls(file, spec, workspace, lines, protected_paths()):
                print(json.dumps(decision), flush=True)
    except (HookboardError, UnicodeDecodeError) as error:
        print(f"hookboard: {error}", file=sys.stderr)
        return BAD_INPUT
    except BrokenPipeError:
        # The reader, such as `head`, has enough. Keep the last flush from complaining.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
