"""Overwriting what SQLite keeps of changed and deleted rows. `secure_delete` does the rest."""

import time

from django.db import connection, transaction

_MERGE = "INSERT INTO search_index(search_index, rank) VALUES ('merge', %s)"
_PAGES = 100
"""Few, because a call's decision waits while they are written."""


def clear_leftovers() -> bool:
    """Erases deleted data. False if a reader kept the write-ahead log in use: try again later."""
    if connection.vendor != "sqlite":
        return True
    # The index keeps deleted words until all its segments are merged, which a minus sign starts.
    pages = -_PAGES
    while _merge(pages):
        pages = _PAGES
        time.sleep(0.02)  # Lets other database writers take the lock.
    with connection.cursor() as cursor:
        (patience,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        # While it waits for readers, it keeps writers waiting.
        cursor.execute("PRAGMA busy_timeout = 100")
        try:
            busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {patience}")
    return not busy


@transaction.atomic
def _merge(pages: int) -> bool:
    """Merges some segments of the search index. False if there was nothing to merge."""
    with connection.cursor() as cursor:
        (before,) = cursor.execute("SELECT total_changes()").fetchone()
        cursor.execute(_MERGE, [pages])
        (after,) = cursor.execute("SELECT total_changes()").fetchone()
    return bool(after - before > 1)
