"""The type of a request that has passed the sign-in middleware."""

from django.http import HttpRequest

from hooks_registry.models import Actor


class SignedInRequest(HttpRequest):
    """For annotations only: `user` is never anonymous, so a view can pass it to a service."""

    user: Actor
