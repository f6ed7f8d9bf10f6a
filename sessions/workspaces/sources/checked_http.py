"""HTTP requests in which every hop is checked, and goes to the address that was checked."""

import asyncio
import os
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import httpx

from hooks_registry.errors import HookboardError
from sessions.workspaces.sources.git import Git
from sessions.workspaces.sources.trust import Trust

T = TypeVar("T")
_REDIRECTS = 5


class CheckedClient:
    """An HTTP client that asks `Trust` about each URL, and follows redirects itself."""

    def __init__(self, trust: Trust) -> None:
        self._trust = trust
        self._tls = ssl.create_default_context(
            cafile=os.environ.get("GIT_SSL_CAINFO"), capath=os.environ.get("GIT_SSL_CAPATH")
        )
        self._sites: dict[tuple[str, str, int], tuple[httpx.AsyncClient, str]] = {}

    def run(self, git: Git, work: Callable[["CheckedClient"], Awaitable[T]]) -> T:
        """Run `work` to its end, or until `git` times out or is abandoned."""
        return asyncio.run(self._watch(git, work))

    async def _watch(self, git: Git, work: Callable[["CheckedClient"], Awaitable[T]]) -> T:
        task, deadline = asyncio.ensure_future(work(self)), time.monotonic() + git.seconds
        try:
            while not (await asyncio.wait([task], timeout=0.1))[0]:
                git.raise_if_abandoned()
                if time.monotonic() > deadline:
                    raise HookboardError("The clone's time ran out.")
            return task.result()
        finally:
            task.cancel()
            await asyncio.wait([task])
            for client, _ in self._sites.values():
                await client.aclose()

    @asynccontextmanager
    async def open(
        self, url: str, headers: Mapping[str, str], json: Any = None
    ) -> AsyncIterator[tuple[str, httpx.Response]]:
        """A GET, or with `json` a POST. Gives the URL that answered, and its unread answer."""
        try:
            async with self._follow(httpx.URL(url), headers, json) as found:
                yield found
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            # The text of others could repeat a header.
            cause = error if isinstance(error, httpx.NetworkError) else type(error).__name__
            raise HookboardError(f"The request failed: {cause}") from None

    @asynccontextmanager
    async def _follow(
        self, target: httpx.URL, headers: Mapping[str, str], json: Any
    ) -> AsyncIterator[tuple[str, httpx.Response]]:
        for _ in range(_REDIRECTS + 1):
            client, host = self._site(target)
            sent = httpx.Headers(self._trust.login_for(str(target)))
            sent.update(headers)
            sent["Host"] = target.netloc.decode()
            async with client.stream(
                "POST" if json else "GET",
                target.copy_with(host=host),
                headers=sent,
                json=json,
                extensions={"sni_hostname": target.raw_host.decode()},
            ) as answer:
                if answer.is_success:
                    yield str(target), answer
                    return
                if not answer.has_redirect_location:
                    raise HookboardError(f"{target.host} answered {answer.status_code}.")
            before, target = target, target.join(answer.headers["Location"])
            if (before.scheme, before.netloc) != (target.scheme, target.netloc):
                headers = {k: v for k, v in headers.items() if k in ("Accept", "Content-Type")}
        raise HookboardError(f"{target.host} redirects too often.")

    def _site(self, url: httpx.URL) -> tuple[httpx.AsyncClient, str]:
        """A client for each name: two names at one address must not share a TLS connection."""
        if url.scheme not in ("http", "https"):
            raise HookboardError("The server named a URL that is not HTTP.")
        site = url.scheme, url.raw_host.decode(), url.port or (80 if url.scheme == "http" else 443)
        if site not in self._sites:
            proxy, addresses = self._trust.route(*site)
            proxy = proxy if not proxy or "://" in proxy else f"http://{proxy}"
            client = httpx.AsyncClient(
                proxy=proxy or None, verify=self._tls, trust_env=False, timeout=120
            )
            self._sites[site] = client, addresses[0] if addresses else url.host
        return self._sites[site]
