"""Signing a machine in: it asks, a person types its code and approves, and it collects a token."""

import re
import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from dashboard.accounts.models import MachineLogin, Scope, User
from dashboard.accounts.services import create_token, digest_of
from hooks_registry.errors import Conflict, NotFound
from hooks_registry.secrecy.redaction import redact
from sessions.agent.remote.login_wire import LoginStarted, LoginState
from sessions.configuration.secrets import current_masker
from sessions.record.change_log import log_change
from sessions.terminal.liveness import require_switched_on

CODE_LIFETIME = timedelta(minutes=10)
TOKEN_LIFETIME = timedelta(days=90)
MOST_PER_ADDRESS = 50
_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # No vowels, so no words and no O or I.


def start_login(*, machine: str, address: str, site: str) -> LoginStarted:
    """Anyone may ask, so the name is cut down to the characters of a host name."""
    require_switched_on()
    now = timezone.now()
    MachineLogin.objects.filter(expires_at__lte=now).delete()
    if MachineLogin.objects.filter(address=address).count() >= MOST_PER_ADDRESS:
        raise Conflict("Too many logins from your address are waiting. Try again in 10 minutes.")
    secret = secrets.token_hex(32)
    login = MachineLogin.objects.create(
        digest=digest_of(secret),
        code="-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(2)),
        machine=re.sub(r"[^A-Za-z0-9._-]+", "-", machine).strip("-")[:64] or "unnamed",
        address=address,
        expires_at=now + CODE_LIFETIME,
    )
    return LoginStarted(secret=secret, code=login.code, site=site, seconds=CODE_LIFETIME.seconds)


def _unexpired() -> QuerySet[MachineLogin]:
    return MachineLogin.objects.filter(expires_at__gt=timezone.now())


def waiting_login(*, code: str, lock: bool = False) -> MachineLogin:
    letters = re.sub(r"[^A-Z0-9]", "", code.upper())
    found = _unexpired().filter(code=f"{letters[:4]}-{letters[4:]}", answered_by=None)
    if login := (found.select_for_update() if lock else found).first():
        return login
    raise NotFound(
        "No machine is waiting with this code. Check it, or run hookboard login for a new one."
    )


@transaction.atomic
def answer_login(*, code: str, person: User, approved: bool) -> MachineLogin:
    # Waits for a removal or change of role under way, which would miss this answer.
    if not User.objects.select_for_update().filter(pk=person.pk, generation=person.generation):
        raise NotFound("Your access has just been changed. Sign in again.")
    login = waiting_login(code=code, lock=True)
    login.machine = redact(login.machine, current_masker())[:64]
    login.answered_by, login.approved = person, approved
    login.save()
    action = "approved" if approved else "denied"
    log_change(person, action, "login", login.machine, f"Asked from {login.address or 'a proxy'}")
    return login


def collect_login(*, secret: str) -> LoginState:
    """The token is made only now, so it is never stored, and a client that left gets none."""
    own = _unexpired().filter(digest=digest_of(secret))
    login = own.select_related("answered_by").first()
    if login is None:
        return LoginState(state="expired")
    if (person := login.answered_by) is None:
        return LoginState(state="waiting")
    if not login.approved:
        return LoginState(state="denied")
    expires_at = timezone.now() + TOKEN_LIFETIME
    with transaction.atomic():
        name = f"Login on {login.machine}"
        token = create_token(user=person, name=name, expires_at=expires_at, scope=Scope.TERMINAL)
        if not own.delete()[0]:
            raise Conflict("This login has just been collected or cancelled.")
    return LoginState(state="approved", token=token, person=str(person), expires_at=expires_at)


def cancel_login(*, secret: str) -> None:
    MachineLogin.objects.filter(digest=digest_of(secret)).delete()
