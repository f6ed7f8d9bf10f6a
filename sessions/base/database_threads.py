"""Database work for an event loop, on threads that keep their connections."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import Error, connections

Params = ParamSpec("Params")
Result = TypeVar("Result")


class DatabaseThreads:
    def __init__(self, count: int = 1) -> None:
        self._threads = ThreadPoolExecutor(count, "database")

    async def __call__(
        self, work: Callable[Params, Result], *args: Params.args, **kwargs: Params.kwargs
    ) -> Result:
        def run() -> Result:
            try:
                return work(*args, **kwargs)
            except Error:
                connections.close_all()  # The connection may be broken; the next use reconnects.
                raise

        return await asyncio.wrap_future(self._threads.submit(run))

    def close(self) -> None:
        """Closes a one-thread pool and its connection. Larger pools live as long as the process."""
        self._threads.submit(connections.close_all)
        self._threads.shutdown()
