"""The address at which people reach this installation."""

from django.conf import settings


def local_url() -> str:
    """Where this machine's web server last listened, or nothing."""
    file = settings.DATA_DIR / "address"
    return file.read_text(encoding="utf-8") if file.exists() else ""


def base_url() -> str:
    return settings.PUBLIC_URL or local_url() or "http://127.0.0.1:8000"
