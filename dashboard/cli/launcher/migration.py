"""Bringing the database up to date, safely when several commands start together."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.commands.migrate import Command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

# Any number will do, so long as every machine uses the same.
POSTGRES_LOCK = int.from_bytes(b"hookbrd")


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def migrate() -> None:
    with (settings.DATA_DIR / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            if not is_migrated():
                with _advisory_lock():
                    call_command(_Migrate(), verbosity=0, interactive=False)
        finally:
            connection.close()


@contextmanager
def _advisory_lock() -> Iterator[None]:
    """Let one machine migrate at a time. A session-level lock would leak through PgBouncer."""
    if connection.vendor != "postgresql":
        yield
        return
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [POSTGRES_LOCK])
        yield


class _Migrate(Command):
    def migration_progress_callback(self, action: str, *args: Any, **kwargs: Any) -> None:
        # PostgreSQL alters no table while an earlier migration's rows await their checks.
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()
