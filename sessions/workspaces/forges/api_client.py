"""Requests to one forge's API. The token goes to that API and nowhere else."""

import json
import os
import ssl
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.request import getproxies_environment

import httpx

from hooks_registry.errors import HookboardError
from sessions.isolation.proxy.addresses import company_proxy

MOST_PAGES = 40
MOST_BYTES = 20_000_000
_SECONDS = 20
_ALL_SECONDS = 90


class ForgeError(HookboardError):
    """The forge refused, and would refuse again. `status` is its answer's, if it gave one."""

    def __init__(self, message: str, status: int | None = None, *, in_json: bool = False) -> None:
        super().__init__(message)
        self.status, self.in_json = status, in_json


class Unavailable(ForgeError):
    """The forge is down, or its answer made no sense. A later try may work."""


class Unreachable(Unavailable):
    """The host gave no answer at all."""


class RateLimited(Unavailable):
    def __init__(self, host: str, until: datetime) -> None:
        super().__init__(f"{host} takes no more requests until {until:%H:%M:%S} UTC.")
        self.until = until


class ApiClient:
    """Takes paths below `base`, or whole URLs on its site. Close it after one piece of work."""

    def __init__(self, base: str, *, token: str, credential: str) -> None:
        self._base, self._url, self._credential = base, httpx.URL(base), credential
        self._deadline = time.monotonic() + _ALL_SECONDS
        self.limited_until: datetime | None = None
        """Set once an answer says that the token's allowance is spent."""
        plain = self._url.scheme == "http"
        port = self._url.port or (80 if plain else 443)
        proxied = company_proxy(os.environ, self._url.host, port, plain=plain)
        proxy = getproxies_environment().get(self._url.scheme, "") if proxied else ""
        self._http = httpx.Client(
            headers={"Accept": "application/json", "User-Agent": "Hookboard"}
            | ({"Authorization": f"Bearer {token}"} if token else {}),
            verify=ssl.create_default_context(
                cafile=os.environ.get("GIT_SSL_CAINFO"), capath=os.environ.get("GIT_SSL_CAPATH")
            ),
            proxy=(proxy if "://" in proxy else f"http://{proxy}") if proxy else None,
            trust_env=False,
            timeout=_SECONDS,
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Any:
        return self._parse(self._send("GET", self._locate(path, query))[0])

    def text(self, path: str) -> str:
        return self._send("GET", self._locate(path, {}))[0].decode(errors="replace")

    def post(self, path: str, body: Mapping[str, Any], *, method: str = "POST") -> Any:
        return self._parse(self._send(method, self._locate(path, {}), body)[0])

    def pages(self, path: str, *, key: str = "", **query: Any) -> Iterator[Any]:
        """Each item of a list, which lies under `key` if that is given."""
        url = self._locate(path, query)
        for _ in range(MOST_PAGES):
            sent, answer = self._send("GET", url)
            content = self._parse(sent)
            yield from (content[key] if key else content) or ()
            if not (link := answer.links.get("next", {}).get("url")):
                return
            # Only the query is taken: behind a proxy, a forge may not know its own address.
            url = url.copy_with(query=httpx.URL(link).query)
        raise ForgeError(f"{self._url.host} has over {MOST_PAGES} pages of this list.")

    def _locate(self, path: str, query: Mapping[str, Any]) -> httpx.URL:
        return httpx.URL(path if "://" in path else self._base + path, params=query or None)

    def _parse(self, content: bytes) -> Any:
        try:
            return json.loads(content)
        except ValueError:
            raise Unavailable(
                f"{self._url.host} did not answer as a forge's API does. Check workspace.forge."
            ) from None

    def _send(self, method: str, url: httpx.URL, body: Any = None) -> tuple[bytes, httpx.Response]:
        host = self._url.host
        # A renamed repository redirects within the API. A POST must not turn into a GET.
        followed = (301, 302, 307, 308) if method == "GET" else (307, 308)
        for _ in range(4):
            if (url.scheme, url.netloc) != (self._url.scheme, self._url.netloc):
                break
            if self.limited_until:
                raise RateLimited(host, self.limited_until)
            answer, content = self._exchange(method, url, body)
            self.limited_until = _limited_until(answer, content)
            if answer.is_success:
                return content, answer
            if not answer.is_redirect:
                raise self._refusal(answer.status_code, content)
            if answer.status_code not in followed or "location" not in answer.headers:
                break
            url = url.join(answer.headers["location"])
        raise ForgeError(
            f"{host} redirects to where the token is not sent. "
            "If the repository has moved, put its new URL in the spec."
        )

    def _exchange(self, method: str, url: httpx.URL, body: Any) -> tuple[httpx.Response, bytes]:
        host, content = self._url.host, bytearray()
        try:
            with self._http.stream(method, url, json=body) as answer:
                for chunk in answer.iter_bytes():
                    content += chunk
                    if len(content) > MOST_BYTES or time.monotonic() > self._deadline:
                        raise Unavailable(f"{host}'s answer is too long or too slow.")
        except httpx.HTTPError as error:
            # The text of other errors could repeat a header.
            cause = str(error) if isinstance(error, httpx.NetworkError) else type(error).__name__
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                cause += ". Name a private certificate authority in GIT_SSL_CAINFO"
            raise Unreachable(f"{host} could not be reached: {cause}.") from None
        return answer, bytes(content)

    def _refusal(self, status: int, content: bytes) -> ForgeError:
        host, name = self._url.host, self._credential
        if self.limited_until and status in (403, 429):
            return RateLimited(host, self.limited_until)
        said = f"{host} answered {status}{_explanation(content)}."
        if status >= 500 or status == 408:
            return Unavailable(f"{said} It seems to be down.", status)
        if status not in (401, 403, 404):
            return ForgeError(said, status)
        if not name:
            advice = "If the repository is private, name a stored token as its credential."
        elif status == 401:
            advice = f"The token in {name} is wrong or has expired."
        else:
            lack = "lacks the right" if status == 403 else "cannot see this, or it does not exist"
            advice = (
                f"The token in {name} {lack}. It must be able to write pull requests, "
                "and to read issues and checks."
            )
        return ForgeError(f"{said} {advice}", status, in_json=bool(_explanation(content)))


def _explanation(content: bytes) -> str:
    try:
        found = json.loads(content)
        parts = [found.get("message") or found.get("error_description") or found.get("error")]
        parts += found.get("errors") or []
    except (ValueError, AttributeError, TypeError):
        return ""
    flat = [each for part in parts for each in (part if isinstance(part, list) else [part]) if each]
    text = "; ".join(
        str(each.get("message") or " ".join(map(str, each.values())))
        if isinstance(each, dict)
        else str(each)
        for each in flat
    )
    return f": {text.rstrip('.')}" if text else ""


def _limited_until(answer: httpx.Response, content: bytes) -> datetime | None:
    """GitHub's headers start with X-, and GitLab's do not. Both give the reset in Unix time."""
    headers, now = answer.headers, datetime.now(UTC)
    left = headers.get("x-ratelimit-remaining", headers.get("ratelimit-remaining"))
    reset = headers.get("x-ratelimit-reset", headers.get("ratelimit-reset", ""))
    wait = headers.get("retry-after", "")
    refused = answer.status_code == 429 or (
        answer.status_code == 403 and bool(wait or b"rate limit" in content)
    )
    if not refused and left != "0":
        return None
    until = now + timedelta(minutes=1)
    try:
        if wait:
            until = now + timedelta(seconds=int(wait)) if wait.isdigit() else _date(wait)
        elif left == "0":
            until = datetime.fromtimestamp(int(reset), UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return min(max(until, now + timedelta(seconds=1)), now + timedelta(days=1))


def _date(text: str) -> datetime:
    return parsedate_to_datetime(text).replace(tzinfo=UTC)
