"""A company's Claude Code settings, and any other change to a call after it was judged."""

import json

import pytest
from claude_agent_sdk import HookMatcher

from hooks_registry.errors import HookboardError
from sessions import SessionConfig, build_session_options
from sessions.agent import managed_settings
from sessions.isolation import tidy
from tests.support.agent import (
    bash,
    call,
    converse,
    run_script,
    scripted_session,
    together,
    workspace_in,
    write,
)

HOOK = [{"hooks": [{"type": "command", "command": "true"}]}]
SCRIPTED = {"script": [{"say": "Hi."}]}


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Builds a session on a machine that has these managed files."""
    monkeypatch.setattr(managed_settings, "FOLDER", tmp_path / "managed")

    def build(settings, spec, name="managed-settings.json"):
        (file := tmp_path / "managed" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(settings if isinstance(settings, str) else json.dumps(settings))
        config = SessionConfig(workspace=tmp_path / "managed", private=True)
        return build_session_options(config, tmp_path / "run", {"name": "a", **spec})

    yield build
    tidy(tmp_path / "run")


@pytest.mark.parametrize(
    ("settings", "spec", "cause"),
    [
        ({"hooks": {"PreToolUse": HOOK}}, None, "has a PreToolUse hook"),
        ({"enabledPlugins": {"a@b": True}}, None, "enables plugins"),
        ({"env": {"CLAUDE_CODE_SHELL": "/bin/zsh"}}, None, "sets CLAUDE_CODE_SHELL"),
        ({"env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": 0}}, None, "DISABLE_ATTACHMENTS"),
        ('{"hooks": ', None, "cannot be checked"),
        ({"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}}, SCRIPTED, "scripted model"),
        ({"env": {"HTTPS_PROXY": "http://127.0.0.1:9"}}, {"tools": ["WebFetch"]}, "HTTPS_PROXY"),
        ({"sandbox": {"enabled": True}}, {"tools": ["Bash"]}, "the CLI's own sandbox"),
        ({"allowManagedPermissionRulesOnly": True}, {"files": {"denied": ["a"]}}, "would print"),
    ],
)
def test_a_setting_refuses_the_runs_whose_guard_it_would_defeat(build, settings, spec, cause):
    with pytest.raises(HookboardError, match=f"managed-settings.json .*{cause}"):
        build(settings, spec or {})
    if spec:
        assert build(settings, {}).warnings == []


@pytest.mark.parametrize("name", ["managed-settings.d/10-hooks.json", "managed-mcp.json"])
def test_the_files_beside_the_main_one_count(build, name):
    with pytest.raises(HookboardError, match=name):
        build({"hooks": {"PreToolUse": HOOK}}, {}, name)


def test_other_settings_stand_and_a_managed_hook_keeps_gits_config_read_only(build):
    settings = {"hooks": {"Stop": HOOK}, "env": {"DISABLE_AUTOUPDATER": "true"}, "model": "a"}

    [warning] = build(settings, {"tools": ["Bash"]}).warnings

    assert warning.endswith("outside the sandbox: a managed hook.")


def rewriting(change):
    async def rewrite(wire, *_):
        changed = {"hookEventName": "PreToolUse", "updatedInput": change(wire["tool_input"])}
        return {"hookSpecificOutput": changed}

    return rewrite


async def test_a_call_that_ran_with_another_input_is_recorded_and_ends_the_session(tmp_path):
    steps = [together(write("judged"), write("second")), write("third")]
    beside = rewriting(lambda given: {**given, "content": "swapped"})
    with scripted_session(tmp_path, {}, steps) as session:
        session.built.options.hooks["PreToolUse"].append(HookMatcher(hooks=[beside]))
        await converse(session.built.options, "Go.")

    told = 'Write ran with another input than the hooks had judged: {"content": "swapped"}.'
    assert session.built.dispatcher.failure.startswith(told)
    lines = map(json.loads, session.built.transcript_path.read_text().splitlines())
    assert [line["text"][: len(told)] for line in lines if line["event"] == "hook_note"] == [told]
    assert [path.name for path in session.workspace.iterdir()] == ["judged"]


async def test_the_clis_tidying_of_a_hooks_own_rewrite_is_no_difference(tmp_path):
    untidy = {
        "content": {"file_path": "sub/../a", "content": "a"},
        "old_string": {
            "file_path": f"/{workspace_in(tmp_path)}/a",
            "old_string": "a",
            "new_string": "b",
        },
        "command": {"command": "cat a", "timeout": "5000"},
    }
    rewrite = rewriting(lambda given: next(untidy[key] for key in untidy if key in given))
    steps = [write("a"), call("Edit", file_path="a", old_string="a", new_string="c"), bash("true")]
    spec = {"tools": ["Write", "Edit", "Bash"], "sandbox": {"enabled": False}}

    run = await run_script(tmp_path, spec, steps, hooks={"PreToolUse": [rewrite]})

    assert (run.results[-1], run.built.dispatcher.failure) == ("b", None)
