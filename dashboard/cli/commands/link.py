"""`hookboard link`: a new one-time sign-in link for the first admin."""

from dashboard.accounts.services import create_sign_in_link, first_admin
from dashboard.cli.launcher.migration import migrate
from sessions.base.site import base_url


def run() -> int:
    migrate()
    print(base_url() + create_sign_in_link(user=first_admin()))
    return 0
