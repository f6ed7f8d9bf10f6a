"""The one way hooks read the disk, so that what they saw can be stored with the decision."""

import os
from typing import Any


class Disk:
    """Answers questions about paths for one decision, and remembers its answers in `facts`."""

    def __init__(self) -> None:
        self.facts: dict[str, Any] = {}

    def real_path(self, path: str) -> str:
        """The path with every link followed, dangling ones too."""
        return str(self._ask("real_path", path))

    def is_folder(self, path: str) -> bool:
        return bool(self._ask("is_folder", path))

    def _ask(self, question: str, path: str) -> Any:
        key = f"{question} {path}"
        if key not in self.facts:
            self.facts[key] = _LOOKS[question](path)
        return self.facts[key]


_LOOKS: dict[str, Any] = {"real_path": os.path.realpath, "is_folder": os.path.isdir}
