"""Encryption at rest, with the installation's key."""

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings

from hooks_registry.errors import HookboardError


class WrongKey(HookboardError):
    pass


def seal(text: str) -> str:
    return seal_bytes(text.encode()).decode()


def unseal(sealed: str) -> str:
    return unseal_bytes(sealed.encode()).decode()


def seal_bytes(content: bytes) -> bytes:
    return Fernet(settings.ENCRYPTION_KEY).encrypt(content)


def unseal_bytes(sealed: bytes) -> bytes:
    try:
        return Fernet(settings.ENCRYPTION_KEY).decrypt(sealed)
    except InvalidToken:
        raise WrongKey(
            "Stored secrets were encrypted with another key. Restore the data folder's "
            "encryption key, or set HOOKBOARD_ENCRYPTION_KEY to it."
        ) from None
