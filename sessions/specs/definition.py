"""A spec as files, forms and the API describe it."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    TypeAdapter,
    field_validator,
    model_serializer,
    model_validator,
)

from hooks_registry.analysis.hosts import HostsWithPorts
from hooks_registry.calls import Mode
from hooks_registry.chain import Otherwise
from hooks_registry.errors import Location
from hooks_registry.facts.tools import ASK_A_PERSON, TOOLS, ToolNames, as_glob
from hooks_registry.registry.schema import Lines, Name, Schema, Text, Words, once_each
from hooks_registry.registry.typed_entries import path_flaw
from sessions.scripted.script import Step, load_script, script_names
from sessions.specs.access import Access
from sessions.specs.field_types import (
    API_KEY_SECRET,
    PRESET_HOSTS,
    Preset,
    Script,
    SkillFolders,
    Variables,
    variable_name,
)
from sessions.specs.mcp import McpServers
from sessions.specs.workspace import Workspace

DEFAULT_QUEUE = "default"
_STEPS = TypeAdapter(list[Step])


def _covered(tools: list[str]) -> list[str]:
    # Subagents bring the first, and every mode but autonomous the second.
    listed = [tool for tool in tools if tool not in ("Agent", ASK_A_PERSON)]
    for tool in listed:
        if tool not in TOOLS and not tool.startswith("mcp__"):
            raise ValueError(
                f"The gates do not cover {tool}. Choose from {', '.join(TOOLS)} and MCP tools."
            )
    return list(dict.fromkeys(map(as_glob, listed)))


def _bash_secrets(names: list[str]) -> list[str]:
    if API_KEY_SECRET in names:
        raise ValueError(f"{API_KEY_SECRET} is the model's key, which Bash never gets.")
    return list(map(variable_name, names))


Tools = Annotated[ToolNames, AfterValidator(_covered), Field(json_schema_extra={"widget": "tools"})]


class Files(Schema):
    readable: Lines = Field(["."], description="What may be read. A dot is the whole workspace.")
    writable: Lines = Field(["."], description="What may be written, but never .git or .claude.")
    denied: Lines = Field(
        [], description="What may be neither read nor written.", examples=[["private.txt", "*.pem"]]
    )


class Subagent(Schema):
    description: Text = Field("", description="Tells the main agent when to use this subagent.")
    prompt: Text = Field("", description="The subagent's system prompt.")
    tools: Tools | None = Field(None, description="By default, those of the main agent.")
    model: str | None = Field(None, max_length=200, description="By default, the main agent's.")


class HookUse(Schema):
    """Written as the hook's name alone, unless it observes."""

    name: Name = Field(description="The name of a stored hook.")
    observe: bool = Field(False, description="Record the hook's answers without acting on them.")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_serializer
    def _to_name(self) -> str | dict[str, Any]:
        return {"name": self.name, "observe": True} if self.observe else self.name


HookUses = Annotated[list[HookUse], Field(max_length=200), AfterValidator(once_each)]


class Sandbox(Schema):
    enabled: bool = Field(
        True,
        title="Run Bash in the sandbox",
        description="Without it, the agent could read secrets and approve its own calls.",
    )
    domains: HostsWithPorts = Field(
        [],
        title="Hosts that Bash may reach",
        description="A host with a port opens only that port.",
        examples=[["example.com", "127.0.0.1:3141"]],
    )
    presets: list[Preset] = Field(
        [], title="Package registries", description="Each adds its public hosts."
    )

    @property
    def hosts(self) -> list[str]:
        added = (host for preset in self.presets for host in PRESET_HOSTS[preset])
        return list(dict.fromkeys([*self.domains, *added]))


class Limits(Schema):
    turns: int = Field(200, ge=1, le=100_000, description="Model turns in answer to one message.")
    budget_usd: float = Field(
        5,
        gt=0,
        le=100_000,
        title="Budget (USD)",
        description="The most that a run may cost, with its follow-ups.",
    )
    daily_budget_usd: float | None = Field(
        None,
        gt=0,
        le=1_000_000,
        title="Daily budget (USD)",
        description="For all of this spec's runs in a day. By default, there is none.",
    )
    minutes: float = Field(
        60, gt=0, le=10_080, description="Running time. Waiting for a person does not count."
    )
    approval_minutes: float = Field(
        1440, gt=0, le=10_080, description="A question unanswered this long is denied."
    )
    command_seconds: int = Field(
        600,
        ge=1,
        le=604_800,
        title="Seconds for a command",
        description="How long one Bash call may take.",
    )
    memory_mb: int = Field(
        4096,
        ge=16,
        le=2**24,
        title="Memory (MB)",
        description="How much all sandboxed commands may use together.",
    )
    processes: int = Field(
        1024, ge=8, le=2**20, description="How many may run in the sandbox at one time."
    )
    disk_mb: int = Field(
        20_480,
        ge=1,
        le=2**30,
        title="Disk (MB)",
        description="How much sandboxed commands may write.",
    )


