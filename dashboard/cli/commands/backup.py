"""`hookboard backup`: the database and the keys, as one file."""

import os
import tempfile
from pathlib import Path

from dashboard.cli.backups.writing import write_backup
from dashboard.installation import SetupError
from sessions.base.encryption import WrongKey, unseal
from sessions.models import Secret, Webhook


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
                rows = write_backup(output, with_keys=not without_keys)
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
    """Only once the backup is written: all else in it is still worth having."""
    secrets = Secret.objects.values_list("sealed_value", flat=True)
    try:
        for sealed in (*secrets, *Webhook.objects.values_list("sealed_url", flat=True)):
            unseal(sealed)
    except WrongKey as error:
        raise SetupError(f"This key cannot read the backup's secrets. {error}") from None
