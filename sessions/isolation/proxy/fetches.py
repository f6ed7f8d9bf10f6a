"""The agent CLI's proxy, which keeps WebFetch from private addresses.

The CLI has one proxy setting for all its traffic, and a connection does not say what it is for.
So while a fetch runs, every TLS connection is held to WebFetch's rule, except one that the CLI also
made when none ran, such as to its model, and that no running fetch addresses.
"""

import logging
import re
import secrets
import socket
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from hooks_registry.analysis.hosts import is_listed, url_host
from sessions.isolation.proxy.addresses import basic, is_private, literal_address
from sessions.isolation.proxy.base_server import ProxyServer, serve_client
from sessions.isolation.proxy.http import serve_http
from sessions.isolation.proxy.outbound import Connection, Outbound, Refused, Target

logger = logging.getLogger(__name__)


class FetchProxy(ProxyServer):
    """An HTTP proxy on loopback that only the session's CLI has the password for."""

    def __init__(
        self,
        *,
        environ: Mapping[str, str],
        covered: Sequence[str],
        running: Callable[[], Mapping[str | None, object]],
    ) -> None:
        """`covered` hosts may be private. `running` gives each running fetch's URL, by call."""
        self.failures: dict[str | None, tuple[Target, Exception]] = {}
        """Why a call's connection failed, which the CLI does not pass on."""
        self._covered = covered
        self._running = running
        self._own: set[Target] = set()
        # The CLI prefers the HTTPS proxy for plain requests too.
        preferred = environ.get("https_proxy") or environ.get("HTTPS_PROXY")
        self._outbound = Outbound({**environ, "http_proxy": preferred} if preferred else environ)
        login = f"hookboard:{secrets.token_hex(16)}"
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://{login}@127.0.0.1:{listener.getsockname()[1]}"
        serve = partial(serve_http, connect=self._connect, authorization=basic(login))
        super().__init__(listener, partial(serve_client, serve=serve))

    async def _connect(self, target: Target) -> Connection:
        # WebFetch upgrades every URL to TLS, and follows no redirect away from it.
        fetches = {} if target.scheme == "http" else self._running()
        calls = [call for call, url in fetches.items() if _may_lead_to(url, target.host)]
        if not fetches:
            self._own.add(target)
        free = (target in self._own and not calls) or is_listed(target.host, self._covered)
        try:
            return await self._outbound.connect(target, None if free else is_private)
        except (Refused, OSError) as error:
            self.failures |= dict.fromkeys(calls, (target, error))
            if not calls:
                logger.warning("The agent CLI could not connect to %s: %s", target, error)
            raise


def _may_lead_to(url: object, host: str) -> bool:
    """Whether fetching `url` may connect to `host`, by a www redirect too. True if in doubt."""
    named = url_host(url)
    if named is None:
        return True
    if re.search(r"(^|\.)\d\w*$", named) and named != str(literal_address(named)):
        return literal_address(host) is not None
    return named.removeprefix("www.") == host.removeprefix("www.")
