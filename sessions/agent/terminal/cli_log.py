"""Follows the CLI's own file of a conversation, for what no hook event reports."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any


class CliLog:
    """The agent can write to this file, so nothing read here may let a call run."""

    def __init__(self, path: str) -> None:
        self._path, self._offset = path, 0
        with suppress(OSError):
            self._offset = os.path.getsize(path)

    def new_entries(self) -> Iterator[dict[str, Any]]:
        with suppress(OSError), open(self._path, "rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._offset += len(line)
                if b'"tool_result"' in line or b'"cost-state"' in line:
                    with suppress(ValueError):
                        if isinstance(entry := json.loads(line), dict):
                            yield entry


def results_in(entry: dict[str, Any]) -> list[dict[str, Any]]:
    match entry:
        case {"type": "user", "message": {"content": [*blocks]}}:
            return [one for one in blocks if isinstance(one, dict) and "tool_use_id" in one]
    return []
