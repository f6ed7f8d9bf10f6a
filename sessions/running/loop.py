"""An attempt's event loop, which pauses for its short statements.

Django refuses the database while a loop runs. Handing a statement to another thread and waking
again takes longer than most statements do, and every call waits for several.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, ParamSpec, TypeVar

from django.db import connections

from sessions.database_threads import reconnecting

Params = ParamSpec("Params")
Result = TypeVar("Result")


class PausingLoop:
    def __init__(self) -> None:
        self._waiting: deque[tuple[asyncio.Future[Any], Callable[[], Any]]] = deque()

    async def in_a_pause(
        self, work: Callable[Params, Result], *args: Params.args, **kwargs: Params.kwargs
    ) -> Result:
        """In the order asked. Nothing else of the attempt moves meanwhile."""
        loop = asyncio.get_running_loop()
        done: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((done, partial(work, *args, **kwargs)))
        loop.stop()
        return await done

    def run(self, main: Coroutine[Any, Any, None]) -> None:
        # Not asyncio.run, which would wait for ever on a hook that ignores cancellation.
        loop = asyncio.new_event_loop()
        try:
            self._finish(loop.create_task(main))
        finally:
            if left := asyncio.all_tasks(loop):
                for task in left:
                    task.cancel()
                self._finish(loop.create_task(asyncio.wait(left, timeout=1)))
            loop.close()
            connections.close_all()

    def _finish(self, task: asyncio.Task[Any]) -> None:
        loop = task.get_loop()
        task.add_done_callback(lambda _: loop.stop())
        while not task.done():
            loop.run_forever()
            while self._waiting:
                done, work = self._waiting.popleft()
                if done.cancelled():
                    continue
                try:
                    done.set_result(reconnecting(work))
                except Exception as error:
                    done.set_exception(error)
        task.result()
