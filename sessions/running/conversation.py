"""The CLI's own conversation, kept encrypted so that a follow-up can resume it."""

import json
from collections import defaultdict

from claude_agent_sdk import SessionKey, SessionStoreEntry

from sessions.sealing import seal


class ConversationBuffer:
    """A session store that collects entries, so that several share one write."""

    def __init__(self) -> None:
        self._pending: defaultdict[str, list[SessionStoreEntry]] = defaultdict(list)

    async def append(self, key: SessionKey, entries: list[SessionStoreEntry]) -> None:
        self._pending[key.get("subpath", "")] += entries

    async def load(self, key: SessionKey) -> None:
        """Nothing: the SDK would write what it gets, in clear, to a shared temp folder."""

    def take_sealed(self) -> list[tuple[str, str]]:
        pending, self._pending = self._pending, defaultdict(list)
        return [(subpath, seal(json.dumps(entries))) for subpath, entries in pending.items()]
