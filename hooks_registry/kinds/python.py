"""Calls a plain SDK callback that an installed package offers."""

from dataclasses import replace
from functools import partial
from typing import Any

from hooks_registry.code.configs import Python
from hooks_registry.code.event_links import event_link
from hooks_registry.kind import CALLBACKS, Kind, Surroundings, offered
from hooks_registry.links import Link
from hooks_registry.protocol.wire import OnOwnThread, invoke


def build(config: Python, surroundings: Surroundings) -> Link:
    def callback(*arguments: Any) -> Any:
        # Imported here, so that a slow or broken package is this hook's fault and no more.
        return offered(CALLBACKS)[config.callback].load()(*arguments)

    link = event_link(config, surroundings, partial(invoke, OnOwnThread(callback)))
    return replace(link, on_host=True)


KIND = Kind(
    name="python",
    title="Python callback",
    description="Calls an SDK hook callback from an installed package. No code is typed here.",
    config=Python,
    build=build,
    runs_code=True,
)
