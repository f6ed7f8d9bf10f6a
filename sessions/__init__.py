"""Specs, runs and the runner. `build_session_options` works without Django."""

from sessions.options import BuiltSession, SessionConfig, build_session_options
from sessions.spec import SpecDefinition

__all__ = ["BuiltSession", "SessionConfig", "SpecDefinition", "build_session_options"]
