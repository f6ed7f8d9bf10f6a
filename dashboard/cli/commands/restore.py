"""`hookboard restore`: a backup in place of this installation's data."""

import fcntl
import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.db import connection

from dashboard.accounts.models import User
from dashboard.cli.backups.archive import MANIFEST, Manifest
from dashboard.cli.backups.restoring import restore
from dashboard.cli.launcher.migration import is_migrated
from dashboard.installation import SetupError
from sessions.base.presence import live_workers


def run(*, file: Path, force: bool) -> int:
    try:
        with (settings.DATA_DIR / "up.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            with ZipFile(file.expanduser()) as archive:
                manifest = _manifest(archive)
                _refuse_if_in_use(force)
                restore(archive, manifest)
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


def _manifest(archive: ZipFile) -> Manifest:
    try:
        return Manifest.model_validate_json(archive.read(MANIFEST))
    except (KeyError, ValueError):
        raise BadZipFile("it has no manifest that this version reads") from None


def _refuse_if_in_use(force: bool) -> None:
    if User._meta.db_table not in connection.introspection.table_names():
        return
    if is_migrated() and (workers := live_workers()):
        raise SetupError(f"The worker {workers[0].name} is running. Stop every process first.")
    # All that people store has an author.
    if not force and User.objects.exists():
        raise SetupError("This installation has data. To replace all of it, add --force.")
