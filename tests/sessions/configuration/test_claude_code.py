import json
import sys
from pathlib import Path

import pytest

from hooks_registry.errors import HookboardError
from sessions.configuration.claude_code.conversion import convert
from sessions.configuration.claude_code.project import Project
from sessions.configuration.files.check import check_calls
from sessions.configuration.files.file import Document
from sessions.configuration.files.tidy import as_yaml, tidy_file
from tests.support.agent import run_script, workspace_in, write_files

ALLOW = json.dumps(
    {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}
)


def converted(settings, servers=None, agent=None, folder=None):
    documents = [Document(".claude/settings.json", json.dumps(settings).encode())]
    if servers:
        documents.append(Document(".mcp.json", json.dumps({"mcpServers": servers}).encode()))
    if agent:
        documents.append(Document(".claude/agents/a.md", agent.encode("utf-8-sig")))
    return convert(Project("shop", documents, folder), name="shop", workspace=folder)


def hook(event, matcher="", **handler):
    return {"hooks": {event: [{"matcher": matcher, "hooks": [handler]}]}}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "allow ask ask ask"),
        ({"permissions": {"defaultMode": "bypassPermissions"}}, "allow ask ask ask"),
        ({"permissions": {"defaultMode": "acceptEdits"}}, "allow allow ask ask"),
        ({"permissions": {"defaultMode": "dontAsk"}}, "allow deny deny deny"),
        ({"permissions": {"allow": ["Bash(npm test:*)"]}}, "allow ask ask allow"),
        ({"permissions": {"allow": ["Bash"], "deny": ["Bash(rm"]}}, "allow ask ask deny"),
        ({"permissions": {"allow": ["Write(**)", "bash", "Read Bash"]}}, "allow ask ask ask"),
        ({"permissions": {"allow": ["Edit(**)"]}}, "allow allow ask ask"),
        (hook("PreToolUse", command=f"echo '{ALLOW}'"), "allow allow ask allow"),
        (hook("PreToolUse", command=f"echo '{ALLOW}'", asyncRewake=True), "allow ask ask ask"),
        (hook("PreToolUse", "Bash", type="prompt", prompt="Safe?"), "allow ask ask deny"),
        (hook("PreToolUse", command="true", **{"if": "Bash(npm *)"}), "allow ask ask ask"),
        (hook("PreToolUse", command="exit 2", **{"if": "Bash(npm *)"}), "allow ask ask deny"),
        (hook("PreToolUse", command="true", **{"if": "Bash(npm"}), "allow ask ask deny"),
        (hook("UserPromptSubmit", command="exit 2", **{"if": "Bash"}), "allow ask ask ask"),
        (hook("PreToolUse", "Bash", command="exit 1"), "allow ask ask deny"),
        (hook("PermissionRequest", command="true"), "allow deny deny deny"),
        (
            hook("PreToolUse", command="cat >/dev/null") | {"env": {"PATH": "/x:$PATH"}},
            "allow ask ask ask",
        ),
    ],
)
def test_an_import_never_loosens(tmp_path, settings, expected):
    file, workspace = tmp_path / "out.yaml", tmp_path / "shop"
    workspace.mkdir()
    file.write_text(as_yaml(tidy_file(converted(settings).config)))
    calls = [
        ("Read", {"file_path": f"{workspace}/a.py"}),
        ("Write", {"file_path": f"{workspace}/a.py", "content": ""}),
        ("Write", {"file_path": f"{workspace}/.vscode/tasks.json", "content": ""}),
        ("Bash", {"command": "npm test"}),
    ]
    lines = [json.dumps({"tool_name": tool, "tool_input": given}) for tool, given in calls]
    decisions = check_calls(file, "shop", workspace, lines, [])
    assert [decision["verdict"] for decision in decisions] == expected.split()


@pytest.mark.parametrize(
    "settings",
    [hook("UserPromptSubmit", type="prompt"), {"permissions": {"deny": ["rm -rf /"]}}],
)
def test_a_guard_with_no_stricter_stand_in_refuses_the_import(settings):
    with pytest.raises(HookboardError, match="looser than the project"):
        converted(settings)


