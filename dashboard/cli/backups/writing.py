"""Writing a backup from one snapshot of the database, while runs go on."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from dashboard.cli.backups.archive import MANIFEST, Manifest, as_text, stored_fields, tables
from dashboard.installation import SetupError
from sessions.base.keys import ENCRYPTION, key_print, own_keys
from sessions.models import KeyPrint


@contextmanager
def _snapshot() -> Iterator[None]:
    """It takes no lock that a writer would wait for."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield
        return
    # Not `atomic`, which our settings make take SQLite's write lock.
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def write_backup(file: IO[bytes], *, with_keys: bool) -> int:
    """Gives the number of rows."""
    with _snapshot(), ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        loader = MigrationLoader(connection)
        if not loader.applied_migrations:
            raise SetupError("This database is empty. Check DATABASE_URL and HOOKBOARD_DATA_DIR.")
        if loader.applied_migrations.keys() - loader.graph.nodes.keys():
            raise SetupError("A newer Hookboard made this database. Back it up with that one.")
        last = sorted(dict(sorted(loader.applied_migrations)).items())
        models, count = tables(loader, last), 0
        own_print = key_print(settings.ENCRYPTION_KEY)
        if KeyPrint.objects.filter(name=ENCRYPTION).exclude(digest=own_print).exists():
            raise SetupError(
                f"{ENCRYPTION} is not the web server's here, so the backup's secrets could not be "
                "read. Run this with the web server's variables and data folder."
            )
        for table, model in models.items():
            rows = model._base_manager.order_by("pk").values_list(*stored_fields(model))
            with archive.open(f"{table}.jsonl", "w", force_zip64=True) as lines:
                for row in rows.iterator(100):
                    lines.write(json.dumps(row, default=as_text).encode() + b"\n")
                    count += 1
        manifest = Manifest(
            made_at=timezone.now(),
            database=connection.vendor,
            data_folder=settings.DATA_FOLDER_ID,
            migrations=last,
            columns={table: list(stored_fields(model)) for table, model in models.items()},
            encryption_key_print=own_print,
            keys=own_keys() if with_keys else {},
        )
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
    return count
