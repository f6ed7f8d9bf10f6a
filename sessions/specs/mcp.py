"""An MCP server as a spec describes it."""

import re
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from hooks_registry.registry.schema import Schema, Words
from sessions.specs.field_types import API_KEY_SECRET, variable_name

OWN_SERVER = "hookboard"
SECRET_REFERENCE = re.compile(r"\$\{(\w+)\}")

_STDIO: dict[str, Any] = {"only_when": {"type": "stdio"}}
_HTTP: dict[str, Any] = {"only_when": {"type": "http"}}
_NEEDED = {"command": "stdio", "url": "http"}


def _one_a_line(value: Any) -> Any:
    """Unlike other lists, arguments may repeat."""
    if isinstance(value, str):
        return [line.strip() for line in value.splitlines() if line.strip()]
    return value


class McpServer(Schema):
    model_config = Schema.model_config | {"coerce_numbers_to_str": True}

    type: Literal["stdio", "http"] = Field(
        "stdio", description="How the server is reached. In a file, a url implies http."
    )
    command: str = Field(
        "",
        validate_default=True,
        description="The program alone. It runs outside the sandbox.",
        examples=["npx"],
        json_schema_extra=_STDIO,
    )
    args: Annotated[list[str], BeforeValidator(_one_a_line)] = Field(
        [],
        title="Arguments",
        description="{workspace} and {home} stand for those folders. In the form, give one a line.",
        json_schema_extra={**_STDIO, "widget": "lines"},
    )
    cwd: str = Field(
        "",
        title="Working folder",
        description="By default an empty one, so that the agent's files cannot become its code.",
        json_schema_extra=_STDIO,
    )
    env: dict[Annotated[str, AfterValidator(variable_name)], str] = Field(
        {},
        title="Environment",
        description="${NAME} stands for a stored secret.",
        json_schema_extra=_STDIO,
    )
    url: str = Field(
        "",
        title="URL",
        description="The address of an http server.",
        validate_default=True,
        examples=["https://mcp.example.com/mcp"],
        json_schema_extra=_HTTP,
    )
    headers: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], str] = Field(
        {}, description="${NAME} stands for a stored secret.", json_schema_extra=_HTTP
    )
    read_only_tools: Words = Field([], description="The tools that plan mode lets through.")

    @model_validator(mode="before")
    @classmethod
    def _type_from_url(cls, value: Any) -> Any:
        untyped = isinstance(value, dict) and value.get("url") and "type" not in value
        return {**value, "type": "http"} if untyped else value

    @field_validator("command", "args", "cwd", "env", "url", "headers")
    @classmethod
    def _fits_the_type(cls, value: Any, info: ValidationInfo) -> Any:
        name, kind = str(info.field_name), info.data.get("type")
        value = value.strip() if isinstance(value, str) else value
        if not value and _NEEDED.get(name, "") == kind:
            raise ValueError(f"A server of type {kind} needs this.")
        if value and kind and (kind == "http") != (name in ("url", "headers")):
            raise ValueError(f"A server of type {kind} has no {name}.")
        if name == "url" and value and not re.match(r"https?://[^\s/@]+(/\S*)?$", value):
            raise ValueError("Give an http or https URL, with no user name or password in it.")
        # The CLI would fill any other ${...} from its own environment, which holds the model's key.
        if "${" in (
            SECRET_REFERENCE.sub("", str(value)) if isinstance(value, dict) else str(value)
        ):
            raise ValueError("Only env and headers can hold a secret, written as ${NAME}.")
        if f"${{{API_KEY_SECRET}}}" in str(value):
            raise ValueError(f"{API_KEY_SECRET} is the model's key. Store another for this server.")
        return value

    @property
    def is_given_the_workspace(self) -> bool:
        """Whether it starts in the workspace or is told of it, and so may run code from there."""
        starts_there = bool(self.cwd) and not self.cwd.startswith(("/", "~", "{home}"))
        texts = [self.command, self.cwd, *self.args, *self.env.values()]
        return starts_there or any("{workspace}" in text for text in texts)

    @property
    def secrets_used(self) -> list[str]:
        return SECRET_REFERENCE.findall(" ".join([*self.env.values(), *self.headers.values()]))


def _server_name(typed: str) -> str:
    name = typed.strip()
    # Tools are named mcp__SERVER__TOOL, so a double underscore would blur two servers' tools.
    if not re.fullmatch(r"[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*", name) or len(name) > 64:
        raise ValueError("Use letters, digits, dashes and single underscores.")
    if name == OWN_SERVER:
        raise ValueError(f"{OWN_SERVER} is the name of Hookboard's own server.")
    return name


McpServers = dict[Annotated[str, AfterValidator(_server_name)], McpServer]
