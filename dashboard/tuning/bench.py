"""What the test benches of hooks and specs share: the form in which a call is typed."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import HttpRequest
from pydantic import TypeAdapter, ValidationError

from dashboard.ui.forms.control import Bound, Control, Entries, entry
from dashboard.ui.forms.fields import Choice, Text, Yaml
from dashboard.ui.forms.form import Form
from dashboard.ui.forms.groups import GroupControl
from dashboard.ui.signed_in import SignedInRequest
from hooks_registry.errors import Invalid, NotFound
from hooks_registry.registry.examples import MAX_EARLIER_STEPS, TOOL_EVENTS, Trial, TrialStep
from sessions.configuration.bench_steps import Played
from sessions.review.tuning.explaining import Explanation, explain

_FIRST_TOOLS = {"domain_allowlist": "WebFetch", "protected_paths": "Read", "spec": "Write"}


_EVENTS = [
    ("PreToolUse", "A call (PreToolUse)"),
    ("PostToolUse", "A call and its result (PostToolUse)"),
    ("PostToolUseFailure", "A call that fails (PostToolUseFailure)"),
    ("UserPromptSubmit", "A prompt (UserPromptSubmit)"),
    ("Stop", "The agent wants to finish (Stop)"),
]
_OF_A_CALL = {"event": TOOL_EVENTS}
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
    "url": ("Address", "https://docs.example.com/", ["WebFetch", "PushBranch"]),
    "query": ("Query", "", ["WebSearch"]),
    "subagent_type": ("Subagent to start", "tester", ["Agent"]),
    "branch": ("Branch", "fix-the-parser", ["PushBranch"]),
    "files": ("Files, one a line", "src/app.py", ["PushBranch"]),
}
"""By input field: its label, an example, and the tools that have it."""
_LONG = ("command", "content", "old_string", "new_string", "new_source", "files")
_TOOLS = list(dict.fromkeys(tool for _, _, tools in _FIELDS.values() for tool in tools))


def _input_controls() -> Iterator[tuple[str, Control]]:
    for key, (label, example, tools) in _FIELDS.items():
        hint, when = example and f"e.g. {example}", {**_OF_A_CALL, "tool": tools}
        yield key, Text(label=label, code=True, long=key in _LONG, placeholder=hint, only_when=when)


_CALL = GroupControl(
    controls={
        "event": Choice(label="What happens", options=_EVENTS),
        "tool": Choice(
            label="Tool",
            options=[*((tool, tool) for tool in _TOOLS), (_OTHER, "Another…")],
            only_when=_OF_A_CALL,
        ),
        "agent": Text(label="Subagent", placeholder="Main agent", only_when=_OF_A_CALL),
        "tool_name": Text(
            label="Which tool",
            code=True,
            placeholder="e.g. mcp__db__query",
            only_when={**_OF_A_CALL, "tool": [_OTHER]},
        ),
        **dict(_input_controls()),
        "result": Text(label="Output", code=True, long=True, only_when={"event": TOOL_EVENTS[1:]}),
        "prompt": Text(label="Message", long=True, only_when={"event": ["UserPromptSubmit"]}),
        "tool_input": Yaml(
            label="Other input fields", placeholder="e.g. timeout: 5000", only_when=_OF_A_CALL
        ),
        "response": Yaml(
            label="Result, as fields",
            placeholder="e.g. stderr: No tests found",
            only_when={"event": TOOL_EVENTS[1:]},
        ),
        "cwd": Text(label="Current folder", code=True, placeholder="/workspace"),
    }
)
# Under one key, so that its entries can travel with a hook's or a spec's.
_CONTROLS = GroupControl(controls={"call": _CALL})
_STEPS = TypeAdapter(list[dict[str, list[str]]])
"""`call.before` and `call.later` hold the form's entries for each of the other steps."""
_PROMINENT = ("tool_name", *_FIELDS, "result", "prompt")


@dataclass(frozen=True)
class StepRow:
    """One step in the bench's list."""

    step: TrialStep | None
    """None while it is blank or invalid."""
    played: Played | None
    is_current: bool


