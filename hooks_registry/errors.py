"""The one family of errors whose messages are written for people."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

Location = tuple[str | int, ...]


class HookboardError(Exception):
    """Something a person can mend; the message says how."""


class NotFound(HookboardError):
    pass


class Forbidden(HookboardError):
    """The person's role does not permit it."""


class Conflict(HookboardError):
    """The request is well formed, but the present state does not admit it."""


class Invalid(HookboardError):
    """Bad input. `problems` maps the location of each wrong field to what is wrong with it."""

    def __init__(self, problems: Mapping[Location, str]) -> None:
        self.problems = dict(problems)
        super().__init__(
            "; ".join(
                f"{'.'.join(map(str, where))}: {what}" if where else what
                for where, what in self.problems.items()
            )
        )

    @classmethod
    def field(cls, name: str, message: str) -> "Invalid":
        return cls({tuple(name.split(".")): message})

    @classmethod
    def from_validation(cls, error: ValidationError) -> "Invalid":
        return cls({item["loc"]: _message(item) for item in error.errors()})


def _message(item: Mapping[str, Any]) -> str:
    if item["type"] == "extra_forbidden":
        return "Unknown key."
    if item["type"] == "missing":
        return "This is required."
    return str(item["msg"]).removeprefix("Value error, ")
