"""Times a replay in its own process: python -m tests.benchmarks.replay [RUNS of 500 calls]"""

import logging
import os
import random
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import django
import psutil
from django.core.management import call_command

MAX_MEMORY = 300 * 10**6
LINES = (
    "pytest tests/test_{n}.py -q 2>&1 | tail -20",
    "git diff -- src/m{n}.py",
    "cat src/m{n}.py",
    "cd src && python m{n}.py > out{n}.log",
    "npm run build -- --id {n}",
    "git status --short && ls src/p{n}",
    "git push --force origin b{n}",
)
FUNCTION = """
def hook(input_data, tool_use_id, context):
    written = context["state"].setdefault("written", [])
    written.extend(context["paths"]["writes"])
    return {"decision": "block"} if context["paths"]["writes"] and len(written) > 100 else {}
"""


def peak_memory(process):
    """Waits for the process, and gives the most that it and its interpreters held together."""
    peak = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.05)
    return peak


def call(chance):
    n = chance.randrange(10**6)
    path = {"file_path": f"src/m{n}.{chance.choice(['py'] * 18 + ['lock', 'sql'])}"}
    return chance.choice(
        [("Bash", {"command": chance.choice(LINES).format(n=n)})] * 3
        + [("Read", path)] * 3
        + [
            ("Write", {**path, "content": "value = 1\n" * 50}),
            ("Edit", {**path, "old_string": "a", "new_string": "b"}),
            ("Grep", {"pattern": f"name{n}", "path": "src"}),
            ("WebFetch", {"url": f"https://docs.example.com/{n}"}),
        ]
    )


def main(runs, scratch):
    os.environ["HOOKBOARD_DATA_DIR"] = f"{scratch}/data"
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    os.environ.pop("DATABASE_URL", None)
    os.environ.pop("REDIS_URL", None)
    django.setup()
    logging.disable(logging.WARNING)  # No Redis runs, and none is needed.
    call_command("migrate", verbosity=0)
    # These need Django to be set up.
    from django.db import connection

    from dashboard.accounts.services import first_admin
    from sessions.base.lease import REPLAY_LEASE
    from sessions.models import Attempt, Decision, Run
    from sessions.review.replay import services
    from sessions.review.replay.request import ReplayRequest
    from tests.support.chain import rule
    from tests.support.judged import judged_run, store_spec

    admin, workspace, chance = first_admin(), scratch / "work", random.Random(1)
    (workspace / "src").mkdir(parents=True)
    plain = ("dangerous_commands", "protected_paths", "secret_guard", "limits")
    hooks = [
        *({"name": kind, "kind": kind} for kind in plain),
        {"name": "sites", "kind": "domain_allowlist", "config": {"domains": ["docs.example.com"]}},
        {"name": "lists", "kind": "permissions", "config": {"deny": ["Bash(curl *)"]}},
        rule("locks", "deny", "Write", "file_path", "glob", "**/*.lock"),
        rule("no-sudo", "deny", "Bash", "program", "equals", "sudo"),
        rule("short", "rewrite", "Grep", "pattern", "contains", "name", set={"head_limit": 50}),
        {"name": "few-files", "kind": "function", "config": {"code": FUNCTION}},
    ]
    store_spec(admin, hooks)
    judged = [judged_run(admin, workspace, [call(chance) for _ in range(500)]) for _ in range(4)]
    # Copies, 2,000 calls apart, so no cache of command lines holds them.
    own = ("id", "run_id", "attempt_id")
    columns = ", ".join(f.column for f in Decision._meta.fields if f.column not in own)
    table = Decision._meta.db_table
    for number in range(runs - len(judged)):
        old = judged[number % len(judged)].latest_attempt()
        run = Run.objects.create(spec=old.run.spec, author=admin, state="succeeded")
        frozen = {name: getattr(old, name) for name in ("spec_body", "chain_body", "setting")}
        new = Attempt.objects.create(run=run, number=1, **frozen)
        connection.cursor().execute(
            f"INSERT INTO {table} (run_id, attempt_id, {columns}) "
            f"SELECT %s, %s, {columns} FROM {table} WHERE attempt_id = %s",
            [run.id.hex, new.pk, old.pk],
        )
    draft = rule("no-sql", "deny", "Read", "file_path", "glob", "**/*.sql")
    request = ReplayRequest.parse({"spec": "work", "hooks": [draft]})
    replay = services.start_replay(request=request, author=admin)
    REPLAY_LEASE.take(replay.id)
    began = time.perf_counter()
    process = psutil.Popen([sys.executable, "-m", "django", "work_on_replay", str(replay.id)])
    peak = peak_memory(process)
    seconds = time.perf_counter() - began
    replay.refresh_from_db()
    assert replay.state == "succeeded"
    print(
        f"{replay.calls} calls, {replay.changed} changed, {replay.inexact} inexact: "
        f"{seconds:.1f} s, {peak / 2**20:.0f} MB, load {os.getloadavg()[0]:.1f}"
    )
    assert peak < MAX_MEMORY


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]) if sys.argv[1:] else 200, Path(folder).resolve())
