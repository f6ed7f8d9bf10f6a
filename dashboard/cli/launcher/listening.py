"""The address that the web server listens on, and the one that people type."""

import errno
import ipaddress
import socket

import psutil
from django.conf import settings

from dashboard.installation import SetupError

EVERY_INTERFACE = ("0.0.0.0", "::")


def listen(host: str, port: int) -> socket.socket:
    host = host.strip("[]")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            other = port + 1 if port < 65535 else 8000
            raise SetupError(
                f"Port {port} is in use. Stop what uses it, or choose another with "
                f"--port {other} (make run PORT={other})."
            ) from error
        cause = str(error.strerror).partition(" (while")[0]
        raise SetupError(
            f"Cannot listen on {host}, port {port} ({cause}). Choose another --host or --port."
        ) from error


def _bracketed(host: str) -> str:
    return f"[{host.strip('[]')}]" if ":" in host else host


def host_names(host: str, listener: socket.socket) -> list[str]:
    """The Host headers that a server bound to `host` should answer."""
    bound = listener.getsockname()[0]
    if bound not in EVERY_INTERFACE:
        return [_bracketed(host), _bracketed(bound)]
    addresses = [
        _bracketed(address.address)
        for interface in psutil.net_if_addrs().values()
        for address in interface
        if address.family == listener.family
    ]
    return [socket.gethostname(), *addresses]


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def record_url(listener: socket.socket) -> None:
    """Keep the address for `hookboard link`, which runs in another process."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    (settings.DATA_DIR / "address").write_text(
        f"http://{_bracketed(host)}:{port}", encoding="utf-8"
    )
