"""The commands that need no server, database or data folder: `check` and `test`."""

import json
import os
import sys
from pathlib import Path

from dashboard.installation import protected_paths
from hooks_registry.errors import HookboardError
from hooks_registry.secrecy.masking import Masker
from sessions.configuration.bench import Bench
from sessions.configuration.files.check import check_calls
from sessions.configuration.files.file import read_config_file

FAILED, BAD_INPUT = 1, 2


def check(*, file: Path, spec: str, workspace: Path) -> int:
    """`hookboard check`: judge calls from stdin."""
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


def test(*, file: Path, workspace: Path) -> int:
    """`hookboard test`: run a file's examples, and hold its specs to its baseline."""
    try:
        config = read_config_file(file)
        hooks = [hook for hook in config.hooks if hook.examples]
        breaches = config.baseline_breaches()
        if not (hooks or breaches):
            raise HookboardError(f"Nothing to test: no hook in {file} has `examples`.")
        if not workspace.is_dir():
            raise HookboardError(f"The workspace {workspace} is not a folder.")
    except HookboardError as error:
        print(f"hookboard: {error}", file=sys.stderr)
        return BAD_INPUT
    named = (name for hook in hooks for name in hook.typed_config().secrets_used)
    secrets = {name: os.environ[name] for name in named if name in os.environ}
    bench = Bench(True, workspace, secrets, Masker(secrets), protected_paths())
    passed, failed = 0, len(breaches)
    for breach in breaches:
        print(f"FAIL {breach}")
    for hook in hooks:
        for number, tried in enumerate(bench.try_examples(hook, hook.examples or []), 1):
            if tried.holds:
                passed += 1
                continue
            failed, example = failed + 1, tried.example
            print(f"FAIL {hook.name}, example {number}: wanted {example.verdict}, got {tried.said}")
            for step in example.steps:
                print(f"  {step}")
            if tried.reason:
                print(f"  {tried.reason}")
    print(f"{passed} passed, {failed} failed")
    return FAILED if failed else 0
