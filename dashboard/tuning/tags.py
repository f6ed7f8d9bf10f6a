"""What Explain and the test bench show of a chain."""

import json

from django import template

from dashboard.ui.rendering import inputs
from hooks_registry.registry.catalogue import kind_named
from hooks_registry.registry.examples import TOOL_EVENTS, TrialStep, verdicts_at
from sessions.configuration.bench import WORKSPACE
from sessions.review.tuning.passes import Stage

register = template.Library()
register.simple_tag(inputs.rewrite)

_PASSES = {
    "rewrite": "Second pass: the hooks before the rewrite judge the new input",
    "edit": "A person edited the input, so the chain judged it anew",
    "approval": "After the approval, the built-ins and any hooks with state judged again",
}
_NO_VERDICT_LABELS = {"not_reached": "not reached", "does_not_judge": "does not judge calls"}
_VERDICT_LABELS = {
    "allow": ("allowed", "allow"),
    "ask": ("asked", "ask"),
    "deny": ("denied", "deny"),
    "stop": ("stopped the turn", "stop"),
}


@register.filter
def pass_title(after: str) -> str:
    return _PASSES.get(after, "")


@register.filter
def stage_label(stage: Stage) -> tuple[str, str]:
    """What the hook did, and the tone in which that is shown."""
    if stage.said is None:
        return _NO_VERDICT_LABELS[stage.part], "silent"
    if stage.said.fault:
        return "failed", "ask" if stage.observe else "deny"
    if stage.said.verdict:
        words, tone = _VERDICT_LABELS[stage.said.verdict]
    elif stage.said.new_input is not None:
        words, tone = "rewritten" if stage.observe else "rewrote", "info"
    else:
        return "passed", "passed"
    return (f"would have {words}", "ask") if stage.observe else (words, tone)


@register.filter
def fine_time(ms: float) -> str:
    if ms >= 1000:
        return f"{ms / 1000:.1f} s"
    return "<0.1 ms" if ms < 0.1 else f"{ms:.1f} ms"


_RESULT_LABELS = {
    "pass": ("Passed.", "allow", "This hook has no say, so the call goes on to the next."),
    "approve": ("Allowed.", "allow", "Other hooks may still deny it, or ask."),
    "rewrite": ("Rewritten.", "info", ""),
    "ask": ("Held for a person.", "ask", ""),
    "deny": ("Denied.", "deny", ""),
    "stop": ("Denied, and the turn stopped.", "stop", ""),
    "block": ("Blocked.", "deny", ""),
    "fault": ("The hook failed.", "deny", ""),
}
_REMARKS = {
    ("PostToolUse", "block"): "The call has run, and the model is told why the hook objects.",
    ("PostToolUseFailure", "block"): "The model is told why the hook objects.",
    ("UserPromptSubmit", "block"): "The model does not get this prompt.",
    ("UserPromptSubmit", "pass"): "The model gets this prompt.",
    ("Stop", "block"): "The agent has to go on.",
    ("Stop", "pass"): "The agent may finish.",
}
_WANTED = {
    "allow": "Should get through",
    "deny": "Should deny",
    "block": "Should block",
    "ask": "Should ask",
    "stop": "Should stop",
    "pass": "Should have no say",
    "approve": "Should answer allow",
    "rewrite": "Should rewrite",
}


@register.filter
def result_label(said: str, event: str) -> tuple[str, str, str]:
    """A heading, its tone and a remark."""
    heading, tone, remark = _RESULT_LABELS[said]
    if said == "stop" and event != "PreToolUse":
        heading = "The turn stopped."
    return heading, tone, _REMARKS.get((event, said), remark)


@register.filter
def wanted_verdicts(event: str) -> list[tuple[str, str]]:
    return [(verdict, label) for verdict, label in _WANTED.items() if verdict in verdicts_at(event)]


@register.filter
def step_title(step: TrialStep) -> str:
    if step.event not in TOOL_EVENTS:
        return "Finish" if step.event == "Stop" else f"Prompt {step.prompt:.200}"
    call = f"{step.tool_name} {inputs.subject(step.tool_name, step.tool_input, WORKSPACE)}"
    notes = filter(None, [step.agent, "fails" if step.event == "PostToolUseFailure" else ""])
    return " ".join([call, *(f"({note})" for note in notes)])


@register.filter
def state_text(state: object) -> str:
    return json.dumps(state, ensure_ascii=False)


@register.filter
def kind_title(name: str) -> str:
    return kind_named(name).title
