"""A spec's `script`: none, a bundled one, or steps in YAML."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from dashboard.ui.forms.control import ABSENT, Bound, Entries, Problems, entry
from dashboard.ui.forms.fields import Choice, Yaml
from dashboard.ui.forms.groups import GroupControl
from hooks_registry.errors import Invalid
from sessions.scripted.script import Step, script_names

_STEPS = TypeAdapter(list[Step])
_OWN = "+steps"
_EXAMPLE = """\
- say: I will leave a note.
  calls:
    - {tool: Write, input: {file_path: "{workspace}/note.md", content: Hello}}
- say: Done."""


@dataclass(frozen=True, kw_only=True)
class Script(GroupControl):
    def write(self, value: Any, name: str) -> dict[str, list[str]]:
        return super().write(self._parts(value), name)

    def read(self, entries: Entries, name: str, stored: Any) -> Any:
        parts = super().read(entries, name, self._parts(stored))
        if parts.get("source") != _OWN:
            return parts.get("source")
        if not isinstance(parts.get("steps"), list):
            raise Invalid({(): "Write a list of steps, each starting with a dash."})
        try:
            return _STEPS.validate_python(parts["steps"])
        except ValidationError as error:
            raise Invalid.from_validation(error) from None

    def bind(self, entries: Entries, name: str, problems: Problems) -> Bound:
        part = "steps" if entry(entries, f"{name}.source") == _OWN else "source"
        placed = {
            where if where[:1] == (part,) else (part, *where): message
            for where, message in problems.items()
        }
        return super().bind(entries, name, placed)

    @staticmethod
    def _parts(script: Any) -> dict[str, Any]:
        if not isinstance(script, list):
            return {"source": None if script is ABSENT else script}
        steps = _STEPS.dump_python(_STEPS.validate_python(script), exclude_defaults=True)
        return {"source": _OWN, "steps": steps}


def script_control() -> Script:
    bundled = [(name, f"Bundled: {name}") for name in script_names()]
    source = Choice(
        label="Script",
        help="A script plays in place of the model, for free. The CLI, hooks and tools stay real.",
        options=[(None, "No script"), *bundled, (_OWN, "Own steps")],
    )
    steps = Yaml(
        label="Steps",
        help="In YAML. Each step is one message of the model; one with no calls ends the turn.",
        placeholder=_EXAMPLE,
        only_when={"source": [_OWN]},
    )
    return Script(controls={"source": source, "steps": steps})
