"""A spec's form: the derived controls, a few made for it, and its sections."""

from collections.abc import Iterator
from typing import NamedTuple

from dashboard.runs.tags import MODES
from dashboard.specs.chain_picker import ChainPicker, active_hooks
from dashboard.specs.script_control import script_control
from dashboard.ui.forms.control import Bound, entry
from dashboard.ui.forms.derive import controls_for
from dashboard.ui.forms.fields import Checkboxes
from dashboard.ui.forms.form import Form
from dashboard.ui.forms.groups import GroupControl
from sessions.configuration.baseline import current_baseline
from sessions.configuration.groups import list_groups
from sessions.configuration.secrets import list_secrets
from sessions.specs.definition import SpecDefinition
from sessions.specs.field_types import API_KEY_SECRET, PRESET_HOSTS


class Section(NamedTuple):
    title: str
    about: str
    keys: tuple[str, ...]


_SECTIONS = (
    Section("Basics", "", ("name", "description")),
    Section(
        "Task",
        "What the agent is told.",
        ("prompt", "system_prompt", "model", "other_models", "effort", "script"),
    ),
    Section("Workspace", "The folder in which the agent works.", ("workspace", "queue")),
    Section(
        "Setup and verify",
        "They run in Bash's sandbox, and no hook judges them.",
        ("setup", "verify"),
    ),
    Section("Instructions", "No settings are loaded with these.", ("claude_md", "skills")),
    Section("Tools", "What the main agent may call. Anything else is denied.", ("tools",)),
    Section(
        "MCP servers",
        "Their calls take the chain, but the servers run outside the sandbox.",
        ("mcp_servers",),
    ),
    Section("Files", "What the agent may touch. One entry a line.", ("files", "plan_files")),
    Section(
        "Guards",
        "How each call is judged before it runs.",
        ("mode", "hooks", "otherwise", "self_approval"),
    ),
    Section("Subagents", "Only these can be started. They take the same chain.", ("subagents",)),
    Section(
        "Bash", "For the agent's Bash, and for setup and verify.", ("sandbox", "env", "secrets")
    ),
    Section("Limits", "A run that reaches one is stopped.", ("limits",)),
    Section("Access", "Who sees it and its runs, old ones too. Admins always do.", ("access",)),
)
_SOURCES = {
    "empty": "Each run gets a new, empty folder.",
    "git": "Each run gets its own clone of a repository.",
    "copy": "Each run gets its own copy of a folder on the worker's machine.",
    "in_place": "The agent changes a worker's folder directly, one run at a time.",
}
_REGISTRIES = [(name, name, hosts[0]) for name, hosts in PRESET_HOSTS.items()]
_SANDBOX_OFF = (
    "The sandbox is off. Bash runs with all the access of Hookboard's own user, whatever the file "
    "scope and hosts say, and every run with Bash is marked as unsandboxed."
)
_REQUIRED = (
    "The baseline requires the sandbox. With it off, a spec that runs commands cannot launch."
)


def spec_controls() -> GroupControl:
    baseline = current_baseline()
    chain = ChainPicker(
        label="Chain",
        help="Each call passes these from the top. A hook that observes is recorded, and changes "
        "nothing.",
        hooks=active_hooks(),
        baseline=baseline,
    )
    stored = list_secrets().exclude(name=API_KEY_SECRET)
    secrets = Checkboxes(
        label="Secrets",
        help="Bash gets these as variables. Save their values in Settings before a launch.",
        options=[(name, name, "") for name in stored.values_list("name", flat=True)],
        others="Not saved yet",
        placeholder="e.g. SHOP_TOKEN",
    )
    return (
        controls_for(SpecDefinition)
        .replacing(hooks=chain, secrets=secrets, script=script_control())
        .adjusting("mcp_servers", noun="MCP server")
        .adjusting("mode", notes=MODES)
        .adjusting("workspace.source", notes=_SOURCES, help="")
        .adjusting("setup", code=True)
        .adjusting("verify", code=True)
        .adjusting("sandbox.presets", options=_REGISTRIES)
        .adjusting(
            "sandbox.enabled", warning=_REQUIRED if baseline.require_sandbox else _SANDBOX_OFF
        )
    )


def _needs_access(form: Form) -> bool:
    """Until there are groups, only a spec that limits access already shows the section."""
    is_limited = any(entry(form.entries, f"access.{key}") for key in ("view", "launch"))
    return is_limited or list_groups().exists()


def sections(form: Form) -> Iterator[tuple[Section, list[Bound]]]:
    """A key that no section lists comes last, so that a new one is never missing."""
    placed = {key for section in _SECTIONS for key in section.keys}
    more = Section("More", "", tuple(key for key in form.fields if key not in placed))
    for section in (*_SECTIONS, more):
        if section.keys and (section.keys != ("access",) or _needs_access(form)):
            yield section, [form.fields[key] for key in section.keys]
