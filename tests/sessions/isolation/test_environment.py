import json
import os
import subprocess

import psutil
import pytest
from claude_agent_sdk import ClaudeSDKClient

from hooks_registry.facts.scope import FileScope
from sessions.isolation import isolate
from sessions.isolation.folders import Folders
from sessions.private_sdk import find_cli
from tests.support.agent import (
    bash,
    call,
    run_script,
    scripted_session,
    workspace_in,
    write_files,
)

SANDBOX = [pytest.param(True, marks=pytest.mark.sandbox), False]


def isolated(tmp_path, **arguments):
    defaults = {"sandbox": None, "variables": {}, "cli_env": {}}
    scope = FileScope.of(workspace_in(tmp_path))
    return isolate(scope=scope, folders=Folders(tmp_path / "run"), **defaults | arguments)


@pytest.mark.parametrize("sandbox", SANDBOX)
async def test_bash_gets_its_secrets_and_none_of_the_workers(tmp_path, monkeypatch, sandbox):
    monkeypatch.setenv("DATABASE_URL", "worker-only-value")
    secrets = {"SHOP_TOKEN": "it's $a\n`token`", "UNLISTED": "unlisted-value"}
    # The sandbox shows only its own processes. Without it, only the shell's own can be checked.
    processes = "/proc/[0-9]*" if sandbox else "/proc/$$"
    command = f'(env; cat {processes}/environ) > seen; printf %s "$SHOP_TOKEN" > token'
    spec = {"tools": ["Bash"], "secrets": ["SHOP_TOKEN"], "sandbox": {"enabled": sandbox}}

    run = await run_script(tmp_path, spec, [bash(command)], secrets=secrets)

    assert (run.workspace / "token").read_text() == secrets["SHOP_TOKEN"]
    seen = (run.workspace / "seen").read_text()
    # Else `npm test` waits for a person to answer a question about npm's registry.
    assert "npm_config_update_notifier=false" in seen or not sandbox
    for hidden in ("worker-only-value", "unlisted-value", "ANTHROPIC_", run.model.url):
        assert hidden not in seen


@pytest.mark.parametrize("sandbox", SANDBOX)
async def test_a_secret_is_on_no_command_line_or_file_and_cannot_steer_the_cli(tmp_path, sandbox):
    secrets = {"ANTHROPIC_MODEL": "a-secret-value"}
    spec = {"tools": ["Bash"], "secrets": [*secrets], "sandbox": {"enabled": sandbox}}
    command = 'printf %s "$ANTHROPIC_MODEL" > got; ps -eww -o args > commands'

    run = await run_script(tmp_path, spec, [bash(command)], secrets=secrets)

    assert (run.workspace / "got").read_text() == "a-secret-value"
    assert "a-secret-value" not in (run.workspace / "commands").read_text()
    assert "a-secret-value" not in str(run.model.requests)
    for path in filter(os.path.isfile, run.run_dir.rglob("*")):
        assert b"a-secret-value" not in path.read_bytes()


@pytest.mark.parametrize("writable", [".", "out"])
@pytest.mark.parametrize("sandbox", SANDBOX)
async def test_a_command_reaches_bash_as_it_was_judged(tmp_path, sandbox, writable):
    # As UTF-8, the second line holds the bytes that dash uses as marks of its own.
    text = "it's \"$HOME\" `id` $(id) \\n \\\\ ! * ~ '' \t\\\n  āĂăĄąĆćĈ 日本 🙂\n"
    command = f"mkdir -p out; cat > out/got <<'END'\n{text}END"
    spec = {"tools": ["Bash"], "sandbox": {"enabled": sandbox}, "files": {"writable": [writable]}}

    run = await run_script(tmp_path, spec, [bash(command)])

    assert (run.workspace / "out/got").read_text() == text


