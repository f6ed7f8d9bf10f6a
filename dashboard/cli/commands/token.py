"""`hookboard token`: a new API token for the first admin, and nothing else."""

from dashboard.accounts.services import create_token, first_admin
from dashboard.cli.launcher.migration import migrate


def run() -> int:
    migrate()
    print(create_token(user=first_admin(), name="hookboard token"))
    return 0
