"""`make upgrade-fixture`: uses a real installation for a while, and keeps its database."""

import base64
import json
import lzma
import sqlite3
from contextlib import closing

from tests.support.agent import bash, call, subagent
from tests.support.stack import accepted, wait_for
from tests.upgrade.earlier import DATABASE, NOTES, migration_digests, row_counts, what_runs_show


def write(name, content="Grüße\n"):
    return call("Write", file_path=f"{{workspace}}/{name}", content=content)


def configure(stack, git_token):
    api = stack.api
    accepted(api.put("/secrets/GIT_TOKEN", json={"value": git_token}))
    for glob in ("**/poetry.lock", "**/*.lock"):
        match = [{"field": "file_path", "op": "glob", "value": glob}]
        config = {"match": match, "reason": "Run the lock command instead."}
        accepted(api.put("/hooks/no-locks", json={"kind": "rule", "config": config}))
    for kind in ("audit_log", "dangerous_commands", "protected_paths", "secret_guard"):
        accepted(api.post("/hooks", json={"name": kind.replace("_", "-"), "kind": kind}))


def work(stack):
    steps = [
        {"say": "I will **tidy** the parser.", **write("parser.py")},
        write("uv.lock"),
        write(".env"),
        bash("echo checked"),
        subagent("reader", [call("Read", file_path="{workspace}/README.md"), {"say": "Read."}]),
        {"say": "Done."},
    ]
    spec = {
        "tools": ["Read", "Write", "Bash"],
        "subagents": {"reader": {"tools": ["Read"]}},
        "hooks": ["no-locks", "audit-log", {"name": "protected-paths", "observe": True}],
    }
    run = stack.launch(steps, spec, prompt="Tidy the parser.", files={"README.md": "# Parser\n"})
    run.wait("succeeded")
    run.rescript([*steps, write("notes.md"), {"say": "Noted."}])
    attachment = {"name": "plan.txt", "content": base64.b64encode(b"The plan.").decode()}
    run.post("messages", text="Add notes.", attachments=[attachment])
    run.wait("succeeded")
    return run


def supervise(stack):
    run = stack.launch([write(name) for name in "abc"], {"mode": "interactive"})
    run.answer("approve")
    wait_for(lambda: len(run.events("approval")) == 2, "the second question")
    run.answer("reject", note="Not that one.")
    wait_for(lambda: len(run.events("approval")) == 3, "the third question")
    run.post("cancel")
    run.wait("cancelled")
    return run


def push(stack, repository):
    workspace = {"source": "git", "url": repository.url, "credential": "GIT_TOKEN"}
    spec = {"workspace": workspace, "tools": ["Bash"], "verify": "test -f b.txt"}
    run = stack.launch([bash("echo b > b.txt")], spec)
    run.wait("succeeded")
    digest = accepted(stack.api.get(f"/runs/{run.id}/changes")).json()["digest"]
    run.post("pushes", branch="add-b", message="Add b", digest=digest)
    wait_for(lambda: stack.items(f"/runs/{run.id}/pushes")[0]["state"] == "succeeded", "the push")


def replay(stack, spec):
    draft = {"name": "no-bash", "kind": "rule", "config": {"tools": ["Bash"]}}
    started = accepted(stack.api.post("/replays", json={"spec": spec, "hooks": [draft]})).json()
    path = f"/replays/{started['id']}"
    wait_for(lambda: stack.api.get(path).json()["state"] == "succeeded", "the replay")


def test_make_the_fixture(start_stack, git_server, tmp_path):
    stack = start_stack()
    configure(stack, git_server.token)
    replay(stack, work(stack).spec)
    accepted(stack.api.delete(f"/specs/{supervise(stack).spec}"))
    push(stack, git_server.seed({"a.txt": "a\n"}))
    stack.launch([{"fault": {"status": 400}}]).wait("failed")
    accepted(stack.api.delete("/hooks/secret-guard"))
    runs, copy = what_runs_show(stack), tmp_path / "copy.db"
    wait_for(lambda: stack.items("/search", q="parser", limit=100), "the search index")
    stack.stop()

    with closing(sqlite3.connect(stack.data_dir / "hookboard.db")) as database:
        database.execute("VACUUM INTO ?", [str(copy)])
    DATABASE.write_bytes(lzma.compress(copy.read_bytes()))
    notes = {
        "encryption_key": (stack.data_dir / "encryption.key").read_text().strip(),
        "migrations": migration_digests(),
        "rows": row_counts(copy),
        "runs": runs,
    }
    NOTES.write_text(json.dumps(notes, indent=1) + "\n")
