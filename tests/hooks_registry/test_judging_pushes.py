import asyncio

import pytest

from hooks_registry.calls import Call
from hooks_registry.errors import Invalid
from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from sessions.agent.offline import offline_guard
from sessions.specs.definition import SpecDefinition

DENY = (
    "def hook(input_data, tool_use_id, context):\n"
    "    return {'decision': 'block', 'reason': 'No.'} if %s else {}"
)
REWRITE = (
    "def hook(input_data, tool_use_id, context):\n"
    "    return {'hookSpecificOutput': {'hookEventName': 'PreToolUse', "
    "'permissionDecision': 'allow', 'updatedInput': {'branch': 'other'}}}"
)


@pytest.fixture
def judged(tmp_path):
    def judge(kind, config, *, files=("src/app.py", "docs/a.md"), times=1, **spec):
        hook = HookDefinition.parse({"name": "one", "kind": kind, "config": config})
        definition = SpecDefinition(name="a", **spec)
        guard = offline_guard(definition, [ChainedHook(definition=hook)], tmp_path, {}, [])
        given = {"branch": "fix", "url": "git@example.com:shop.git", "files": list(files)}
        call = Call("PushBranch", given, str(tmp_path))
        return [asyncio.run(guard.evaluate_and_count(call)) for _ in range(times)][-1]

    return judge


def rule(*match, **more):
    match = [dict(zip(("field", "op", "value", "not"), one, strict=False)) for one in match]
    return {"tools": ["pushbranch"], "match": match, **more}


@pytest.mark.parametrize(
    ("kind", "config", "verdict"),
    [
        ("rule", {}, "allow"),
        ("rule", {"tools": ["*"], "reason": "Not even PushBranch."}, "allow"),
        ("rule", {"tools": ["Bash", "PushBranch"]}, "deny"),
        ("permissions", {"deny": ["*"]}, "allow"),
        ("permissions", {"ask": ["PushBranch(branch:fi*)"]}, "ask"),
        ("permissions", {"deny": ["PushBranch(files:docs/*)"]}, "deny"),
        ("function", {"code": DENY % True, "matcher": ".*"}, "allow"),
        ("function", {"code": DENY % True, "matcher": "Read|PushBranch"}, "deny"),
        ("function", {"code": DENY % "input_data['tool_name'] == 'PushBranch'"}, "deny"),
        ("function", {"code": REWRITE, "matcher": "PushBranch"}, "deny"),
        ("command", {"command": "exit 2", "matcher": "*"}, "allow"),
        ("command", {"command": "exit 2", "matcher": "PushBranch"}, "deny"),
    ],
)
def test_only_a_hook_that_names_a_push_has_a_say(judged, kind, config, verdict):
    assert judged(kind, config, otherwise="deny", mode="interactive").verdict == verdict


def test_a_push_is_asked_about_in_an_autonomous_run_too(judged):
    assert judged("rule", rule(action="ask"), mode="autonomous").verdict == "ask"


def test_a_limit_counts_pushes_apart_from_the_agents_calls(judged):
    config = {"calls": 1, "repeats": 1, "per_tool": {"PushBranch": 2}}
    assert [judged("limits", config, times=n).verdict for n in (2, 3)] == ["allow", "deny"]


@pytest.mark.parametrize(
    ("match", "verdict"),
    [
        ([("files", "glob", "docs/**")], "deny"),
        ([("files", "glob", "./docs/")], "deny"),
        ([("files", "glob", "*.py")], "deny"),
        ([("files", "glob", "app/**")], "allow"),
        ([("files", "equals", "src/app.py")], "deny"),
        ([("files", "equals", "app.py")], "allow"),
        ([("files", "regex", r"^docs/.*\.md$")], "deny"),
        ([("files", "one_of", "src/**, docs/**", True)], "allow"),
        ([("files", "glob", "src/**", True)], "deny"),
        ([("files", "glob", "*.py"), ("files", "glob", "src/**", True)], "allow"),
        ([("url", "glob", "git@example.com:*"), ("branch", "equals", "fix")], "deny"),
    ],
)
def test_a_rule_tests_each_file_of_a_push(judged, match, verdict):
    assert judged("rule", rule(*match)).verdict == verdict


def test_a_link_in_the_workspace_does_not_hide_a_pushed_file(judged, tmp_path):
    (tmp_path / "deploy").symlink_to("elsewhere")
    assert judged("rule", rule(("files", "equals", "deploy")), files=["deploy"]).verdict == "deny"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (rule(("file_path", "glob", "*.py")), "branch, url, files"),
        (rule(("files", "equals", "*.py")), "Choose the test Glob"),
        (rule(("branch", "equals", "release/*")), "Choose the test Glob"),
        (rule(action="rewrite", set={"branch": "other"}), "cannot be rewritten"),
    ],
)
def test_a_rule_that_would_not_hold_a_push_is_refused(judged, config, message):
    with pytest.raises(Invalid, match=message):
        judged("rule", config)
