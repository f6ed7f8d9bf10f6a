import json

import pytest

from hooks_registry.errors import HookboardError, Invalid
from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.claude_code.conversion import convert
from sessions.configuration.claude_code.project import read_folder
from sessions.configuration.files.check import check_calls
from sessions.configuration.files.tidy import as_yaml, tidy_file
from tests.support.agent import bash, write_files
from tests.support.plugins import HOOKS, write_plugin
from tests.support.stack import Run, accepted

RULE = {".claude/words.one.local.md": "turnip"}


def converted(folder, *plugins, allowed=True):
    project = read_folder(folder).with_plugins(plugins)
    folders = [plugin.folder for plugin in project.plugins if allowed]
    return convert(project, name=project.name, workspace=None, allowed_plugins=folders)


@pytest.mark.sandbox
def test_an_imported_plugin_enforces_a_rule_that_the_agent_cannot_undo(stack):
    plugin, project = write_plugin(stack.root / "my plugins" / "words"), stack.root / "greengrocer"
    settings = {"permissions": {"allow": ["Bash"]}, "enabledPlugins": {"words@market": True}}
    write_files(project, {".claude/settings.json": json.dumps(settings), **RULE})
    assert "after --plugin" in stack.output("import", str(project), "--dry-run")
    assert "after --plugin" not in stack.output("import", str(project), "--plugin", str(plugin))
    steps = [
        bash("echo turnip"),
        bash("rm .claude/words.*; mv .claude old; mkdir sub; cd sub"),
        bash("echo turnip"),
        {"calls": [{"tool": "Skill", "input": {"skill": "hookboard:banning"}}]},
        {"calls": [{"tool": "Read", "input": {"file_path": f"{plugin}/notes.txt"}}]},
        {"say": "Done."},
    ]
    stack.model.serve("[greengrocer]", steps)
    launched = stack.api.post("/runs", json={"spec": "greengrocer", "prompt": "[greengrocer]"})
    run = Run(stack, accepted(launched).json()["id"], "greengrocer", "", "[greengrocer]", None)
    run.wait("succeeded")
    denials = [(denial["hook"], denial["reason"]) for denial in run.denials()]
    assert denials == [("greengrocer-words-pre-tool-use", "No turnip here.")] * 2
    assert f"See {plugin}/notes.txt" in run.told()
    assert "Notes of the plugin." in run.told()


def test_a_plugin_in_the_workspace_judges_and_is_sealed(tmp_path):
    file, workspace = tmp_path / "out.yaml", tmp_path / "shop"
    plugin = write_plugin(workspace / "tools" / "words")
    write_files(workspace, RULE)
    file.write_text(as_yaml(tidy_file(converted(plugin, allowed=False).config)))
    calls = [
        ("Bash", {"command": "npm install turnip"}),
        ("Bash", {"command": "npm install leek"}),
        ("Write", {"file_path": f"{plugin}/engine/words.py", "content": ""}),
        ("Write", {"file_path": f"{plugin}/json.py", "content": ""}),
    ]
    lines = [json.dumps({"tool_name": tool, "tool_input": given}) for tool, given in calls]
    verdicts = [each["verdict"] for each in check_calls(file, "words", workspace, lines, [])]
    assert verdicts == ["deny", "ask", "deny", "deny"]


def test_a_plugin_alone_becomes_a_spec_with_its_parts(tmp_path):
    plugin = write_plugin(
        tmp_path / "1.0.0", hooks=["./hooks/hooks.json", {"Stop": HOOKS["PreToolUse"]}]
    )
    write_files(plugin, {".mcp.json": json.dumps({"db": {"command": "${CLAUDE_PLUGIN_ROOT}/db"}})})
    result = converted(plugin)
    (spec,) = result.config.specs
    assert [use.name for use in spec.hooks] == [
        "words-pre-tool-use",
        "words-stop",
        "words-permissions",
    ]
    assert (spec.skills, list(spec.subagents)) == ([f"{plugin}/skills/banning"], ["censor"])
    assert spec.mcp_servers["db"].command == f"{plugin}/db"
    assert result.left_out == ["words, commands: Hookboard has no equivalent."]
    outside = converted(plugin, allowed=False)
    assert outside.config.specs[0].skills == []
    assert "as a workspace root" in outside.left_out[0]


def test_two_plugins_with_the_same_command_both_keep_their_hook(tmp_path):
    first, second = write_plugin(tmp_path / "a"), write_plugin(tmp_path / "b")
    hooks = converted(first, second, first).config.hooks
    assert [hook.config.get("plugin") for hook in hooks] == [str(first), str(second), None]
    assert len({hook.name for hook in hooks}) == 3


@pytest.mark.parametrize(
    ("hooks", "said"),
    [("../other.json", "outside the plugin"), ("./gone.json", "gone.json is not a file")],
)
def test_hooks_that_cannot_be_read_refuse_the_import(tmp_path, hooks, said):
    with pytest.raises(HookboardError, match=said):
        converted(write_plugin(tmp_path, hooks=hooks))


def test_a_marketplace_is_named_as_one(tmp_path):
    write_files(tmp_path, {".claude-plugin/marketplace.json": "{}"})
    with pytest.raises(HookboardError, match="is a marketplace"):
        converted(tmp_path)


def test_a_request_reads_no_plugin_outside_the_roots(stack, tmp_path):
    linked = write_plugin(stack.root / "linked-plugin", hooks="./more.json")
    (linked / "more.json").symlink_to(write_plugin(tmp_path) / "hooks" / "hooks.json")
    for folder in (tmp_path, linked):
        body = {"files": {".claude/settings.json": "{}"}, "plugins": [str(folder)]}
        refusal = stack.api.post("/import/claude-code", json=body)
        assert refusal.is_client_error
        assert "root" in refusal.json()["detail"]


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"command": "sh ${CLAUDE_PLUGIN_ROOT}/a.sh"}, "the plugin's folder"),
        ({"command": "true", "only_if": "Bash(git"}, "not a valid rule"),
        ({"command": "true", "only_if": "Bash", "event": "Stop"}, "needs PreToolUse"),
    ],
)
def test_a_hook_that_would_enforce_nothing_is_refused(config, said):
    with pytest.raises(Invalid, match=said):
        HookDefinition.parse({"name": "a", "kind": "command", "config": config})