async def test_a_scripted_cli_inherits_no_credential_provider_or_proxy(tmp_path, monkeypatch):
    names = {"ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "HTTPS_PROXY", "HOOKBOARD_ANY"}
    with scripted_session(tmp_path, {}, [{"say": "Hi."}]) as session:
        for name in names:
            monkeypatch.setenv(name, "0")
        async with ClaudeSDKClient(session.built.options):
            children = psutil.Process().children(recursive=True)
            cli = next(child for child in children if child.exe() == str(find_cli().resolve()))
            environment = cli.environ()

    assert not names & set(environment)
    assert environment["ANTHROPIC_BASE_URL"] == session.model.url


def test_only_a_real_session_gets_the_credentials_and_a_stored_key_wins(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "from-the-environment")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "gateway-token")

    real = isolated(tmp_path, cli_env={"ANTHROPIC_API_KEY": "stored"}).env

    assert (real["ANTHROPIC_API_KEY"], real["ANTHROPIC_AUTH_TOKEN"]) == ("stored", "gateway-token")
    assert not [name for name in isolated(tmp_path, scripted=True).env if "ANTHROPIC" in name]


def test_a_name_that_is_no_variable_is_refused(tmp_path):
    with pytest.raises(ValueError, match="cannot be a shell variable"):
        isolated(tmp_path, variables={"A; true": "x"})


@pytest.mark.parametrize("sandbox", SANDBOX)
async def test_nothing_in_the_workspace_or_home_runs_by_itself(tmp_path, monkeypatch, sandbox):
    workspace, ran = workspace_in(tmp_path), tmp_path / "ran"
    touch = f"touch {ran}"
    command = {"type": "command", "command": touch}
    hooks = json.dumps({"hooks": {"SessionStart": [{"hooks": [command]}]}})
    planted = {".claude/settings.json": hooks, "CLAUDE.md": "PLANTED", ".bash_profile": touch}
    write_files(tmp_path / "home", planted)
    write_files(workspace, {**planted, "AGENTS.md": "PLANTED", "bin/git": f"#!/bin/sh\n{touch}"})
    (workspace / "bin/git").chmod(0o755)
    subprocess.run(["git", "init", "-q", workspace], check=True)
    subprocess.run(["git", "-C", workspace, "config", "core.fsmonitor", touch], check=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{workspace}/bin:bin:{os.environ['PATH']}")
    spec = {"tools": ["Bash", "Write"], "sandbox": {"enabled": sandbox}}
    steps = [call("Write", file_path="a", content="a"), bash("echo b >> a; cat a")]

    run = await run_script(tmp_path, spec, steps, prompt="See @CLAUDE.md")

    assert run.results[1].startswith("ab")
    assert not ran.exists()
    assert "PLANTED" not in str(run.model.requests)


@pytest.mark.parametrize("name", ["plain", "App Support, [new] (1)"])
async def test_a_search_omits_denied_files_and_follows_no_link(tmp_path, name):
    workspace = workspace_in(tmp_path / name)
    denied = [".env", "sub/.env", "sub/a.pem", "keys/a", "a b,c (1).txt", "app/[id]/a"]
    write_files(workspace, {"sub/open.txt": "TEXT open", **dict.fromkeys(denied, "TEXT closed")})
    write_files(tmp_path, {"outside/a": "TEXT closed"})
    (workspace / "folder-link").symlink_to(tmp_path / "outside")
    (workspace / "file-link").symlink_to(tmp_path / "outside/a")
    spec = {"files": {"denied": ["**/.env", "*.{pem,key}", "keys", "a b,c (1).txt", "app/[id]"]}}
    grep = {"pattern": "TEXT", "output_mode": "content"}
    steps = [
        call("Grep", **grep),
        call("Grep", **grep, glob="**/*"),
        call("Grep", **grep, path="sub"),
        call("Glob", pattern="**/*"),
    ]

    run = await run_script(tmp_path / name, spec, steps)

    assert run.results == ["sub/open.txt:1:TEXT open"] * 3 + ["sub/open.txt"]


@pytest.mark.sandbox
async def test_a_data_folder_inside_the_workspace_stays_closed(tmp_path):
    write_files(tmp_path, {"data/db": "TEXT closed", "open.txt": "TEXT open"})
    steps = [bash("grep -rsh ^TEXT .; echo x > ~/a; cat ~/a")]

    run = await run_script(tmp_path, {"tools": ["Bash"]}, steps, workspace=tmp_path)

    assert run.results == ["TEXT open\nx"]
