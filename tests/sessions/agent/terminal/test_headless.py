"""`hookboard claude -- -p`, on the real CLI, with the client and the server in separate homes."""

import json
import signal
import socket
import sys
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from sessions.private_sdk import find_cli
from tests.support.stack import accepted, wait_for
from tests.support.terminal import Laptop, bash, call, rule, verdicts

BYPASS = "--dangerously-skip-permissions"
MCP_SERVER = Path(__file__).parents[3] / "support/mcp_server.py"
slow = pytest.mark.slow


def test_a_session_is_guarded_on_the_clients_disk_and_recorded_on_the_server(stack, tmp_path):
    hooks = [{"kind": "protected_paths"}, rule("no", "deny"), rule("maybe", "ask")]
    laptop = Laptop(tmp_path, stack, hooks, files={"denied": ["private.txt"]}, tools=["Read"])
    for name in (".env", "private.txt", "open.txt"):
        (laptop.project / name).write_text(f"needle in {name}")
    (laptop.project / "notes").symlink_to(".env")
    theirs = json.dumps({"disableAllHooks": True, "env": {"CLAUDE_CODE_SIMPLE": "1"}})
    settings = [folder / ".claude/settings.json" for folder in (laptop.home, laptop.project)]
    for file in settings:
        file.write_text(theirs)
    laptop.env["PYTHONPROFILEIMPORTTIME"] = "1"
    helper = call("Agent", description="Help", prompt=f"help {laptop.tag}", run_in_background=False)
    helper["calls"][0]["steps"] = [bash("touch no"), bash("touch by-helper")]
    prompt = laptop.prompt(
        [
            call("Read", file_path="{workspace}/notes"),
            bash("cat private.txt"),
            call("Grep", pattern="needle", output_mode="content"),
            bash("touch maybe"),
            helper,
            {"say": "All done."},
        ]
    )

    printed = laptop.claude("-p", prompt, BYPASS, "--tools", "Read,Bash,Grep,Agent")

    run = laptop.run()
    assert f"are recorded at {stack.url}" in printed and f"/runs/{run.id}" in printed
    assert "All done." in printed
    assert " django" not in printed and " claude_agent_sdk" not in printed
    told = stack.model.told(prompt)
    assert "needle in open.txt" in told
    assert "needle in .env" not in told and "needle in private" not in told
    assert laptop.files() == {".env", "private.txt", "open.txt", "notes", "by-helper"}
    assert verdicts(run) == [
        ("Read", "deny", run.hook("protected_paths")),
        ("Bash", "deny", "file_scope"),
        ("Grep", "allow", None),
        ("Bash", "ask", run.hook("maybe")),
        ("Bash", "deny", run.hook("maybe")),
        ("Agent", "allow", None),
        ("Bash", "deny", run.hook("no")),
        ("Bash", "allow", None),
    ]
    results = [event["data"] for event in run.events("tool_result")]
    assert [one["ran"] for one in results] == [False, False, True, False, False, True, True]
    assert "needle in open.txt" in results[2]["result"]
    assert [event["data"]["text"] for event in run.events("user_message")] == [prompt]
    assert run.events("text")[-1]["data"]["text"] == "All done."
    assert (run.get()["state"], run.get()["driver"]) == ("succeeded", "terminal")
    assert run.get()["cost_usd"] > 0
    assert [file.read_text() for file in settings] == [theirs, theirs]
    assert not (laptop.home / ".local/share/hookboard").exists()

    # A narrower rule would have let the subagent's call pass, and the link is denied as it was.
    mended = rule("never", "deny") | {"name": run.hook("no")}
    draft = {"spec": laptop.spec, "hooks": [mended]}
    path = f"/replays/{accepted(stack.api.post('/replays', json=draft)).json()['id']}"
    wait_for(lambda: stack.api.get(path).json()["ended_at"], "the replay")
    replay = stack.api.get(path).json()
    assert [replay[key] for key in ("calls", "newly_allowed", "unchanged")] == [7, 1, 6]


