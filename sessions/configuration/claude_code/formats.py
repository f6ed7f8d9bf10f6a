"""The shapes of Claude Code's files. Keys that are not named here are kept, to be listed."""

from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from hooks_registry.errors import HookboardError, Invalid
from sessions.configuration.files.file import Document

Scalar = str | bool | int | float


class SettingsModel(BaseModel):
    model_config = ConfigDict(extra="allow", alias_generator=to_camel)

    def other_keys(self) -> list[str]:
        return [key for key in self.model_extra or {} if key != "$schema"]


class PermissionSettings(SettingsModel):
    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []
    default_mode: str | None = None
    deny_instead_of_prompting: bool = False


class Handler(SettingsModel):
    type: str = "command"
    command: str = ""
    args: list[str] | None = None
    shell: str = "bash"
    url: str = ""
    headers: dict[str, str] = {}
    allowed_env_vars: list[str] = []
    timeout: float | None = None
    only_if: str = Field("", alias="if")
    is_async: bool = Field(False, alias="async")
    async_rewake: bool = False
    status_message: str = ""

    @property
    def in_background(self) -> bool:
        """Claude Code goes on without such a hook's answer, so it can allow or deny nothing."""
        return self.is_async or self.async_rewake


class MatcherGroup(SettingsModel):
    matcher: str | None = None
    hooks: list[Handler]


class Network(SettingsModel):
    allowed_domains: list[str] = []
    denied_domains: list[str] = []


class Filesystem(SettingsModel):
    deny_read: list[str] = []
    deny_write: list[str] = []


class HiddenFile(SettingsModel):
    path: str


class HiddenCredentials(SettingsModel):
    files: list[HiddenFile] = []


class SandboxSection(SettingsModel):
    enabled: bool = True
    network: Network = Network()
    filesystem: Filesystem = Filesystem()
    credentials: HiddenCredentials = HiddenCredentials()


class Settings(SettingsModel):
    permissions: PermissionSettings = PermissionSettings()
    hooks: dict[str, list[MatcherGroup]] = {}
    disable_all_hooks: bool | None = None
    env: dict[str, Scalar] = {}
    model: str | None = None
    effort_level: str | None = None
    agent: str | None = None
    sandbox: SandboxSection = SandboxSection()
    ignore_patterns: list[str] = []
    enabled_plugins: dict[str, Any] = {}
    enable_all_project_mcp_servers: bool = False
    enabled_mcpjson_servers: list[str] = []
    disabled_mcpjson_servers: list[str] = []
    allowed_mcp_servers: list[dict[str, Any]] | None = None
    denied_mcp_servers: list[dict[str, Any]] = []


class Server(SettingsModel):
    type: str | None = None
    command: str = ""
    args: list[Scalar] = []
    cwd: str = ""
    env: dict[str, Scalar] = {}
    url: str = ""
    headers: dict[str, str] = {}
    disabled: bool = False


class Servers(SettingsModel):
    mcp_servers: dict[str, Server] = {}


class PluginHooks(SettingsModel):
    hooks: dict[str, list[MatcherGroup]] = {}


class Manifest(SettingsModel):
    """A plugin's plugin.json. Each part is a path or a list; hooks and servers may stand inline."""

    UNSUPPORTED: ClassVar = ("commands", "outputStyles", "lspServers", "userConfig", "dependencies")

    name: str = ""
    hooks: str | dict[str, Any] | list[str | dict[str, Any]] = []
    mcp_servers: str | dict[str, Any] | list[str | dict[str, Any]] = []
    agents: str | list[str] = []
    skills: str | list[str] = []


class Agent(SettingsModel):
    name: str
    description: str = ""
    tools: str | list[str] | None = None
    disallowed_tools: str | list[str] | None = None
    model: str | None = None
    permission_mode: str | None = None
    hooks: Any = None


Read = TypeVar("Read", bound=SettingsModel)


def read(shape: type[Read], document: Document) -> Read:
    data = document.data() if document.text.strip() else {}
    if not isinstance(data, dict):
        raise HookboardError(f"{document.name} should hold a JSON object.")
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise document.with_lines(Invalid.from_validation(error)) from None


def as_text(value: Scalar) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
