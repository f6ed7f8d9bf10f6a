"""`hookboard audit export` and `hookboard audit key`."""

import sys
from datetime import datetime

from dashboard.cli.launcher.migration import migrate
from dashboard.installation import SetupError
from hooks_registry.errors import HookboardError
from sessions.audit.exporting import export_lines, public_key


def export(*, since: datetime | None) -> int:
    migrate()
    try:
        sys.stdout.writelines(export_lines(since=since))
        sys.stdout.flush()
    except HookboardError as error:
        raise SetupError(str(error)) from None
    except OSError as error:
        raise SetupError(f"The export is incomplete ({error.strerror}).") from None
    return 0


def key() -> int:
    migrate()
    try:
        print(public_key())
    except HookboardError as error:
        raise SetupError(str(error)) from None
    return 0
