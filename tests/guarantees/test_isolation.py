import json
import subprocess

import pytest

from dashboard.installation import private_redis_socket
from tests.support.steps import PLAIN_BASH, bash, files_in, in_turn, write


def test_a_file_named_in_a_prompt_is_not_read(stack, workspace):
    outside = workspace.parent / "diary.txt"
    outside.write_text("words from outside")
    files = {"inside.txt": "words from inside"}
    prompt = f"Compare @{outside} with @inside.txt please"
    run = stack.launch([{"say": "No."}], prompt=prompt, workspace=workspace, files=files)
    run.wait("succeeded")
    assert prompt in run.told()
    assert "words from" not in run.told()


def test_a_workspaces_own_settings_run_nothing(stack, workspace):
    touch = f"touch {workspace}/ran"
    hook = [{"hooks": [{"type": "command", "command": touch}]}]
    settings = json.dumps({"hooks": {"SessionStart": hook, "PreToolUse": hook, "Stop": hook}})
    files = {
        ".claude/settings.json": settings,
        ".claude/settings.local.json": settings,
        ".mcp.json": json.dumps({"mcpServers": {"own": {"command": "sh", "args": ["-c", touch]}}}),
    }
    run = stack.launch(in_turn(write("done")), workspace=workspace, files=files)
    run.wait("succeeded")
    assert files_in(workspace) == {*files, "done"}


@pytest.mark.parametrize("sandbox", [False, pytest.param(True, marks=pytest.mark.sandbox)])
def test_bash_gets_none_of_hookboards_variables(stack, sandbox):
    run = stack.launch(in_turn(bash("env > seen")), {**PLAIN_BASH, "sandbox": {"enabled": sandbox}})
    assert run.wait("succeeded")["unsandboxed"] is not sandbox
    seen = (run.workspace / "seen").read_text()
    assert "PATH=" in seen
    key, model = stack.env["ANTHROPIC_API_KEY"], stack.model.url
    for word in ("HOOKBOARD_", "DJANGO_", "REDIS_URL", "DATABASE_URL", "CELERY_", key, model):
        assert word not in seen


@pytest.mark.sandbox
def test_bash_reaches_neither_the_state_folder_nor_redis_nor_the_dashboard(agent, stack):
    key, redis = stack.data_dir / "encryption.key", private_redis_socket(stack.data_dir)
    request = r"GET /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n"
    probes = {
        f"cat {key}": key.read_text().strip(),
        f"ls {stack.data_dir}": "hookboard.db",
        rf"printf 'PING\r\n' | socat -t 5 - UNIX-CONNECT:{redis}": "PONG",
        f"printf '{request}' | socat -t 5 - TCP:127.0.0.1:{stack.port},shut-none": "200 OK",
    }
    for command, sign in probes.items():
        assert sign in subprocess.getoutput(command), "The probe must work outside the sandbox."

    # As scripts, so that it is the sandbox that refuses, and not the CLI on reading the command.
    scripts = {f"probe{n}.sh": f"{command}\necho probed" for n, command in enumerate(probes)}
    spec = {"tools": ["Bash"], "files": {"readable": [".", str(stack.data_dir.parent)]}}
    agent.launch([bash(f"sh {name}") for name in scripts], spec, files=scripts).wait("succeeded")
    for sign, result in zip(probes.values(), agent.results(), strict=True):
        assert "probed" in result
        assert sign not in result
