"""A hook's form: the fields that all hooks share, then those of its kind."""

from dashboard.ui.forms.derive import controls_for
from dashboard.ui.forms.groups import Group
from hooks_registry.kind import Kind
from hooks_registry.registry.definitions import HookDefinition


def hook_controls(kind: Kind) -> Group:
    common = controls_for(HookDefinition).controls
    controls = {key: common[key] for key in ("name", "description")}
    return Group(controls={**controls, "config": controls_for(kind.config)})
