"""The context processor that tells pages how people sign in here."""

from django.conf import settings
from django.http import HttpRequest


def ways_to_sign_in(request: HttpRequest) -> dict[str, bool]:
    return {"oidc_on": settings.OIDC is not None, "passwords_on": settings.PASSWORDS}