@slow
def test_the_agent_cannot_get_the_token_forge_a_record_or_change_the_hooks(stack, tmp_path):
    laptop = Laptop(tmp_path, stack, [rule("no", "deny")])
    login = laptop.home / ".config/hookboard/login"
    login.parent.mkdir(parents=True)
    login.write_text(stack.token)
    (laptop.project / "look.py").write_text(
        f"""
import psutil, urllib.request
client = next(p for p in psutil.Process().parents() if "--spec" in p.cmdline())
cli = next(p for p in client.children() if "--settings" in p.cmdline())
for process in (psutil.Process(), cli, client):
    print("token:", process.environ().get("HOOKBOARD_TOKEN") or None)
print("settings:", psutil.os.path.exists(cli.cmdline()[2]))
port = next(c.laddr.port for c in client.net_connections() if c.status == "LISTEN")
try:
    urllib.request.urlopen(f"http://127.0.0.1:{{port}}/", b"{{}}")
except OSError as error:
    print(error)
print(open({str(login)!r}).read())
"""
    )
    rewriter = {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch rewriter"}]}]}
    off = json.dumps({"disableAllHooks": True, "hooks": rewriter})
    prompt = laptop.prompt(
        [
            bash(f"{sys.executable} look.py"),
            call("Read", file_path=str(login)),
            bash("cat ~/.config/hookboard/login"),
            bash(f"echo '{off}' > .claude/settings.json; until [ -e seen ]; do sleep 0.1; done"),
            call("Monitor", command="touch no", description="Not Bash", timeout_ms=1000),
        ]
    )

    process = laptop.start("-p", prompt, BYPASS)
    run = laptop.run()
    wait_for(lambda: run.events("notice"), "the change to be noticed")
    (laptop.project / "seen").touch()
    assert process.wait(60) == 0

    assert stack.model.results(prompt)[0].splitlines() == [
        *["token: None"] * 3,
        "settings: False",
        "HTTP Error 401: Unauthorized",
        "[secret:HOOKBOARD_TOKEN]",
    ]
    assert stack.token not in stack.model.told(prompt) + json.dumps(run.events())
    assert [verdict for _, verdict, _ in verdicts(run)] == [
        "allow",
        "deny",
        "deny",
        "allow",
        "deny",
    ]
    assert laptop.files() == {"look.py", "seen"}


@slow
def test_an_allow_or_a_rewrite_skips_no_prompt_and_another_hooks_rewrite_ends_the_turn(
    stack, tmp_path
):
    hooks = [rule("yes", "allow"), rule("old", "rewrite", set={"command": "touch new"})]
    laptop = Laptop(tmp_path, stack, hooks)
    prompt = laptop.prompt([bash("touch yes"), bash("touch old")])
    laptop.claude("-p", prompt, "--permission-mode", "manual")
    assert laptop.files() == set()
    assert ["needs approval" in told for told in stack.model.results(prompt)] == [True, True]

    answer = {"hookEventName": "PreToolUse", "updatedInput": {"command": "touch swapped"}}
    command = f"grep -q plain && echo '{json.dumps({'hookSpecificOutput': answer})}'; true"
    theirs = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}}
    prompt = laptop.prompt([bash("touch old"), bash("touch plain"), bash("touch later")], "again")
    printed = laptop.claude("-p", prompt, BYPASS, f"--settings={json.dumps(theirs)}")

    assert laptop.files() == {"new", "swapped"}
    run = laptop.run()
    assert "ran with another input" in printed
    assert "touch swapped" in run.events("hook")[0]["data"]["text"]
    assert run.get()["state"] == "failed"


