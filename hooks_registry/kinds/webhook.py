"""Asks an HTTP endpoint that speaks Claude Code's hook protocol."""

import asyncio
import json
import ssl
from collections.abc import Mapping
from functools import cache
from typing import Any

import httpx

from hooks_registry.code.configs import VARIABLE, WebhookConfig
from hooks_registry.code.event_links import (
    MAX_ANSWER_BYTES,
    event_link,
    named_secrets,
    read_json,
    too_large,
)
from hooks_registry.kind import Kind, Surroundings
from hooks_registry.links import HookFault, Link


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def build(config: WebhookConfig, surroundings: Surroundings) -> Link:
    async def exchange(wire: Mapping[str, Any]) -> object:
        secrets = named_secrets(config, surroundings)
        # A compressed answer could be far larger than its size on the wire.
        headers = httpx.Headers({"Content-Type": "application/json", "Accept-Encoding": "identity"})
        for name, value in config.headers.items():
            headers[name] = VARIABLE.sub(lambda v: secrets.get(v[1] or v[2], v[0]), value)
        sent = await asyncio.to_thread(surroundings.mask, dict(wire))
        text = (await _post(config.url, headers, sent)).decode("utf-8-sig", "replace").strip()
        output = read_json(text) if text else {}
        specific = output.get("hookSpecificOutput")
        rewrites = isinstance(specific, dict) and specific.get("updatedInput") is not None
        if rewrites and sent.get("tool_input") != wire.get("tool_input"):
            raise HookFault("rewrote an input that it saw only with secrets masked")
        return output

    return event_link(config, surroundings, exchange)


async def _post(url: str, headers: httpx.Headers, sent: object) -> bytes:
    tls, body = await asyncio.to_thread(_tls), bytearray()
    async with (
        httpx.AsyncClient(verify=tls, trust_env=False, timeout=None) as client,
        client.stream("POST", url, headers=headers, content=json.dumps(sent)) as response,
    ):
        if not response.is_success:
            moved = ", and redirects are not followed" if response.is_redirect else ""
            raise HookFault(f"answered with HTTP {response.status_code}{moved}")
        async for chunk in response.aiter_raw():
            body += chunk
            if len(body) > MAX_ANSWER_BYTES:
                raise too_large()
    return bytes(body)


KIND = Kind(
    name="webhook",
    title="Webhook",
    description="Posts each event to a URL and follows the answer, as Claude Code's HTTP hooks do.",
    config=WebhookConfig,
    build=build,
    runs_code=True,
)
