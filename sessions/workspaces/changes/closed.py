"""Which files an attempt's hooks close. They stay out of the record, as denied ones do."""

from collections.abc import Callable
from pathlib import Path

from hooks_registry.kind import Surroundings
from sessions.models import Run

IsClosed = Callable[[str], bool]
"""Takes a path relative to the workspace."""


def closed_by_hooks(run: Run, root: str) -> IsClosed:
    """By the hooks' entries, so that a file counts which was made or deleted meanwhile."""
    chain = run.latest_attempt().chain
    enforcing = (hook for hook in chain if not hook.observe and not hook.definition.runs_code)
    links = (hook.link(Surroundings(Path(root))) for hook in enforcing)
    tests = [link.is_off_limits for link in links if link.is_off_limits]
    return lambda path: any(test(f"{root}/{path}") for test in tests)
