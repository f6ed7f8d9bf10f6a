"""Every hook kind: each module in `hooks_registry.kinds` gives one, as `KIND`."""

import importlib
import pkgutil
from functools import cache

import hooks_registry.kinds
from hooks_registry.kind import Kind


@cache
def kinds() -> dict[str, Kind]:
    package = hooks_registry.kinds
    modules = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    found = [importlib.import_module(module.name).KIND for module in modules]
    return {kind.name: kind for kind in found}
