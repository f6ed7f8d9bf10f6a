"""`hookboard run` through the API: launch, print events, and exit by the outcome. No Django."""

import signal
import sys
import time
import uuid
from typing import Any

import httpx

from dashboard.cli.event_lines import describe, entry, harmless
from dashboard.installation import variable
from sessions.agent.remote.address import is_unencrypted

EXIT_STATUSES = {"succeeded": 0, "failed": 1, "stopped": 3, "lost": 4, "cancelled": 5}
TROUBLE, INTERRUPTED = 2, 130
PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.3


class CannotFollow(Exception):
    """The run was not launched, or can no longer be followed."""


def follow(
    *, url: str, token: str, key: str | None, links: str, prompt: str, repository: str, **asked: str
) -> int:
    """`links` is the address that people open, where `url` may be this machine's own."""
    headers = {"Authorization": f"Bearer {token}"}
    proxied = httpx.URL(url).host not in ("localhost", "127.0.0.1", "::1")
    try:
        prompt = sys.stdin.buffer.read().decode("utf-8-sig") if prompt == "-" else prompt
    except UnicodeDecodeError:
        _note("The prompt must be UTF-8.")
        return TROUBLE
    chosen = {name: value for name, value in {**asked, "url": repository}.items() if value}
    launch = {"spec": asked["spec"], "prompt": prompt, **chosen}
    with httpx.Client(
        base_url=f"{url}/api/v1", headers=headers, timeout=30, trust_env=proxied
    ) as client:
        follower = Follower(client, links)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, follower.interrupt)
        try:
            return follower.follow(launch, (key or "").strip() or str(uuid.uuid4()))
        except CannotFollow as error:
            _note(str(error))
        except UnicodeEncodeError:
            _note("The prompt must be UTF-8, and the token and key ASCII.")
        except BrokenPipeError:
            _note("The output was closed. The run goes on.")
    return TROUBLE


def _note(text: str) -> None:
    print(f"hookboard: {harmless(text)}", file=sys.stderr, flush=True)


def _show(line: str) -> None:
    encoding = sys.stdout.encoding
    print(line.encode(encoding, "backslashreplace").decode(encoding), flush=True)


class Follower:
    """Launches one run and polls the API for its events until it ends."""

    def __init__(self, client: httpx.Client, links: str) -> None:
        self._client, self._links = client, links
        self._page = ""
        self._interrupted = False

    def interrupt(self, *_: object) -> None:
        """Note the signal, so that even a launch under way is cancelled. A second one exits."""
        if self._interrupted:
            raise KeyboardInterrupt
        self._interrupted = True

    def follow(self, launch: dict[str, str], key: str) -> int:
        run = self._ask("POST", "/runs", json=launch, headers={"Idempotency-Key": key})
        path = f"/runs/{run['id']}"
        self._page = self._links + path
        _show(entry("run", self._page + (" (scripted)" if run["scripted"] else "")))
        after, state, cancelling, waits_for = 0, "queued", False, None
        if run["transcript_removed"]:
            state = run["state"]
            _note("This run's transcript was removed, as it is past the retention age.")
        while True:
            if self._interrupted and not cancelling:
                cancelling = True
                _note("Cancelling the run. Press Ctrl-C again to leave without waiting.")
                self._ask("POST", f"{path}/cancel", accept=409)
            found = self._ask("GET", f"{path}/events", params={"after": after, "limit": 200})
            for event in found["items"]:
                after = event["seq"]
                state = event["data"]["state"] if event["type"] == "state" else state
                if line := describe(event, self._page):
                    _show(line)
            if found["next"]:
                continue
            if state in EXIT_STATUSES:
                break
            if state == "queued" and not found["items"]:
                reason = self._ask("GET", path)["queued_reason"]
                if reason and reason != waits_for:
                    _show(entry("queued", waits_for := reason))
            time.sleep(_POLL_SECONDS)
        run = self._ask("GET", path)
        cost = "" if run["cost_usd"] is None else f", ${run['cost_usd']:.2f}"
        _show(entry("total", f"calls: {run['call_count']}, denied: {run['denial_count']}{cost}"))
        return INTERRUPTED if cancelling and state == "cancelled" else EXIT_STATUSES[state]

    def _ask(self, method: str, path: str, *, accept: int = 0, **request: Any) -> Any:
        """Send a request, retrying while the server restarts. Each is safe to repeat."""
        deadline, told = time.monotonic() + PATIENCE_SECONDS, False
        site = str(self._client.base_url).removesuffix("/api/v1/")
        while True:
            try:
                response = self._client.request(method, path, **request)
            except httpx.LocalProtocolError:
                raise CannotFollow(
                    "The token or the key holds a character that it cannot."
                ) from None
            except httpx.TransportError as error:
                cause = str(error) or type(error).__name__
                unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                if unsent and not self._page and not told:
                    advice = "Is it running? `hookboard up` starts it."
                    raise CannotFollow(
                        f"Cannot reach Hookboard at {site} ({cause}). {advice}"
                    ) from None
            else:
                if response.status_code not in (502, 503, 504):
                    return self._read(response, accept, site)
                cause = f"HTTP {response.status_code}"
            if time.monotonic() > deadline:
                raise CannotFollow(
                    f"{site} does not answer ({cause}). The run may go on. {self._page}"
                )
            if not told:
                _note(f"{site} does not answer ({cause}). Trying for {PATIENCE_SECONDS} seconds.")
            told = True
            time.sleep(1)

    def _read(self, response: httpx.Response, accept: int, site: str) -> Any:
        if not response.headers.get("Content-Type", "").startswith("application/json"):
            raise CannotFollow(f"{site} did not answer as Hookboard (HTTP {response.status_code}).")
        body = response.json()
        if response.is_success or response.status_code == accept:
            return body
        raise CannotFollow(f"{body.get('detail', response.status_code)} {self._page}".strip())


def run(*, key: str | None, url: str, token: str, **asked: str) -> int:
    """With a URL and a token, which needs no database or data folder."""
    url = (url or variable("HOOKBOARD_URL")).strip().rstrip("/").removesuffix("/api/v1")
    token = token.strip().removeprefix("Bearer ")
    if not _is_address(url):
        problem = "With a token, give --url or HOOKBOARD_URL, like https://hookboard.example.com."
    elif not token:
        problem = "With --url, set HOOKBOARD_TOKEN to an API token of that installation."
    else:
        if is_unencrypted(url):
            print(f"hookboard: The token goes to {url} unencrypted.", file=sys.stderr)
        return follow(url=url, token=token, key=key, links=url, **asked)
    print(f"hookboard: {problem}", file=sys.stderr)
    return TROUBLE


def _is_address(url: str) -> bool:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        return False
    return parsed.scheme in ("http", "https") and bool(parsed.host) and (parsed.port or 1) < 2**16
