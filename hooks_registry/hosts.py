"""Host names: as people type them into a list, and as a URL really addresses them."""

import ipaddress
import re
from collections.abc import Iterable
from typing import Annotated

import idna
from pydantic import AfterValidator

from hooks_registry.schema import Words, unquoted

_HOST_AND_PORT = r"(?P<host>\[[0-9A-Fa-f:.]+\]|[^\s\\/?#@:%\[\]]+)(?::\d*)?"
_ENTRY = re.compile(rf"(?:(?i:https?)://)?(?P<wild>\*\.)?{_HOST_AND_PORT}(?P<rest>[/?#].*)?")
# Parsers disagree about user names, backslashes and escapes before the path, so none is accepted.
_URL = re.compile(rf"(?i:https?)://{_HOST_AND_PORT}(?:[/?#].*)?", re.DOTALL)
_LABELS = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")


def _canonical(host: str) -> str | None:
    try:
        if host.startswith("["):
            return f"[{ipaddress.IPv6Address(host[1:-1])}]"
        name = host.lower() if host.isascii() else idna.encode(host, uts46=True).decode()
    except ValueError:
        return None
    name = name.removesuffix(".")
    return name if _LABELS.fullmatch(name) else None


def url_host(url: object) -> str | None:
    """The host that an http(s) URL addresses, or None if there is any doubt."""
    match = _URL.fullmatch(url.strip(" \t\r\n")) if isinstance(url, str) else None
    return _canonical(match["host"]) if match else None


def host_entry(typed: str) -> str:
    match = _ENTRY.fullmatch(unquoted(typed))
    host = _canonical(match["host"]) if match else None
    if match is None or host is None:
        raise ValueError(f"{typed} is not a host. Write docs.example.com or *.example.com.")
    entry = (match["wild"] or "") + host
    if match["rest"] not in (None, "/"):
        raise ValueError(f"{typed} has a path, but only hosts are matched. Write {entry}.")
    return entry


def is_listed(host: str, entries: Iterable[str]) -> bool:
    return any(host.endswith(e[1:]) if e.startswith("*.") else host == e for e in entries)


Hosts = Annotated[Words, AfterValidator(lambda typed: list(dict.fromkeys(map(host_entry, typed))))]