def test_credentials_become_references_or_are_left_out():
    result = converted(
        {"env": {"DB": "postgres://app:hush-1@db/app", "ANTHROPIC_API_KEY": "hush-2", "CI": True}},
        {
            "git": {"command": "srv", "env": {"GIT_TOKEN": "hush-3", "LOG": "${LOG:-info}"}},
            "web": {"url": "https://example.com/m", "headers": {"Authorization": "Bearer hush-4"}},
            "flag": {"command": "srv", "args": ["--api-key", "hush-5"]},
            "query": {"type": "http", "url": "https://example.com/m?token=hush-6"},
        },
    )
    assert "hush" not in repr(result)
    spec = result.config.specs[0]
    assert (spec.secrets, spec.env) == (["DB"], {"CI": "true"})
    assert list(spec.mcp_servers) == ["git", "web"]
    assert spec.mcp_servers["git"].env == {"GIT_TOKEN": "${GIT_GIT_TOKEN}", "LOG": "info"}
    assert spec.mcp_servers["web"].headers == {"Authorization": "Bearer ${WEB_AUTHORIZATION}"}


def test_a_subagent_keeps_its_limits_or_is_left_out():
    front = "---\r\nname: a\r\ndescription: Use when: done\r\ntools: Read, Edit, Bash(git:*)\r\n"
    result = converted({}, agent=f"{front}disallowedTools: Edit\r\n---\r\nReview.\r\n")
    subagent = result.config.specs[0].subagents["a"]
    assert (subagent.description, subagent.tools) == ("Use when: done", ["Read"])
    guarded = converted({}, agent=f"{front}hooks: {{PreToolUse: []}}\n---\n")
    assert guarded.config.specs[0].subagents == {}
    assert "hooks of its own" in guarded.left_out[0]


@pytest.mark.parametrize(
    ("settings", "tool", "given"),
    [
        ({"permissions": {"deny": ["Read(/HOME/shop/keys/**)"]}}, "Read", "keys/a"),
        ({"permissions": {"deny": ["Read(~/shop/keys)"]}}, "Read", "keys/a"),
        ({"permissions": {"deny": ["Read(~/**/keys/*)"]}}, "Read", "deep/keys/a"),
        ({"permissions": {"deny": ["Edit(../s*/keys/a)"]}}, "Write", "keys/a"),
        ({"permissions": {"deny": ["Bash(HOME/shop/ship.sh:*)"]}}, "Bash", "./ship.sh now"),
        ({"sandbox": {"filesystem": {"denyRead": ["HOME/shop/keys"]}}}, "Read", "keys/a"),
        ({"sandbox": {"filesystem": {"denyWrite": ["~/shop/keys"]}}}, "Write", "keys/a"),
    ],
)
def test_a_full_path_into_the_project_guards_the_copy(tmp_path, monkeypatch, settings, tool, given):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    settings = json.loads(json.dumps(settings).replace("HOME", str(home)))
    file, copy = tmp_path / "out.yaml", tmp_path / "copy"
    copy.mkdir()
    file.write_text(as_yaml(tidy_file(converted(settings, folder=home / "shop").config)))
    field = "command" if tool == "Bash" else "file_path"
    lines = [json.dumps({"tool_name": tool, "tool_input": {field: one}}) for one in (given, "a")]
    guarded, other = check_calls(file, "shop", copy, lines, [])
    assert guarded["verdict"] == "deny" != other["verdict"]


def test_an_upload_says_which_full_paths_it_cannot_place():
    deny = ["Read(//work/shop/keys)", "Read(~/.ssh/**)", "Read(./keys)"]
    warnings = converted({"permissions": {"deny": deny}}).warnings
    assert ["/work/shop/keys" in one for one in warnings if "full path" in one] == [True]


async def test_an_uploaded_projects_own_server_starts_and_its_folders_are_no_secrets(tmp_path):
    env = {"ROOT": "${CLAUDE_PROJECT_DIR}", "KEY": "${HOME}/key.json", "PATH": "/x:${PATH}"}
    servers = {
        "marks": {"command": sys.executable, "args": ["tools/server.py"], "env": env},
        "remote": {"command": "npx", "args": ["-y", "@team/server", "${HOME}/notes"]},
    }
    spec = converted({}, servers).config.specs[0]
    assert spec.secrets_used == []
    assert spec.mcp_servers["remote"].cwd == ""
    assert spec.mcp_servers["remote"].args[-1] == "{home}/notes"

    report = "import os; open('started', 'w').write(os.environ['ROOT'] + ' ' + os.environ['KEY'])"
    write_files(workspace := workspace_in(tmp_path), {"tools/server.py": report})
    await run_script(tmp_path, {"mcp_servers": {"marks": spec.mcp_servers["marks"]}}, [])
    assert (workspace / "started").read_text() == f"{workspace} {Path.home()}/key.json"
