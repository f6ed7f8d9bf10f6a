"""Every hook kind: each module in `hooks_registry.kinds` gives one, and so may other packages."""

import importlib
import logging
import pkgutil
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint
from typing import Any

from pydantic import ConfigDict

import hooks_registry.kinds
from hooks_registry.kind import KINDS, Config, Kind, Surroundings, offered
from hooks_registry.links import HookFault, Link
from hooks_registry.protocol.wire import OnOwnThread

logger = logging.getLogger(__name__)


@cache
def kinds() -> dict[str, Kind]:
    package = hooks_registry.kinds
    modules = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    own = [importlib.import_module(module.name).KIND for module in modules]
    found = {kind.name: kind for kind in own}
    for entry in offered(KINDS).values():
        try:
            kind = _installed(entry)
            if found.setdefault(kind.name, kind) is not kind:
                raise ValueError(f"there is already a kind named {kind.name}")
        except (Exception, SystemExit) as error:
            logger.warning("The hook kind %s was left out: %r", entry.value, error)
    return found


def _installed(entry: EntryPoint) -> Kind:
    kind = entry.load()
    if not isinstance(kind, Kind) or not issubclass(kind.config, Config):
        raise TypeError("it is not a Kind with a Config")
    if kind.config.summary is Config.summary:
        raise TypeError("its Config has no summary")
    kind.config.model_json_schema()  # Forms and the API's description are made from it.

    def build(config: Any, surroundings: Surroundings) -> Link:
        link = kind.build(config, surroundings)
        reactors = {event: OnOwnThread(react) for event, react in link.reactors.items()}
        judge = link.judge and OnOwnThread(link.judge)
        return replace(link, judge=judge, reactors=reactors, on_host=True)

    return replace(kind, build=build, runs_code=True)


class Unavailable(Config):
    """Stands for a stored configuration that no installed code accepts."""

    model_config = ConfigDict(extra="ignore")

    def summary(self) -> str:
        return "Denies every call, because the package that it needs is missing or has changed."


def kind_named(name: str) -> Kind:
    """The kind of a stored hook, or a stand-in that denies every call if its package is gone."""

    def build(config: Any, surroundings: Surroundings) -> Link:
        raise HookFault(f"is of the kind {name}, which no installed package offers")

    gone = Kind(name, name, "No installed package offers this kind.", Unavailable, build, True)
    return kinds().get(name, gone)
