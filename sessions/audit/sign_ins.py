"""Putting sign-ins on record."""

from hooks_registry.models import Actor
from sessions.audit.sealing import note
from sessions.models.audit import SignIn


def record_sign_in(*, person: Actor, method: str, succeeded: bool, address: str) -> None:
    SignIn.objects.create(person=person, method=method, succeeded=succeeded, address=address)


def record_refused_newcomer(*, issuer: str, subject: str) -> None:
    """They have no account to name, so the entry says who they are at the provider."""
    note("sign_in", method="provider", succeeded=False, issuer=issuer, subject=subject)
