"""Putting sign-ins on record."""

from hooks_registry.models import Actor
from sessions.models.audit import SignIn


def record_sign_in(*, person: Actor, method: str, succeeded: bool, address: str) -> None:
    SignIn.objects.create(person=person, method=method, succeeded=succeeded, address=address)
