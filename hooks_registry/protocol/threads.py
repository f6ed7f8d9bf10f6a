"""Running someone else's callback where it cannot block the session's event loop."""

import asyncio
import inspect
import threading
import weakref
from collections.abc import Callable
from typing import Any


class OnOwnThread:
    """The callback keeps one event loop for the session, so it can hold connections open."""

    def __init__(self, callback: Callable[..., Any]) -> None:
        self.__name__ = getattr(callback, "__name__", type(callback).__name__)
        self._callback = callback
        self._loop = loop = asyncio.new_event_loop()
        threading.Thread(target=_serve, args=[loop], name="hook", daemon=True).start()
        weakref.finalize(self, loop.call_soon_threadsafe, loop.stop)

    async def __call__(self, *arguments: Any) -> Any:
        work = _call(self._callback, arguments)
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


async def _call(callback: Any, arguments: tuple[Any, ...]) -> Any:
    try:
        said = callback(*arguments)
        return await said if inspect.isawaitable(said) else said
    except SystemExit as error:
        raise RuntimeError("it tried to exit") from error
