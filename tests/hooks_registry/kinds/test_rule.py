from dataclasses import replace

import pytest

from hooks_registry.errors import Invalid
from tests.support.chain import call, decide, hook


def matches(workspace, field, op, value, given):
    rule = hook("rule", workspace, match=[{"field": field, "op": op, "value": value}])
    return decide([rule], call("Write", workspace, **given)).verdict == "deny"


@pytest.mark.parametrize(
    ("op", "value", "path", "wanted"),
    [
        ("glob", "**/*.lock", "uv.lock", True),
        ("glob", "**/*.lock", ".hidden/a/uv.lock", True),
        ("glob", "**/*.lock", "/elsewhere/uv.lock", True),
        ("glob", "**/*.lock", "alias", True),
        ("glob", "**/*.lock", "uv.lock.md", False),
        ("glob", "*.lock", "a/uv.lock", True),
        ("glob", "src/*.py", "docs/../src/a.py", True),
        ("glob", "src/*.py", "other/src/a.py", False),
        ("glob", "/etc/**", "/etc/hosts", True),
        ("glob", "**", "a/b", True),
        ("glob", '"*.lock"', "uv.lock", True),
        ("glob", "app/[id]/**", "app/[id]/page.tsx", True),
        ("equals", "uv.lock ", "uv.lock", True),
        ("regex", "\\.lock$\n", "uv.lock", True),
        ("contains", "uv ", "uv.lock", False),
        ("equals", "uv.lock", "./alias", True),
        ("regex", "^src/", "src/a.py", True),
        ("contains", "migrations/", "app/migrations/1.py", True),
    ],
)
def test_a_path_is_matched_by_its_real_path(tmp_path, op, value, path, wanted):
    (tmp_path / "alias").symlink_to("uv.lock")
    assert matches(tmp_path, "file_path", op, value, {"file_path": path}) == wanted


@pytest.mark.parametrize(
    ("field", "op", "value", "given", "wanted"),
    [
        ("command", "regex", "^git push\n", {"command": "git push"}, True),
        ("command", "regex", ";|&&|\n", {"command": "ls"}, False),
        ("text", "regex", " +\n", {"content": "a b\n"}, False),
        ("command", "glob", "git push*", {"command": "git push a/b\nls"}, True),
        ("command", "regex", r"\bsudo\b", {"command": "ls; sudo ls"}, True),
        ("command", "regex", "(a+)+$", {"command": "a" * 5000 + "!"}, False),
        ("command", "equals", "ls", {"command": "ls -l"}, False),
        ("command", "regex", "", {}, False),
        ("run_in_background", "equals", True, {"run_in_background": True}, True),
        ("options.depth", "equals", "2", {"options": {"depth": 2}}, True),
    ],
)
def test_other_fields(tmp_path, field, op, value, given, wanted):
    assert matches(tmp_path, field, op, value, given) == wanted


def test_a_final_line_break_still_bounds_what_a_command_rule_allows(tmp_path):
    match = [{"field": "command", "op": "regex", "value": "^git status\n"}]
    chain = [hook("rule", tmp_path, action="allow", match=match)]
    calls = (call("Bash", tmp_path, command=line) for line in ("git status\n", "git status; rm a"))
    assert [decide(chain, one, "deny").verdict for one in calls] == ["allow", "deny"]


def test_tools_and_caller_limit_a_rule(tmp_path):
    rule = hook("rule", tmp_path, tools="write|mcp__db__*", agent="subagents", action="stop")
    by_subagent = replace(call("mcp__db__drop"), agent_id="a1")
    assert decide([rule], by_subagent).verdict == "stop"
    assert decide([rule], replace(by_subagent, tool_name="Write")).verdict == "stop"
    assert decide([rule], replace(by_subagent, tool_name="Read")).verdict == "allow"
    assert decide([rule], call("Write")).verdict == "allow"


def test_a_rewrite_sets_fields(tmp_path):
    rule = hook("rule", tmp_path, action="rewrite", set={"timeout": 5})
    assert decide([rule], call(command="ls")).call.tool_input == {"command": "ls", "timeout": 5}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"tools": ["Wirte"]}, "tools: .*Did you mean Write"),
        ({"tools": ["Bash(ls)"]}, "tools: "),
        ({"action": "rewrite"}, "set: .*at least one"),
        ({"set": {"a": 1}}, "set: Only a rewrite"),
        ({"match": [{"field": "a", "op": "regex", "value": "(?!a)"}]}, "match.0.value: .*regex"),
        ({"colour": "red"}, "colour: Unknown key"),
    ],
)
def test_bad_rules_are_explained(tmp_path, config, message):
    with pytest.raises(Invalid, match=f"config.{message}"):
        hook("rule", tmp_path, **config)


GIT_PUSH = [{"field": "program", "value": "git"}, {"field": "argument", "value": "push"}]


@pytest.mark.parametrize(
    ("line", "denying", "allowing"),
    [
        ("git push origin", "deny", "allow"),
        ("cd src && timeout 5 git push", "deny", "allow"),
        ("ls && git push", "deny", None),
        ("sudo git push", "deny", None),
        ("./git push", "deny", None),
        ("git push > log", "deny", None),
        ("git status; echo push", None, None),
        ("echo 'git push'", None, None),
        ("git $ACTION", "ask", None),
        ("$PROGRAM a", "ask", None),
    ],
)
def test_conditions_on_commands_hold_for_one_command(tmp_path, line, denying, allowing):
    for action, wanted in (("deny", denying), ("allow", allowing)):
        rule = hook("rule", tmp_path, match=GIT_PUSH, action=action)
        decision = decide([rule], call("Bash", tmp_path, command=line))
        assert decision.steps[0].answer.verdict == wanted


def test_context_needs_no_verdict(tmp_path):
    rule = hook("rule", tmp_path, match=GIT_PUSH, action="context", context="CI is slow.")
    decision = decide([rule], call("Bash", tmp_path, command="git push"), otherwise="ask")
    assert (decision.verdict, decision.context) == ("ask", "CI is slow.")
    assert decide([rule], call("Bash", tmp_path, command="ls")).context == ""
    with pytest.raises(Invalid, match="should be told"):
        hook("rule", tmp_path, action="context")


def test_a_stray_space_around_a_program_is_ignored(tmp_path):
    rule = hook("rule", tmp_path, match=[{"field": "program", "value": "npm "}])
    assert decide([rule], call("Bash", tmp_path, command="npm i")).verdict == "deny"


@pytest.mark.parametrize(
    ("tools", "tool", "verdict"),
    [
        ("mcp__notes", "mcp__notes__save", "deny"),
        ("mcp__notes", "mcp__notes2__save", "allow"),
        ("mcp__notes__.*", "mcp__notes__save", "deny"),
        ("mcp__notes__save", "mcp__notes__save_all", "allow"),
        (".*", "Write", "deny"),
        ("Notebook.*", "NotebookEdit", "deny"),
    ],
)
def test_tools_may_be_named_as_in_claude_code(tmp_path, tools, tool, verdict):
    assert decide([hook("rule", tmp_path, tools=tools)], call(tool)).verdict == verdict