class CallForm(Form):
    """The test bench's form for one step of a run. It also carries the steps around that one."""

    @classmethod
    def showing(cls, trial: Trial) -> "CallForm":
        before = json.dumps([_entries_of(step) for step in trial.after])
        return cls.holding(_entries_of(trial) | {"call.before": [before], "call.later": ["[]"]})

    @classmethod
    def holding(cls, entries: Entries) -> "CallForm":
        return cls(_CONTROLS, entries={"call.event": ["PreToolUse"], **entries})

    @classmethod
    def posted(cls, request: HttpRequest) -> "CallForm":
        return cls.holding(dict(request.POST.lists()))

    def trial(self) -> Trial | None:
        """The step in the form, after those before it. None while nothing is filled in."""
        step = self._step()
        if len(self._before) + len(self._later) > MAX_EARLIER_STEPS:
            raise Invalid({(): f"A sequence has at most {MAX_EARLIER_STEPS + 1} steps."})
        for number, form in enumerate([*self._before, self, *self._later], 1):
            if form.valid_step is None and form.problems:
                raise Invalid({(): f"Step {number}: {' '.join(form.problems.values())}"})
        return Trial.model_construct(**vars(step), after=_filled(self._before)) if step else None

    @property
    def later(self) -> list[TrialStep]:
        return _filled(self._later)

    def rows(self, run: Sequence[Played]) -> list[StepRow]:
        """Each step, with what came of it in `run`. Empty unless there are several."""
        forms, results = [*self._before, self, *self._later], iter(run)
        return [
            StepRow(form.valid_step, next(results, None) if form.valid_step else None, form is self)
            for form in (forms if len(forms) > 1 else ())
        ]

    @cached_property
    def valid_step(self) -> TrialStep | None:
        with self.catching():
            return self._step()
        return None

    @property
    def other_steps(self) -> list[tuple[str, str]]:
        return [(name, entry(self.entries, name) or "[]") for name in ("call.before", "call.later")]

    @property
    def prominent(self) -> list[Bound]:
        return [self.fields["call"].children[key] for key in _PROMINENT]

    @property
    def needs_more(self) -> bool:
        """Whether the folded fields should be open."""
        return entry(self.entries, "call.tool") == _OTHER or bool(entry(self.entries, "call.cwd"))

    @cached_property
    def _before(self) -> list["CallForm"]:
        return self._forms("call.before")

    @cached_property
    def _later(self) -> list["CallForm"]:
        return self._forms("call.later")

    def _forms(self, name: str) -> list["CallForm"]:
        with suppress(ValidationError):
            steps = _STEPS.validate_json(entry(self.entries, name) or "[]")
            return [self.holding(entries) for entries in steps[: MAX_EARLIER_STEPS + 1]]
        return []

    def _step(self) -> TrialStep | None:
        values = self.data()["call"]
        step = {"event": values.get("event"), "cwd": values["cwd"].strip()}
        if step["event"] in TOOL_EVENTS:
            more = values.get("tool_input", {})
            if not isinstance(more, dict):
                raise Invalid({("call", "tool_input"): "Write a field a line, as name: value."})
            if "response" in values and values["result"]:
                raise Invalid({("call", "response"): "Give either this or the output."})
            tool_input = {key: values[key] for key in _FIELDS if values.get(key)}
            if "files" in tool_input:
                lines = tool_input["files"].splitlines()
                tool_input["files"] = [line.strip() for line in lines if line.strip()]
            tool = values.get("tool_name", values.get("tool", "")).strip()
            if not tool or not (tool_input or more or "tool_name" in values):
                return None
            step |= {"tool_name": tool, "tool_input": more | tool_input}
            step["agent"] = values["agent"].strip()
            step["result"] = values.get("response", values.get("result") or None)
        try:
            return TrialStep.parse(step | {"prompt": values.get("prompt", "")})
        except Invalid as error:
            raise Invalid({("call", *at): what for at, what in error.problems.items()}) from None


def _filled(forms: Sequence[CallForm]) -> list[TrialStep]:
    return [form.valid_step for form in forms if form.valid_step]


def _is_typable(value: object) -> bool:
    """A text field could not give back an empty text or a carriage return."""
    return isinstance(value, str) and bool(value) and "\r" not in value


def _entries_of(step: TrialStep) -> dict[str, list[str]]:
    name = step.tool_name or "Bash"
    tool = name if name in _TOOLS else _OTHER
    rest = dict(step.tool_input)
    values: dict[str, Any] = {
        key: getattr(step, key) for key in ("event", "agent", "cwd", "prompt")
    }
    if tool == "PushBranch" and (files := rest.get("files")) and isinstance(files, list):
        rest["files"] = "\n".join(map(str, files))
    for key, (_, _, tools) in _FIELDS.items():
        if tool in tools and _is_typable(rest.get(key)):
            values[key] = rest.pop(key)
    values |= {
        "tool": tool,
        "tool_name": name if tool == _OTHER else "",
        "tool_input": rest or None,
    }
    values["result" if _is_typable(step.result) else "response"] = step.result
    return _CONTROLS.write({"call": values}, "")


def recorded_call(request: SignedInRequest) -> Explanation | None:
    """The recorded call that `?call=` names."""
    with suppress(ValueError, NotFound):
        return explain(decision_id=int(request.GET.get("call", "")), viewer=request.user)
    return None


def recorded_call_query(request: SignedInRequest) -> str:
    """The query string that keeps the recorded call on the test bench after a save."""
    explanation = recorded_call(request)
    return f"?call={explanation.decision.pk}" if explanation else ""


def bench_context(
    request: SignedInRequest, kind: str, hook: str | None = None, first: Trial | None = None
) -> dict[str, Any]:
    """`first` is put on the bench unless the request brings a call."""
    explanation = recorded_call(request)
    if "call.tool" in request.POST:
        call = CallForm.posted(request)
    elif explanation:
        call = CallForm.showing(explanation.trial(hook))
    else:
        call = CallForm.showing(first or Trial(tool_name=_FIRST_TOOLS.get(kind, "Bash")))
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
