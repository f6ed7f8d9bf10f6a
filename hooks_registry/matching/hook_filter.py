"""A hook's `if`: one permission rule that selects the calls on which the hook runs."""

from dataclasses import replace
from pathlib import Path

from hooks_registry.analysis.shell import read_shell
from hooks_registry.calls import Answer, Call
from hooks_registry.matching.permission_lists import RuleList
from hooks_registry.matching.permission_rules import parse_rule


class HookFilter:
    """Selects calls as widely as a deny rule, and lets a hook allow as narrowly as an allow rule.

    With no rule, it selects every call.
    """

    def __init__(self, text: str, workspace: Path) -> None:
        self._rule = parse_rule(text) if text else None
        self._wide, self._narrow = (
            RuleList([text] if text else [], workspace, forbidding=wide) for wide in (True, False)
        )

    def selects(self, call: Call) -> bool:
        if self._rule is None:
            return True
        if not self._rule.covers_tool(call.tool_name):
            return False
        if self._wide.applying(call):
            return True
        # In doubt the hook runs, as in Claude Code.
        is_about_commands = self._rule.subject == "command"
        return is_about_commands and bool(read_shell(call).unreadable or self._wide.doubted(call))

    def narrowed(self, answer: Answer, call: Call) -> Answer:
        """A hook that is about `git` has not vouched for the rest of `git status; rm -r src`."""
        if self._rule is None or answer.verdict != "allow" or self._narrow.allows(call):
            return answer
        return replace(answer, verdict=None)
