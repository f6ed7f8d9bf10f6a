"""A run's own database thread: its writes keep their order and wait for no other run's."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import Error, connections

Params = ParamSpec("Params")
Result = TypeVar("Result")


class DatabaseThread:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "run-database")

    async def __call__(
        self, work: Callable[Params, Result], *args: Params.args, **kwargs: Params.kwargs
    ) -> Result:
        def run() -> Result:
            try:
                return work(*args, **kwargs)
            except Error:
                connections.close_all()  # The connection may be broken; the next use reconnects.
                raise

        return await asyncio.wrap_future(self._thread.submit(run))

    def close(self) -> None:
        self._thread.submit(connections.close_all)
        self._thread.shutdown()
