"""An approval card's fields, and the answer that they make."""

import re
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Any, NamedTuple

from dashboard.ui.forms.control import Bound, Control, Entries, entry
from dashboard.ui.forms.fields import Choice, Number, Text, TypedValue, Yaml
from dashboard.ui.forms.groups import GroupControl
from dashboard.ui.rendering.characters import hides_characters
from hooks_registry.errors import Invalid
from sessions.runs.approvals.answering import ApprovalAnswer

if TYPE_CHECKING:
    from sessions.models import Approval

_LINE_END = re.compile(r"\r\n?|\n")
_HIDDEN = "This holds characters that a field cannot show. They are named in the input above."


class ExactText(Text):
    """Restores each line's original line ending, which a textarea would normalise."""

    def read(self, entries: Entries, name: str, stored: Any) -> Any:
        # An HTML parser puts U+FFFD in place of NUL.
        old = _LINE_END.split(stored.replace("\0", "\ufffd"))
        new = entry(entries, name).split("\n")
        if new == old:
            return stored
        old_ends = _LINE_END.findall(stored)
        ends = [max(("\n", "\r\n", "\r"), key=old_ends.count)] * (len(new) - 1)
        if len(set(old_ends)) > 1:
            for was, now, size in SequenceMatcher(None, old[:-1], new[:-1]).get_matching_blocks():
                ends[now : now + size] = old_ends[was : was + size]
        return "".join(line + end for line, end in zip(new, [*ends, ""], strict=True))


def _control(key: str, value: Any) -> Control:
    match value:
        case str():
            note = _HIDDEN if hides_characters(value) else ""
            return ExactText(label=key, help=note, long=True, code=True)
        case bool():
            return Choice(label=key, options=[(True, "True"), (False, "False")])
        case int() | float():
            return Number(label=key)
        case list() | dict():
            return Yaml(label=key, help="As YAML.")
    return TypedValue(label=key)


def _editor(approval: "Approval") -> tuple[GroupControl, dict[str, Any], str]:
    """The model chooses the keys, so a field is named by its position."""
    items = {str(position): item for position, item in enumerate(approval.tool_input.items())}
    group = GroupControl(controls={name: _control(*item) for name, item in items.items()})
    return group, {name: value for name, (_, value) in items.items()}, f"input-{approval.id}"


def edit_fields(approval: "Approval") -> list[Bound]:
    group, values, name = _editor(approval)
    return list(group.bind(group.write(values, name), name, {}).children.values())


def _edited(approval: "Approval", entries: Entries) -> dict[str, Any] | None:
    group, values, name = _editor(approval)
    if f"{name}.0" not in entries:
        return None
    keys = dict(zip(values, approval.tool_input, strict=True))
    try:
        read = group.read(entries, name, values)
    except Invalid as error:
        problems = error.problems.items()
        raise Invalid({("tool_input", keys[str(at[0])]): what for at, what in problems}) from None
    for position, value in values.items():
        if isinstance(value, list | dict) and not isinstance(read.get(position), type(value)):
            kind = "list" if isinstance(value, list) else "mapping"
            raise Invalid({("tool_input", keys[position]): f"This must stay a {kind}."})
    return {keys[position]: value for position, value in read.items()}


class AgentQuestion(NamedTuple):
    text: str
    header: str
    multiple: bool
    options: list[dict[str, Any]]


def _mappings(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def agent_questions(approval: "Approval") -> list[AgentQuestion]:
    return [
        AgentQuestion(
            str(asked.get("question")),
            str(asked.get("header", "")),
            bool(asked.get("multiSelect")),
            _mappings(asked.get("options")),
        )
        for asked in _mappings(approval.tool_input.get("questions"))
    ]


def _answers(approval: "Approval", entries: Entries) -> dict[str, str]:
    answers = {}
    for number, question in enumerate(agent_questions(approval)):
        ticked = entries.get(f"choice.{number}", ())
        chosen = [str(o.get("label")) for n, o in enumerate(question.options) if str(n) in ticked]
        own_words = entry(entries, f"words.{number}").strip()
        answers[question.text] = ", ".join(filter(None, [*chosen, own_words]))
    return answers


def read_answer(approval: "Approval", entries: Entries) -> ApprovalAnswer:
    answer, note = entry(entries, "answer"), entry(entries, "note")
    data: dict[str, Any] = {"answer": answer, "note": note}
    if answer == "revise" and not note.strip():
        raise Invalid.field("note", "Say what should change.")
    if answer == "revise":
        data["answer"] = "reject"
    elif answer == "approve":
        scope, _, hook = entry(entries, "scope").partition(":")
        data |= {
            "scope": scope or "once",
            "hook": hook or None,
            "mode": entry(entries, "mode") or None,
            "tool_input": _edited(approval, entries),
            "answers": _answers(approval, entries) if approval.kind == "question" else None,
        }
    return ApprovalAnswer.parse(data)
