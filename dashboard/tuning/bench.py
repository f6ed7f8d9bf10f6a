"""What the test benches of hooks and specs share: the form in which a call is typed."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.http import HttpRequest

from dashboard.ui.forms.control import Control, Entries, entry
from dashboard.ui.forms.fields import Choice, Text, Yaml
from dashboard.ui.forms.form import Form
from dashboard.ui.forms.groups import GroupControl
from hooks_registry.errors import Invalid, NotFound
from hooks_registry.registry.examples import Trial
from sessions.review.tuning.explaining import Explanation, explain

_FIRST_TOOLS = {"domain_allowlist": "WebFetch", "protected_paths": "Read", "spec": "Write"}


_OTHER = "other"
_FIELDS = {
    "command": ("Command", "git push --force", ["Bash"]),
    "file_path": ("File", "src/app.py", ["Read", "Write", "Edit"]),
    "content": ("Content", "", ["Write"]),
    "old_string": ("Old text", "", ["Edit"]),
    "new_string": ("New text", "", ["Edit"]),
    "pattern": ("Pattern", "", ["Glob", "Grep"]),
    "path": ("In folder", "src", ["Glob", "Grep"]),
    "notebook_path": ("Notebook", "analysis.ipynb", ["NotebookEdit"]),
    "new_source": ("New source", "", ["NotebookEdit"]),
    "url": ("Address", "https://docs.example.com/", ["WebFetch"]),
    "query": ("Query", "", ["WebSearch"]),
    "subagent_type": ("Subagent to start", "tester", ["Agent"]),
}
"""By input field: its label, an example, and the tools that have it."""
_LONG = ("command", "content", "old_string", "new_string", "new_source")
_TOOLS = list(dict.fromkeys(tool for _, _, tools in _FIELDS.values() for tool in tools))


def _input_controls() -> Iterator[tuple[str, Control]]:
    for key, (label, example, tools) in _FIELDS.items():
        shown = {"placeholder": example and f"e.g. {example}", "only_when": {"tool": tools}}
        yield key, Text(label=label, code=True, long=key in _LONG, **shown)  # type: ignore[arg-type]


_CALL = GroupControl(
    controls={
        "tool": Choice(label="Tool", options=[*((t, t) for t in _TOOLS), (_OTHER, "Another…")]),
        "agent": Text(label="Subagent", placeholder="Main agent"),
        "tool_name": Text(
            label="Which tool",
            code=True,
            placeholder="e.g. mcp__db__query",
            only_when={"tool": [_OTHER]},
        ),
        **dict(_input_controls()),
        "tool_input": Yaml(label="Other input fields", placeholder="e.g. timeout: 5000"),
        "cwd": Text(label="Current folder", code=True, placeholder="/workspace"),
    }
)
# Under one key, so that its entries can travel with a hook's or a spec's.
_CONTROLS = GroupControl(controls={"call": _CALL})


class CallForm(Form):
    """The test bench's form for a tool call, with the fields of the chosen tool."""

    @classmethod
    def showing(cls, trial: Trial) -> "CallForm":
        tool = trial.tool_name if trial.tool_name in _TOOLS else _OTHER
        rest = dict(trial.tool_input)
        values: dict[str, Any] = {"tool": tool, "agent": trial.agent, "cwd": trial.cwd}
        for key, (_, _, tools) in _FIELDS.items():
            # A text field could not give back an empty text or a carriage return.
            if (
                tool in tools
                and isinstance(text := rest.get(key), str)
                and text
                and "\r" not in text
            ):
                values[key] = rest.pop(key)
        values |= {
            "tool_name": trial.tool_name if tool == _OTHER else "",
            "tool_input": rest or None,
        }
        return cls.holding(_CONTROLS.write({"call": values}, ""))

    @classmethod
    def holding(cls, entries: Entries) -> "CallForm":
        return cls(_CONTROLS, entries=entries)

    @classmethod
    def posted(cls, request: HttpRequest) -> "CallForm":
        return cls.holding(dict(request.POST.lists()))

    def trial(self) -> Trial | None:
        """None while nothing is filled in."""
        values = self.data()["call"]
        more = values.get("tool_input", {})
        if not isinstance(more, dict):
            raise Invalid({("call", "tool_input"): "Write a field a line, as name: value."})
        tool_input = {key: values[key] for key in _FIELDS if values.get(key)}
        tool = values.get("tool_name", values.get("tool", "")).strip()
        if not tool or not (tool_input or more or "tool_name" in values):
            return None
        about = {"agent": values["agent"].strip(), "cwd": values["cwd"].strip()}
        try:
            return Trial.parse({"tool_name": tool, "tool_input": more | tool_input, **about})
        except Invalid as error:
            raise Invalid({("call", *at): what for at, what in error.problems.items()}) from None

    @property
    def needs_more(self) -> bool:
        """Whether the folded fields should be open."""
        return entry(self.entries, "call.tool") == _OTHER or bool(entry(self.entries, "call.cwd"))


def recorded_call(request: HttpRequest) -> Explanation | None:
    """The recorded call that `?call=` names."""
    with suppress(ValueError, NotFound):
        return explain(decision_id=int(request.GET.get("call", "")))
    return None


def recorded_call_query(request: HttpRequest) -> str:
    """The query string that keeps the recorded call on the test bench after a save."""
    explanation = recorded_call(request)
    return f"?call={explanation.decision.pk}" if explanation else ""


def bench_context(request: HttpRequest, kind: str, hook: str | None = None) -> dict[str, Any]:
    explanation = recorded_call(request)
    if "call.tool" in request.POST:
        call = CallForm.posted(request)
    elif explanation:
        call = CallForm.showing(explanation.trial(hook))
    else:
        call = CallForm.showing(Trial(tool_name=_FIRST_TOOLS.get(kind, "Bash")))
    return {"call": call, "carried": explanation and explanation.decision}


def posted_call(request: HttpRequest) -> tuple[dict[str, Any], Trial | None]:
    """The context that shows the bench's call, and the call itself if it is valid."""
    call, trial = CallForm.posted(request), None
    with call.catching():
        trial = call.trial()
    return {"call": call, "trial": trial}, trial


def draft_data(form: Form) -> dict[str, Any]:
    """A draft can be tried before it has a name."""
    data = form.data()
    return data | {"name": data["name"].strip() or "draft"}
