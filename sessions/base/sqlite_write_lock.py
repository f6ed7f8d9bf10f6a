"""A queue for SQLite's one write lock.

SQLite's waiters poll, ever more slowly, so among many busy runs the same ones keep losing. Here
only the first in line polls.
"""

import threading
from collections.abc import Callable
from typing import Any

from django.db import OperationalError
from django.db.backends.base.base import BaseDatabaseWrapper

_LOCKING = ("BEGIN", "INSERT", "UPDATE", "DELETE")
_first_in_line = threading.Lock()


def _in_turn(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    database = context["connection"]
    if database.connection.in_transaction or not sql.startswith(_LOCKING):
        return execute(sql, params, many, context)
    if not _first_in_line.acquire(timeout=database.settings_dict["OPTIONS"]["timeout"]):
        raise OperationalError("database is locked")
    try:
        return execute(sql, params, many, context)
    finally:
        _first_in_line.release()


def take_turns(connection: BaseDatabaseWrapper, **signal: Any) -> None:
    if connection.vendor == "sqlite" and _in_turn not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _in_turn)