class SpecDefinition(Schema):
    """A recipe for runs: the workspace, tools, hooks and limits that the agent gets."""

    name: Name = Field(description="Up to 64 letters, digits, dots, dashes and underscores.")
    description: str = Field("", max_length=500, description="Shown in lists and at launch.")
    prompt: Text = Field("", description="Offered at launch, where it can be changed.")
    system_prompt: Text = Field("", description="Appended to Claude Code's system prompt.")
    claude_md: bool = Field(
        False,
        title="Pass on the workspace's CLAUDE.md",
        description="The agent gets it as text, with its @imports, AGENTS.md and rules.",
    )
    skills: SkillFolders = Field(
        [],
        description="Folders with a SKILL.md, in the workspace or under an allowed root.",
        examples=[[".claude/skills/release-notes"]],
    )
    model: str | None = Field(None, max_length=200, description="By default, the CLI's choice.")
    other_models: Words = Field(
        [], max_length=50, description="What a launch may choose instead.", examples=[["haiku"]]
    )
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = Field(
        None, description="How hard the model thinks. By default, the CLI's choice."
    )
    script: str | list[Step] | None = Field(
        None, description="A bundled script's name, or steps, played in place of a model."
    )
    mode: Mode = Field("guided", description="When a person is asked about a call.")
    tools: Tools = Field(
        ["Read", "Write", "Edit", "Glob", "Grep"], description="The main agent's tools."
    )
    files: Files = Files()
    plan_files: Lines = Field([], description="What may be written in plan mode.")
    subagents: dict[Name, Subagent] = {}
    mcp_servers: McpServers = Field({}, title="MCP servers")
    hooks: HookUses = Field(
        [], description="The hooks that judge each call, in order, after the built-ins."
    )
    otherwise: Otherwise = Field(
        "allow", description="The verdict on a call that no hook has decided."
    )
    self_approval: bool = Field(
        True,
        title="People may approve their own runs",
        description="If not, whoever launched a run or sent it a message can only reject or stop.",
    )
    secrets: Annotated[Words, AfterValidator(_bash_secrets)] = Field(
        [], description="Stored secrets that Bash gets as variables."
    )
    sandbox: Sandbox = Sandbox()
    env: Variables = Field(
        {},
        title="Variables",
        description="For Bash, setup and verify. $PATH, $HOME and $WORKSPACE are filled in.",
    )
    workspace: Workspace = Workspace()
    queue: Name = Field(
        DEFAULT_QUEUE, description="Only workers started with this --queue take its runs."
    )
    setup: Script = Field(
        "",
        description="Commands that run once, before the agent, in Bash's sandbox.",
        examples=["python3 -m venv .venv && .venv/bin/pip install -r requirements.txt"],
    )
    verify: Script = Field(
        "",
        description="Commands that run after the agent. If one fails, so does the run.",
        examples=[".venv/bin/pytest"],
    )
    limits: Limits = Limits()
    access: Access = Access()

    @field_validator("script", mode="before")
    @classmethod
    def _playable(cls, script: Any) -> Any:
        if isinstance(script, str) and script not in script_names():
            load_script(script)  # Raises, naming those there are.
        elif isinstance(script, list):
            return _STEPS.validate_python(script)  # Or the faults would be those of both types.
        return script

    @field_validator("subagents")
    @classmethod
    def _distinct(cls, subagents: dict[str, Subagent]) -> dict[str, Subagent]:
        # The CLI matches a subagent's name loosely, so near twins could start one another.
        if len({re.sub(r"[\W_]", "", name.lower()) for name in subagents}) < len(subagents):
            raise ValueError("Two subagents' names differ only in case or punctuation.")
        return subagents

    @model_validator(mode="after")
    def _keeps_the_repository_key_back(self) -> Self:
        self.workspace.refuse_sharing(self.session_secrets)
        return self

    def flaws(self) -> list[tuple[Location, str]]:
        """Entries that cover no file. Saving refuses a new one, and the spec's page shows all."""
        lists: dict[Location, list[str]] = {("files", key): paths for key, paths in self.files}
        lists[("plan_files",)] = self.plan_files
        return [(at, flaw) for at, paths in lists.items() for flaw in map(path_flaw, paths) if flaw]

    def tools_of(self, subagent: str) -> list[str]:
        own = self.subagents[subagent].tools
        return self.tools if own is None else own

    def has_tool(self, tool: str) -> bool:
        return tool in self.tools or any(tool in self.tools_of(name) for name in self.subagents)

    @property
    def secrets_used(self) -> list[str]:
        return [*self.session_secrets, *self.workspace.secrets_used]

    @property
    def session_secrets(self) -> list[str]:
        by_servers = (name for server in self.mcp_servers.values() for name in server.secrets_used)
        return list(dict.fromkeys([*self.secrets, *by_servers]))

    @property
    def has_bash(self) -> bool:
        return self.has_tool("Bash")

    @property
    def runs_commands(self) -> bool:
        return self.has_bash or bool(self.setup or self.verify)

    @property
    def needs_sandbox(self) -> bool:
        return self.runs_commands and self.sandbox.enabled

    @property
    def unsandboxed(self) -> bool:
        return self.runs_commands and not self.sandbox.enabled

    @property
    def scripted(self) -> bool:
        return self.script is not None

    def steps(self) -> list[Step]:
        return load_script(self.script) if isinstance(self.script, str) else self.script or []
