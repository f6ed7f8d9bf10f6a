"""The commands that let the first admin in: `link` and `token`."""

from dashboard.accounts.services import create_sign_in_link, create_token, first_admin
from dashboard.cli.launcher.migration import migrate
from sessions.base.site import base_url


def link() -> int:
    """`hookboard link`: a new one-time sign-in link for the first admin."""
    migrate()
    print(base_url() + create_sign_in_link(user=first_admin()))
    return 0


def token() -> int:
    """`hookboard token`: a new API token for the first admin, and nothing else."""
    migrate()
    print(create_token(user=first_admin(), name="hookboard token"))
    return 0
