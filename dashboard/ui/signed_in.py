"""The type of a request that has passed the sign-in middleware."""

from typing import TYPE_CHECKING

from django.http import HttpRequest

if TYPE_CHECKING:
    from hooks_registry.models import Actor


class SignedInRequest(HttpRequest):
    """For annotations only: `user` is never anonymous, so a view can pass it to a service."""

    user: "Actor"
