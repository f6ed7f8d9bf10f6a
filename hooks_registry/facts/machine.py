"""What links learn of their machine when they are built. An attempt stores it, for replay."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from hooks_registry.facts.disk import Disk

_standing_in: ContextVar[Disk | None] = ContextVar("machine", default=None)


def machine() -> Disk:
    return _standing_in.get() or Disk()


@contextmanager
def on_machine(disk: Disk) -> Iterator[None]:
    """Inside, `disk` answers for the machine, and so keeps the answers."""
    token = _standing_in.set(disk)
    try:
        yield
    finally:
        _standing_in.reset(token)
