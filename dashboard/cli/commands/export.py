"""`hookboard export`: hooks and specs as YAML, and nothing else."""

import sys

from dashboard.cli.commands.check import BAD_INPUT
from dashboard.cli.launcher.migration import migrate
from dashboard.installation import SetupError
from hooks_registry.errors import HookboardError
from sessions.configuration.importing import export_configuration


def run(*, spec: str | None) -> int:
    migrate()
    try:
        sys.stdout.buffer.write(export_configuration(spec=spec).encode())
        sys.stdout.buffer.flush()
    except OSError as error:
        raise SetupError(f"Cannot write the export ({error.strerror}).") from error
    except HookboardError as error:
        print(f"hookboard: {error}", file=sys.stderr)
        return BAD_INPUT
    return 0
