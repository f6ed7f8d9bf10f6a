"""What a hook kind is made of: a typed configuration and a function that builds its link."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hooks_registry.links import Link
from hooks_registry.schema import Schema


class Config(Schema):
    def summary(self) -> str:
        """What a hook with this configuration does, in a plain sentence."""
        raise NotImplementedError


@dataclass(frozen=True)
class Surroundings:
    """What a hook may know of the session that it is built for."""

    workspace: Path
    secrets: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Kind:
    name: str
    title: str
    description: str
    config: type[Config]
    build: Callable[[Any, Surroundings], Link]
    """Called once per session, so a link may keep counts. The chain supplies name and version."""
