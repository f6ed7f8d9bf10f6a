"""`only_if`, and the events around failures, subagents, compaction and a session's end."""

import json

import pytest

from sessions.scripted import messages_api
from tests.hooks_registry.code.test_command import call, decide, hook, specific
from tests.hooks_registry.code.test_in_runs import DONE, SPEC, command
from tests.support.agent import bash, subagent


@pytest.mark.parametrize(
    ("answer", "line", "verdict"),
    [
        ("deny", "git push origin", "deny"),
        ("deny", "cd a && A=1 git push origin", "deny"),
        ("deny", "echo $(git push)", "deny"),
        ("deny", "$(cat program) push", "deny"),
        ("deny", "git status", "ask"),
        ("allow", "git push origin", "allow"),
        ("allow", "git push origin; npm publish", "ask"),
    ],
)
def test_a_filter_selects_widely_and_lets_its_hook_allow_narrowly(tmp_path, answer, line, verdict):
    says = specific(permissionDecision=answer)
    link = hook("command", tmp_path, command=says, only_if="Bash(git push *)")
    assert decide([link], call("Bash", tmp_path, command=line), otherwise="ask").verdict == verdict


@pytest.mark.sandbox
def test_the_real_cli_reaches_each_hook(stack, tmp_path, monkeypatch):
    log, plain = tmp_path / "log", messages_api.message

    def message(**parts):
        reply = plain(**parts)
        if parts["text"] == "The context is full.":
            reply["usage"]["input_tokens"] = 990_000
        return reply

    def logging(event, **config):
        said = json.dumps({"hookSpecificOutput": {"additionalContext": f"Heard {event}."}})
        return command(event, f"cat >>{log}; echo '{said}'", event, **config)

    monkeypatch.setattr(messages_api, "message", message)
    hooks = [
        logging("PostToolUseFailure", only_if="Bash(ls *)"),
        {**logging("PostToolUseFailure", matcher="Read"), "name": "read"},
        logging("SubagentStart", matcher="helper"),
        logging("PreCompact", matcher="auto"),
        logging("SessionStart", matcher="compact"),
        logging("SessionEnd"),
    ]
    steps = [
        bash("false"),
        bash("ls absent"),
        {"calls": [{"tool": "Read", "input": {"file_path": "{workspace}/absent"}}]},
        subagent("helper", [DONE]),
        {**bash("true"), "say": "The context is full."},
        DONE,
    ]
    spec = {**SPEC, "subagents": {"helper": {"description": "Helps"}}, "limits": {"budget_usd": 99}}
    code = "def hook(event, _id, _context):\n    return {'systemMessage': event['hook_event_name']}"
    both = {"code": code, "event": "PostToolUse", "other_events": ["PostToolUseFailure"]}
    function = {"kind": "function", "config": {**both, "matcher": "Bash"}}
    # For the secret guard, a failed command is reported to the CLI as a success.
    run = stack.launch(steps, spec, [*hooks, function, {"kind": "secret_guard"}])
    run.wait("succeeded")
    seen = [json.loads(line) for line in log.read_text().splitlines()]
    assert [one["hook_event_name"] for one in seen] == [each["config"]["event"] for each in hooks]
    said = [e["data"]["text"] for e in run.events("hook") if e["data"]["what"] == "warning"]
    assert said == ["PostToolUseFailure", "PostToolUseFailure", "PostToolUse"]
    assert "Exit code 2" in seen[0]["error"]
    assert "[the command failed with exit code 2]" in run.told()
    told = stack.model.told()
    heard = [each["name"] for each in hooks if f"Heard {each['name']}." in told]
    assert heard == ["PostToolUseFailure", "SubagentStart", "SessionStart"]
