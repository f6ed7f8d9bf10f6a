"""Checking that a worker has the same keys as the web server."""

import hashlib

from django.conf import settings

from sessions.models import KeyPrint

ENCRYPTION, SECRET = "HOOKBOARD_ENCRYPTION_KEY", "HOOKBOARD_SECRET_KEY"


def own_keys() -> dict[str, str]:
    return {ENCRYPTION: settings.ENCRYPTION_KEY, SECRET: settings.SECRET_KEY}


def key_print(key: str) -> str:
    return hashlib.sha256(f"key print:{key}".encode()).hexdigest()


def publish_keys() -> None:
    """Stores digests of the web server's keys, with which each worker compares its own."""
    for name, key in own_keys().items():
        KeyPrint.objects.update_or_create(name=name, defaults={"digest": key_print(key)})


def key_problem() -> str:
    published = dict(KeyPrint.objects.values_list("name", "digest"))
    own = {name: key_print(key) for name, key in own_keys().items()}
    differing = [name for name, digest in own.items() if published.get(name, digest) != digest]
    if not differing:
        return ""
    return (
        f"This worker and the web server differ in {' and '.join(differing)}, so it takes no runs. "
        "Give both the same values. Where one is not set, the value is in encryption.key or "
        "secret.key in the data folder."
    )
