"""The function hooks that the form offers to start from."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import yaml

from hooks_registry.registry.definitions import HookDefinition

_TITLES = {
    "only-these-sites": "Only these sites",
    "audit-line": "An audit line for every call",
    "only-these-packages": "Only these packages",
    "no-outbound-after-reading": "No outbound call after reading these files",
    "tests-before-finishing": "Tests must pass before finishing",
    "no-personal-data": "No personal data in what is written",
}


@dataclass(frozen=True)
class StartingPoint:
    """A whole hook with its examples, for people to adapt."""

    title: str
    hook: HookDefinition


@cache
def starting_points() -> dict[str, StartingPoint]:
    """By the hook's name. Each is a hook file, which `hookboard test` and an import take too."""
    return {name: StartingPoint(title, _hook(name)) for name, title in _TITLES.items()}


def _hook(name: str) -> HookDefinition:
    file = files("hooks_registry") / "starting_points" / f"{name}.yaml"
    [hook] = yaml.safe_load(file.read_text(encoding="utf-8"))["hooks"]
    return HookDefinition.parse(hook)
