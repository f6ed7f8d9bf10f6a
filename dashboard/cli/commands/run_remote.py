"""`hookboard run` with a URL and a token. It needs no database or data folder."""

import sys

import httpx

from dashboard.cli.terminal.following import TROUBLE, follow
from dashboard.installation import variable


def run(*, spec: str, prompt: str, key: str | None, url: str, token: str) -> int:
    url = (url or variable("HOOKBOARD_URL")).strip().rstrip("/").removesuffix("/api/v1")
    token = token.strip().removeprefix("Bearer ")
    if not _is_address(url):
        problem = "With a token, give --url or HOOKBOARD_URL, like https://hookboard.example.com."
    elif not token:
        problem = "With --url, set HOOKBOARD_TOKEN to an API token of that installation."
    else:
        return follow(url=url, token=token, spec=spec, prompt=prompt, key=key, links=url)
    print(f"hookboard: {problem}", file=sys.stderr)
    return TROUBLE


def _is_address(url: str) -> bool:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        return False
    return parsed.scheme in ("http", "https") and bool(parsed.host) and (parsed.port or 1) < 2**16
