"""A person's consent to the hooks that would run a server's code on their machine."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hooks_registry.errors import HookboardError
from hooks_registry.registry.definitions import ChainedHook

VARIABLE = "HOOKBOARD_TRUST_HOOKS"


def label(hook: ChainedHook) -> str:
    return f"{hook.definition.name}@{hook.version}"


@dataclass(frozen=True)
class Consents:
    """Each consent is an empty file in `folder`, named for the server and what the hook does."""

    folder: Path
    url: str

    def missing(self, chain: Iterable[ChainedHook]) -> list[ChainedHook]:
        trusted = re.split(r"[\s,]+", os.environ.get(VARIABLE, ""))
        return [
            hook
            for hook in chain
            if hook.definition.runs_code
            and label(hook) not in trusted
            and not self._file(hook).exists()
        ]

    def require(self, chain: Iterable[ChainedHook]) -> None:
        if missing := self.missing(chain):
            labels = [label(hook) for hook in missing]
            raise HookboardError(
                f"These hooks would run code on this machine, and need your consent: "
                f"{', '.join(labels)}. Start `hookboard claude` in a terminal to read them and "
                f"agree, or set {VARIABLE}={','.join(labels)}."
            )

    def give(self, hook: ChainedHook) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._file(hook).touch()

    def _file(self, hook: ChainedHook) -> Path:
        # Its content too, since a server could give the same number to other code.
        agreed = [self.url, label(hook), hook.definition.kind, hook.definition.config]
        return self.folder / hashlib.sha256(json.dumps(agreed, sort_keys=True).encode()).hexdigest()
