"""The catalogue from which a hook's kind is chosen, and the form for that kind."""

from dashboard.ui.forms.derive import controls_for
from dashboard.ui.forms.groups import GroupControl
from hooks_registry.kind import Kind
from hooks_registry.registry.catalogue import kinds
from hooks_registry.registry.definitions import HookDefinition

_GUARDS = ("dangerous_commands", "protected_paths", "secret_guard", "limits", "audit_log")
_RULES = ("permissions", "rule", "domain_allowlist", "function")
_CODE = ("command", "webhook", "python")
_SHELVES = (
    ("Ready guards", "They work with no configuration.", _GUARDS),
    ("Your own rules", "Say what is allowed, asked about or denied.", _RULES),
    ("Your own code", "Bring the hooks that you use with Claude Code.", _CODE),
)


def hook_controls(kind: Kind) -> GroupControl:
    common = controls_for(HookDefinition).controls
    controls = {key: common[key] for key in ("name", "description")}
    controls |= {"config": controls_for(kind.config), "approvers": common["approvers"]}
    return GroupControl(controls=controls)


def shelves() -> list[tuple[str, str, list[Kind]]]:
    left = dict(kinds())
    filled = [
        (title, about, [left.pop(name) for name in names]) for title, about, names in _SHELVES
    ]
    if left:
        filled.append(("More kinds", "From the packages installed here.", list(left.values())))
    return filled
