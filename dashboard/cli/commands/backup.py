"""`hookboard backup`: the database and the keys as one file, written while runs go on."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from dashboard.cli.backup_format import MANIFEST, BackupManifest, as_text, stored_fields, tables
from dashboard.installation import SetupError
from sessions.base.encryption import WrongKey, unseal
from sessions.base.keys import ENCRYPTION, key_print, own_keys
from sessions.models import KeyPrint, Secret, Webhook


def run(*, file: Path, without_keys: bool) -> int:
    file = file.expanduser()
    if os.path.lexists(file):
        raise SetupError(f"{file} exists. Name a new file.")
    try:
        # Private from the start, and under its name only once it is whole.
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".backup-") as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as output:
                rows = _write_backup(output, with_keys=not without_keys)
                output.flush()
                os.fsync(output.fileno())
            draft.rename(file)
    except OSError as error:
        raise SetupError(f"Cannot write {file} ({error.strerror}).") from error
    print(f"Wrote {rows:,} rows to {file}.")
    if without_keys:
        print("It holds no keys. To restore it you need this installation's encryption key.")
    else:
        print("It holds the keys, so whoever has it can read your secrets. Keep it private.")
    print("It holds no workspaces: those stay in each worker's data folder.")
    _refuse_unreadable_secrets()
    return 0


def _refuse_unreadable_secrets() -> None:
    """Called after the backup is written, because the rest of it is still worth having."""
    secrets = Secret.objects.values_list("sealed_value", flat=True)
    try:
        for sealed in (*secrets, *Webhook.objects.values_list("sealed_url", flat=True)):
            unseal(sealed)
    except WrongKey as error:
        raise SetupError(f"This key cannot read the backup's secrets. {error}") from None


@contextmanager
def _snapshot() -> Iterator[None]:
    """A read-only transaction that sees one state of the database and blocks no writer."""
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


def _write_backup(file: IO[bytes], *, with_keys: bool) -> int:
    """Write the zip file, and return the number of rows in it."""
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
        manifest = BackupManifest(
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
