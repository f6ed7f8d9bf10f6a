"""`hookboard restore`: replace this installation's data with a backup, wholly or not at all."""

import fcntl
import json
import tempfile
import zlib
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.apps import apps
from django.conf import settings
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from dashboard.accounts.models import User
from dashboard.accounts.services import first_admin
from dashboard.cli.backup_format import MANIFEST, BackupManifest, stored_fields, tables
from dashboard.cli.launcher.migration import is_migrated, migrate
from dashboard.installation import SetupError, variable
from sessions.base.keys import ENCRYPTION, SECRET, key_print
from sessions.base.presence import live_workers
from sessions.models import LIVE_PUSH_STATES, LIVE_STATES, KeyPrint, Push, Run, State, Worker
from sessions.record.change_log import log_change
from sessions.record.journal import hold_run
from sessions.runs.approvals.lifecycle import withdraw_questions
from sessions.runs.endings import Ending, end_run
from sessions.workspaces.pushes.services import record_failure

KEY_FILES = {ENCRYPTION: "encryption.key", SECRET: "secret.key"}
_CUT_OFF = "It was under way when the backup was made."


def run(*, file: Path, force: bool) -> int:
    try:
        with (settings.DATA_DIR / "up.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            with ZipFile(file.expanduser()) as archive:
                manifest = _manifest(archive)
                _refuse_if_in_use(force)
                _restore(archive, manifest)
    except BlockingIOError:
        raise SetupError("Hookboard is running on this data folder. Stop it first.") from None
    except OSError as error:
        raise SetupError(f"Cannot restore {file} ({error}).") from error
    except (BadZipFile, zlib.error) as error:
        raise SetupError(
            f"{file} is damaged, or is no backup of Hookboard ({error}). Nothing was changed."
        ) from error
    print(f"Restored the backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC.")
    if manifest.keys:
        print("Its keys are in the data folder, except where a variable sets one.")
    else:
        print("It holds no keys, so this installation keeps its own.")
    print("Runs that were live are stopped. A follow-up needs its workspace, which no backup has.")
    return 0


def _manifest(archive: ZipFile) -> BackupManifest:
    try:
        return BackupManifest.model_validate_json(archive.read(MANIFEST))
    except (KeyError, ValueError):
        raise BadZipFile("it has no manifest that this version reads") from None


def _refuse_if_in_use(force: bool) -> None:
    if User._meta.db_table not in connection.introspection.table_names():
        return
    if is_migrated() and (workers := live_workers()):
        raise SetupError(f"The worker {workers[0].name} is running. Stop every process first.")
    # Every stored hook, spec and run has an author, so with no user there is no data.
    if not force and User.objects.exists():
        raise SetupError("This installation has data. To replace all of it, add --force.")


def _restore(archive: ZipFile, manifest: BackupManifest) -> None:
    if damaged := archive.testzip():
        raise BadZipFile(f"{damaged} fails its checksum")
    _refuse_another_key(manifest)
    loader = MigrationLoader(None)
    if set(manifest.migrations) - loader.graph.nodes.keys():
        raise SetupError("A newer Hookboard made this backup. Upgrade, then restore it.")
    models = tables(loader, manifest.migrations)
    if manifest.columns != {table: list(stored_fields(model)) for table, model in models.items()}:
        raise SetupError("This backup's tables are not this version's. Use the one that made it.")
    # SQLite changes its schema inside a transaction only if the checks were off before.
    with connection.constraint_checks_disabled(), transaction.atomic():
        _drop_tables()
        MigrationExecutor(connection).migrate(manifest.migrations)
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SET CONSTRAINTS ALL DEFERRED")  # Migrating made some immediate.
        for model in models.values():
            _load(archive, model)
        connection.check_constraints(list(models))
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
                cursor.execute(statement)
    for name, file in KEY_FILES.items():
        if name in manifest.keys and not variable(name):
            _replace_key(settings.DATA_DIR / file, manifest.keys[name])
    migrate()
    _end_live_work(manifest)
    # The audit has gone back to the backup too, and must say why.
    with transaction.atomic():
        log_change(first_admin(), "restored", "backup", f"of {manifest.made_at:%Y-%m-%d %H:%M} UTC")


def _refuse_another_key(manifest: BackupManifest) -> None:
    comes_along = manifest.keys and not variable(ENCRYPTION)
    if not comes_along and key_print(settings.ENCRYPTION_KEY) != manifest.encryption_key_print:
        way = ", or unset it to take the backup's own" if manifest.keys else ""
        raise SetupError(
            "This backup's secrets were encrypted with another key, so nothing was restored. "
            f"Set {ENCRYPTION} to that key{way}."
        )


def _drop_tables() -> None:
    """Drop Hookboard's tables, and leave any others in the database."""
    own = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    present = set(connection.introspection.table_names())
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        for table in present & {*own, "django_migrations", "search_index"}:
            cursor.execute(f"DROP TABLE {connection.ops.quote_name(table)}{cascade}")


def _load(archive: ZipFile, model: type[Model]) -> None:
    """Insert a table's rows in plain SQL, since the ORM would reset `auto_now` columns."""
    quote, fields = connection.ops.quote_name, list(stored_fields(model).values())
    table, columns = model._meta.db_table, ", ".join(quote(str(f.column)) for f in fields)
    insert = f"INSERT INTO {quote(table)} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    with archive.open(f"{table}.jsonl") as lines, connection.cursor() as cursor:
        while batch := list(islice(lines, 100)):
            rows = [
                [
                    field.get_db_prep_save(field.to_python(value), connection)
                    for field, value in zip(fields, json.loads(line), strict=True)
                ]
                for line in batch
            ]
            cursor.executemany(insert, rows)


def _replace_key(file: Path, key: str) -> None:
    with tempfile.NamedTemporaryFile(
        "w", dir=file.parent, prefix=".key-", delete=False, encoding="utf-8"
    ) as draft:
        draft.write(f"{key}\n")
    Path(draft.name).replace(file)


def _end_live_work(manifest: BackupManifest) -> None:
    """End the runs and pushes that were live. Starting them again could repeat side effects."""
    Worker.objects.all().delete()
    KeyPrint.objects.all().delete()
    Run.objects.update(restored=True)
    for run_id in Run.objects.filter(state__in=LIVE_STATES).values_list("id", flat=True):
        end_run(run_id, Ending(State.STOPPED, _CUT_OFF))
    for push in Push.objects.filter(state__in=LIVE_PUSH_STATES):
        record_failure(push=push, error=f"{_CUT_OFF} Check whether the branch arrived.")
        with transaction.atomic():
            withdraw_questions(hold_run(push.run_id))
    if manifest.database == "sqlite":
        # SQLite means one machine, which this one replaces, so follow-ups run here.
        moved = Run.objects.filter(data_folder=manifest.data_folder)
        moved.update(data_folder=settings.DATA_FOLDER_ID)
