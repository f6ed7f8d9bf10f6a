"""Specs, runs and the runner. `build_session_options` works without Django."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sessions.agent.session_config import SessionConfig
    from sessions.options import BuiltSession, build_session_options
    from sessions.specs.definition import SpecDefinition

__all__ = ["BuiltSession", "SessionConfig", "SpecDefinition", "build_session_options"]


def __getattr__(name: str) -> Any:
    # On first use: the SDK takes a second to import, and only a worker needs it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("sessions.options"), name)
