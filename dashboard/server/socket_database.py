"""The threads that read the database for open sockets.

Sockets read several times a second, so these keep their connections, as Channels' own do not.
"""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from django.db import Error, connections

from sessions.base.database_threads import DatabaseThreads

Given = TypeVarTuple("Given")
Found = TypeVar("Found")

_threads = DatabaseThreads(4)


async def read(query: Callable[[*Given], Found], *given: *Given) -> Found:
    def twice() -> Found:
        try:
            return query(*given)
        except Error:
            connections.close_all()  # The database may have restarted since the last read.
            return query(*given)

    return await _threads(twice)
