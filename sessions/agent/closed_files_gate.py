"""The file scope gate of a person's own Claude Code, which has no workspace and no sandbox."""

import re

from hooks_registry.analysis.paths.touches import touches
from hooks_registry.calls import PASS, Answer, Call, Judge, deny
from hooks_registry.facts.scope import FileScope

_PROCESS_SECRETS = re.compile(r"/proc/[^/]+/(task/[^/]+/)?(environ|mem)")


def closed_files_gate(scope: FileScope) -> Judge:
    """Denies any tool, Bash included, the spec's `files.denied` and Hookboard's own files."""

    def judge(call: Call) -> Answer:
        for touch in touches(call):
            for path in touch.paths:
                if scope.is_denied(path):
                    state = "is off limits in this run"
                elif scope.is_protected(path):
                    state = "belongs to Hookboard"
                elif _PROCESS_SECRETS.fullmatch(path):
                    state = "holds a running program's secrets"
                else:
                    continue
                shown = scope.shown(touch.paths[0])
                if touch.through:
                    return deny(
                        f"The folder {scope.shown(touch.through)} holds {shown}, which {state}. "
                        "Name only the files that you need, or exclude that one."
                    )
                if path != touch.paths[0]:
                    shown += f" (really {scope.shown(path)})"
                return deny(f"{shown} {state}. Carry on without it.")
        return PASS

    return judge
