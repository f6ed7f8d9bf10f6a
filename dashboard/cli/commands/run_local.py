"""`hookboard run` on this machine's installation, as its first admin."""

import sys
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from dashboard.accounts.services import create_token, first_admin, revoke_token, use_token
from dashboard.cli.commands.run_remote import TROUBLE, follow
from dashboard.cli.launcher.migration import migrate
from sessions.base.site import base_url, local_url


def run(*, key: str | None, url: str, token: str, **asked: str) -> int:
    if not local_url() and not settings.PUBLIC_URL:
        print("hookboard: Hookboard is not running. `hookboard up` starts it.", file=sys.stderr)
        return TROUBLE
    migrate()
    admin = first_admin()
    # It expires in case this process is killed before it can revoke it.
    expires_at = timezone.now() + timedelta(days=14)
    own = create_token(user=admin, name="hookboard run", expires_at=expires_at)
    try:
        site = local_url() or base_url()
        return follow(url=site, token=own, key=key, links=base_url(), **asked)
    finally:
        if stored := use_token(own):
            revoke_token(token_id=stored.pk, author=admin)
