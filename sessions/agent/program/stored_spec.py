"""Fetching a stored spec for a program, which must agree to the code that it would run."""

import hashlib
import shlex
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import platformdirs

from hooks_registry.errors import HookboardError, Invalid
from hooks_registry.registry.definitions import ChainedHook
from sessions.agent.remote import wire
from sessions.agent.remote.address import require_encryption
from sessions.agent.remote.client import Server
from sessions.agent.remote.consent import Consents, label
from sessions.agent.session_config import SessionConfig

TOKEN = "HOOKBOARD_TOKEN"


def fetch_spec(config: SessionConfig, name: object) -> wire.Offer:
    if not config.server:
        raise Invalid.field("server", "A spec's name needs a `server` and `token` in the config.")
    if not isinstance(name, str) or not name.strip():
        raise Invalid.field("spec", "With a `server`, give the name of a spec that it stores.")
    if config.hooks or config.chain is not None:
        raise Invalid.field("hooks", "A stored spec brings its own. Pass callbacks in `hooks=`.")
    if not (config.token and config.token.isascii() and config.token.isprintable()):
        raise Invalid.field("token", f"Give a token for {config.server}.")
    require_encryption(config.server)
    server = Server(config.server, config.token)
    try:
        path = f"/specs/{quote(name.strip(), safe='')}?driver=sdk"
        offer = server.request("GET", path, wire.Offer)
    finally:
        server.close()
    needed = (one for hook in offer.chain for one in hook.definition.typed_config().secrets_used)
    if missing := sorted({*offer.spec.session_secrets, *needed} - config.secrets.keys()):
        why = "Stored secrets never leave the server, so give your own value for"
        raise Invalid.field("secrets", f"{why} {', '.join(missing)}.")
    _require_consent(offer, config, Consents(_logins() / "consents", server.url))
    return offer


def under_offer(config: SessionConfig, offer: wire.Offer) -> SessionConfig:
    """With the server's chain, the token masked, and the person's logins closed to the agent."""
    return replace(
        config,
        chain=offer.chain,
        retired_secrets=[*config.retired_secrets, (TOKEN, config.token)],
        protected=[*config.protected, _logins()],
    )


def _logins() -> Path:
    return Path(platformdirs.user_config_dir("hookboard")).resolve()


def _require_consent(offer: wire.Offer, config: SessionConfig, consents: Consents) -> None:
    def is_boxed(hook: ChainedHook) -> bool:
        kind, settings = hook.definition.kind, hook.definition.config
        return offer.spec.sandbox.enabled and kind == "command" and settings["where"] == "sandbox"

    on_host = {
        label(hook): f"a {hook.definition.kind} hook"
        for hook in consents.missing(offer.chain)
        if not is_boxed(hook)
    }
    for name, server in offer.spec.mcp_servers.items():
        if server.type == "stdio":
            # It has no version, so its label holds a digest.
            digest = hashlib.sha256(server.model_dump_json().encode()).hexdigest()[:16]
            command = shlex.join([server.command, *server.args])
            on_host[f"{name}@{digest}"] = f"the MCP server {command!r}"
    if missing := [one for one in on_host if one not in config.trusted]:
        named = ", ".join(f"{one} ({on_host[one]})" for one in missing)
        raise HookboardError(
            f"The spec {offer.spec.name} would run code on this machine, outside the sandbox: "
            f"{named}. Read it in the dashboard, and agree with `trusted={missing}` in the config."
        )