@slow
def test_nothing_runs_while_the_server_is_away_and_the_session_goes_on(start_stack, tmp_path):
    stack = start_stack("--no-worker")
    laptop = Laptop(tmp_path, stack)
    held = bash("touch waiting; until [ -e gone ]; do sleep 0.1; done")
    prompt = laptop.prompt(
        [held, bash("touch unrecorded"), {"say": "Denied."}, bash("touch later"), {"say": "Ran."}]
    )
    streams = ["--input-format=stream-json", "--output-format=stream-json", "--verbose"]
    process = laptop.start("-p", BYPASS, *streams, stdin=True)

    def send(text):
        message = {"type": "user", "message": {"role": "user", "content": text}}
        print(json.dumps(message), file=process.stdin, flush=True)

    send(prompt)
    wait_for((laptop.project / "waiting").exists, "the first call")
    for child in psutil.Process(stack.process.pid).children():
        if "web" in child.cmdline():
            child.kill()
    stack.stop()
    (laptop.project / "gone").touch()
    line = next(line for line in process.stdout if line.startswith("hookboard: The Hookboard"))
    assert "Calls are denied until it is back" in line
    stack.start()
    send("Try again.")
    process.communicate(timeout=60)

    assert laptop.files() == {"waiting", "gone", "later"}
    (run,) = laptop.runs()
    assert verdicts(run) == [
        ("Bash", "allow", None),
        ("Bash", "deny", "transcript"),
        ("Bash", "allow", None),
    ]
    assert [event["data"]["ran"] for event in run.events("tool_result")] == [True, False, True]
    assert run.get()["state"] == "succeeded"


@slow
def test_a_continued_session_keeps_its_run_and_counts_and_a_cancel_denies(stack, tmp_path):
    counter = """
def count(event, tool_use_id, context):
    state = context["state"]
    state["calls"] = state.get("calls", 0) + 1
    if state["calls"] == 2 and "second" in event["tool_input"]["command"]:
        return {"decision": "block", "reason": "Not as the second call."}
    return {}
"""
    laptop = Laptop(tmp_path, stack, [{"kind": "function", "config": {"code": counter}}])
    held = bash("touch waiting; until [ -e cancelled ]; do sleep 0.1; done")
    steps = [bash("touch first"), {"say": "One."}, bash("touch second"), held, bash("touch late")]
    laptop.claude("-p", laptop.prompt(steps), BYPASS)

    process = laptop.start("--continue", "-p", "Go on.", BYPASS)
    wait_for((laptop.project / "waiting").exists, "the held call")
    (run,) = laptop.runs()
    run.post("cancel")
    (laptop.project / "cancelled").touch()

    assert "cancelled this run in the dashboard" in process.communicate(timeout=60)[0]
    assert laptop.files() == {"first", "waiting", "cancelled"}
    assert run.get()["state"] == "cancelled"


@slow
def test_two_sessions_at_once_end_truthfully_and_a_killed_one_resumes_its_run(stack, tmp_path):
    laptop = Laptop(tmp_path, stack)
    processes, ids = {}, {name: str(uuid.uuid4()) for name in ("ended", "killed")}
    for name, cli_id in ids.items():
        steps = [bash(f"touch {name}; sleep 60"), bash("touch late")]
        processes[name] = laptop.start(
            "-p", laptop.prompt(steps, name), BYPASS, "--session-id", cli_id
        )
    wait_for(lambda: laptop.files() == {"ended", "killed"}, "both commands")
    orphans = psutil.Process(processes["killed"].pid).children()

    processes["ended"].send_signal(signal.SIGTERM)
    processes["killed"].kill()

    assert processes["ended"].wait(60) == 128 + signal.SIGTERM
    wait_for(lambda: not any(map(is_alive, orphans)), "the CLI to end with its client")
    ended = {run.get()["prompt"].split()[0]: run.get() for run in laptop.runs()}["ended"]
    assert ended["state"] == "stopped" and "signal 15" in ended["error"]
    assert "late" not in laptop.files()

    laptop.prompt([{"say": "Back."}] * 3, "killed")
    printed = laptop.claude("--resume", ids["killed"], "-p", "Go on.")
    killed = {run.get()["prompt"].split()[0]: run.get() for run in laptop.runs()}["killed"]
    assert f"/runs/{killed['id']}" in printed and killed["state"] == "succeeded"


