"""Bringing the database up to date, safely when several commands start together."""

import fcntl

from django.conf import settings
from django.core.management import call_command
from django.db import connection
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
            if connection.vendor == "postgresql":
                with connection.cursor() as cursor:
                    cursor.execute("SELECT pg_advisory_lock(%s)", [POSTGRES_LOCK])
            if not is_migrated():
                call_command("migrate", verbosity=0, interactive=False)
        finally:
            connection.close()  # Releases PostgreSQL's lock too.
