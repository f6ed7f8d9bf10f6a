"""Host names: as people type them into a list, and as a URL really addresses them."""

import ipaddress
import re
from collections.abc import Iterable
from typing import Annotated

import idna
from pydantic import AfterValidator

from hooks_registry.registry.schema import Words
from hooks_registry.registry.typed_entries import unquoted

_HOST_AND_PORT = r"(?P<host>\[[0-9A-Fa-f:.]+\]|[^\s\\/?#@:%\[\]]+)(?::(?P<port>\d*))?"
# No host starts with a dash, so one there is a list's bullet.
_ENTRY = re.compile(rf"-?(?:(?i:https?)://)?(?P<wild>\*\.)?{_HOST_AND_PORT}(?P<rest>[/?#].*)?")
# Parsers disagree about user names, backslashes and escapes before the path, so none is accepted.
_URL = re.compile(rf"(?i:https?)://{_HOST_AND_PORT}(?:[/?#].*)?", re.DOTALL)
_LABELS = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")


def canonical_host(host: str) -> str | None:
    """A name in lower-case ASCII, or an IPv6 address in brackets. None if it is neither."""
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
    return canonical_host(match["host"]) if match else None


def host_entry(typed: str) -> str:
    match = _ENTRY.fullmatch(unquoted(typed))
    host = canonical_host(match["host"]) if match else None
    if match is None or host is None:
        raise ValueError(f"{typed} is not a host. Write docs.example.com or *.example.com.")
    entry = (match["wild"] or "") + host
    if match["rest"] not in (None, "/"):
        raise ValueError(f"{typed} has a path, but only hosts are matched. Write {entry}.")
    return entry


def _entry_with_port(typed: str) -> str:
    entry, match = host_entry(typed), _ENTRY.fullmatch(unquoted(typed))
    if match is None or not match["port"]:
        return entry
    if not 0 < int(match["port"]) < 65536:
        raise ValueError(f"{typed} has no valid port. Write one from 1 to 65535, or none.")
    return f"{entry}:{int(match['port'])}"


def without_port(entry: str) -> str:
    return re.sub(r":\d+$", "", entry)


def is_listed(host: str, entries: Iterable[str]) -> bool:
    return any(host.endswith(e[1:]) if e.startswith("*.") else host == e for e in entries)


Hosts = Annotated[Words, AfterValidator(lambda typed: list(dict.fromkeys(map(host_entry, typed))))]
HostsWithPorts = Annotated[
    Words, AfterValidator(lambda typed: list(dict.fromkeys(map(_entry_with_port, typed))))
]