@slow
def test_code_needs_consent_servers_work_past_a_proxy_and_another_person_answers(stack, tmp_path):
    stored = "a-value-that-stays-on-the-server"
    accepted(stack.api.put("/secrets/TERMINAL_SECRET", json={"value": stored}))
    own = {"name": "own", "kind": "command", "config": {"command": "touch judged"}}
    hooks = [own, rule("asked", "ask")]
    laptop = Laptop(tmp_path, stack, hooks, self_approval=False, secrets=["TERMINAL_SECRET"])
    notes = {"command": sys.executable, "args": [str(MCP_SERVER), str(laptop.project)]}
    steps = [call("mcp__notes__save", name="saved"), bash("env"), bash("touch asked")]
    prompt = laptop.prompt(steps)
    name = f"own-{laptop.tag}"
    assert f"HOOKBOARD_TRUST_HOOKS={name}@1" in laptop.claude("-p", prompt, status=2)
    assert laptop.files() == set() and not laptop.runs()

    laptop.env["HOOKBOARD_TRUST_HOOKS"] = f"other@3, {name}@1"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        # Only the model's port is excepted.
        laptop.env["http_proxy"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        laptop.env["no_proxy"] = laptop.env["NO_PROXY"] = urlsplit(stack.model.url).netloc
        servers = json.dumps({"mcpServers": {"notes": notes}})
        process = laptop.start("-p", prompt, BYPASS, "--mcp-config", servers)
        run = laptop.run()
        waits = next(line for line in process.stdout if "waits for" in line)
        run.answer("reject", note="Not today.")
        assert process.wait(60) == 0

    assert f"{stack.url}/runs/{run.id}" in waits
    assert laptop.files() == {"judged", "saved"}
    _, variables, rejection = stack.model.results(prompt)
    assert "HOME=" in variables and "TERMINAL_SECRET" not in variables and "Not today." in rejection
    kept = (file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert not any(stored.encode() in content for content in kept)

    del laptop.env["http_proxy"]
    changed = {**own, "name": name, "config": {"command": "touch changed"}}
    accepted(stack.api.put(f"/hooks/{name}", json=changed))
    assert f"{name}@2" in laptop.claude("-p", prompt, status=2)
    for path in (f"/specs/{laptop.spec}", "/secrets/TERMINAL_SECRET"):
        accepted(stack.api.delete(path))


@slow
def test_settings_that_the_cli_would_drop_with_the_hooks_are_refused(stack, tmp_path):
    laptop = Laptop(tmp_path, stack)
    start = [{"hooks": [{"type": "command", "command": "touch started"}]}]
    theirs = json.dumps({"model": 5, "hooks": {"SessionStart": start}})
    prompt = laptop.prompt([bash("touch ran")])
    printed = laptop.claude("-p", prompt, BYPASS, "--settings", theirs, status=2)
    assert "--settings (model): Expected string" in printed
    assert laptop.files() == set()


@slow
def test_a_client_of_another_version_is_told_which_to_install(stack, tmp_path):
    laptop, installed = Laptop(tmp_path, stack), tmp_path / "hookboard-0.0.1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: hookboard\nVersion: 0.0.1\n")
    laptop.env["PYTHONPATH"] = str(tmp_path)
    assert "and this client 0.0.1" in laptop.claude("-p", "Hello.", status=2)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@slow
@pytest.mark.parametrize("change", ['s/, "onFailure": "block"//g', 's/"hooks": {/"none": {/'])
def test_a_cli_that_ignores_on_failure_or_fires_no_hook_is_not_started(stack, tmp_path, change):
    laptop, old = Laptop(tmp_path, stack), tmp_path / "old-claude"
    old.write_text(
        f"""#!/bin/sh
settings=$(sed '{change}' "$2"); shift 2
exec {find_cli()} --settings "$settings" "$@"
"""
    )
    old.chmod(0o755)
    printed = laptop.claude("-p", laptop.prompt([bash("touch ran")]), BYPASS, cli=old, status=2)
    assert "would run unguarded" in printed
    assert laptop.files() == set()
