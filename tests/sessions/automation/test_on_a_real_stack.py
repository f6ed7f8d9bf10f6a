import signal
import sqlite3
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

from tests.support.agent import call
from tests.support.receiver import SECRET
from tests.support.stack import HOOKBOARD, accepted, wait_for


def store_spec(stack, steps, **spec):
    name = f"spec-{uuid.uuid4().hex[:8]}"
    accepted(stack.api.post("/specs", json={"name": name, "script": steps, **spec}))
    return name


def test_racing_launches_with_one_key_make_one_run(stack):
    body = {"spec": store_spec(stack, [{"say": "Done."}]), "prompt": "Go."}

    def launch(_):
        return stack.api.post("/runs", json=body, headers={"Idempotency-Key": body["spec"]})

    with ThreadPoolExecutor(6) as pool:
        ids = {accepted(response).json()["id"] for response in pool.map(launch, range(6))}
    assert [run["id"] for run in stack.items("/runs", spec=body["spec"])] == list(ids)


def test_the_web_process_and_the_worker_fire_a_time_once(stack):
    name, due = store_spec(stack, [{"say": "Done."}]), datetime.now(UTC)
    body = {"name": name, "spec": name, "prompt": "Go.", "cron": f"{due:%M %H} * * *"}
    accepted(stack.api.post("/schedules", json=body))
    file = stack.data_dir / "hookboard.db"
    with closing(sqlite3.connect(file, timeout=20)) as database, database:
        back = "UPDATE agent_sessions_schedule SET next_at = ? WHERE name = ?"
        database.execute(back, [f"{due:%F %H:%M}:00", name])
    (fired,) = wait_for(lambda: stack.items(f"/schedules/{name}/times"), "the time")
    wait_for(lambda: stack.items("/runs", spec=name, state="succeeded"), "its run")
    assert [run["id"] for run in stack.items("/runs", spec=name)] == [fired["run"]]
    accepted(stack.api.delete(f"/schedules/{name}"))


def test_the_daily_budget_stops_a_run_and_then_refuses(stack):
    run = stack.launch([call("Glob", pattern="*")] * 9, {"limits": {"daily_budget_usd": 0.001}})
    assert "daily budget" in run.wait("stopped")["error"]
    assert len(run.events("tool_call")) < 9
    refused = stack.api.post("/runs", json={"spec": run.spec, "prompt": "Again."})
    assert refused.status_code == 409 and "daily budget" in refused.json()["detail"]


def test_a_local_run_is_followed_to_its_end_and_told_to_a_webhook(stack, receiver):
    said = "\x1b]0;title\x07\x9b2J\rover\nDENIED   forged"
    name = store_spec(stack, [call("Write", file_path=".git/a", content="a"), {"say": said}])
    accepted(
        stack.api.post("/webhooks", json={"name": name, "url": receiver.url, "secret": SECRET})
    )
    try:
        done = stack.command("run", name, "Go.")
        (told,) = wait_for(
            lambda: [got.json for got in receiver.got if got.json["run"]["spec"] == name], "news"
        )
    finally:
        stack.api.delete(f"/webhooks/{name}")
    assert done.returncode == 0, done.stderr
    assert done.stdout.replace("\n", "").isprintable() and "<U+001B>]0;title" in done.stdout
    assert done.stdout.count("\nDENIED") == 1
    assert (told["summary"], told["denials"][0]["hook"]) == (said, "file_scope")
    assert told["url"] in done.stdout
    assert "hookboard run" not in [token["name"] for token in stack.items("/tokens")]


def test_a_run_takes_its_prompt_and_key_as_they_come_and_outlives_its_transcript(stack):
    name = store_spec(stack, [{"say": "Done."}], prompt="The spec's own.")
    env = stack.env | {"HOOKBOARD_TOKEN": stack.token}

    def run(key, stdin):
        command = [*HOOKBOARD, "run", name, "--url", stack.url, "--key", key, "-"]
        return subprocess.run(command, env=env, input=stdin, capture_output=True, check=False)

    refused = run(name, "Café".encode("cp1252"))
    assert (refused.returncode, b"UTF-8" in refused.stderr) == (2, True)
    assert run(f"{name}\r", "\ufeff\r\n".encode()).returncode == 0
    (made,) = stack.items("/runs", spec=name)
    assert made["prompt"] == "The spec's own."

    with (
        closing(sqlite3.connect(stack.data_dir / "hookboard.db", timeout=20)) as database,
        database,
    ):
        key = [uuid.UUID(made["id"]).hex]
        database.execute("DELETE FROM agent_sessions_event WHERE run_id = ?", key)
        database.execute("UPDATE agent_sessions_run SET transcript_removed = 1 WHERE id = ?", key)
    again = run(name, b"\r\n")
    assert (again.returncode, b"retention" in again.stderr) == (0, True)


def test_a_remote_run_shows_its_question_and_ctrl_c_cancels_it(stack, receiver, tmp_path):
    name = store_spec(stack, [call("Glob", pattern="*")], mode="interactive")
    webhook = {"name": name, "url": receiver.url, "format": "slack", "events": ["approval.waiting"]}
    accepted(stack.api.post("/webhooks", json=webhook))
    env = stack.env | {"HOOKBOARD_TOKEN": stack.token, "HOOKBOARD_DATA_DIR": str(tmp_path / "no")}
    command = [*HOOKBOARD, "run", "--url", f"{stack.url}/"]
    with subprocess.Popen([*command, name, "Go."], env=env, stdout=subprocess.PIPE) as process:
        try:
            where = next(line for line in process.stdout if line.startswith(b"answer"))
            wait_for(
                lambda: any(f"{name} is waiting" in g.json["text"] for g in receiver.got), "it"
            )
        finally:
            process.send_signal(signal.SIGINT)
            stack.api.delete(f"/webhooks/{name}")
        assert process.wait(60) == 130
    (run,) = stack.items("/runs", spec=name, state="cancelled")
    assert f"{stack.url}/runs/{run['id']}" in where.decode()

    def again(*arguments):
        return subprocess.run([*command, *arguments], env=env, capture_output=True, check=False)

    body, key = {"spec": name, "prompt": "Go."}, {"Idempotency-Key": name}
    other = accepted(stack.api.post("/runs", json=body, headers=key)).json()
    accepted(stack.api.post(f"/runs/{other['id']}/cancel"))
    assert again(name, "Go.", "--key", name).returncode == 5
    refused = again("no-such-spec", "Go.")
    assert refused.returncode == 2 and b"no-such-spec" in refused.stderr
    assert not (tmp_path / "no").exists()
