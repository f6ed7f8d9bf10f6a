import json
import subprocess
import sys

import pytest

from tests.support.stack import HOOKBOARD, environment

WRITE = """
import django; django.setup()
from django.db import transaction
from dashboard.accounts.services import first_admin
from sessions.audit.sealing import note, seal_waiting
from sessions.record.change_log import log_change
for number in range(60):
    with transaction.atomic():
        log_change(first_admin(), "made", "test", str(number))
    seal_waiting() if number % 5 else note("retention")
"""


@pytest.mark.slow
def test_processes_seal_each_row_once_on_postgresql_whenever_it_commits(postgres, tmp_path):
    name = postgres.create_database()
    env = environment(
        tmp_path, DATABASE_URL=postgres.url(name), DJANGO_SETTINGS_MODULE="dashboard.settings"
    )

    def hookboard(*arguments, given=None):
        return subprocess.check_output([*HOOKBOARD, *arguments], env=env, input=given)

    hookboard("link")
    with postgres.connect(name) as slow, slow.transaction():
        slow.execute(
            "INSERT INTO agent_sessions_logentry"
            " (author_id, action, kind, name, detail, created_at)"
            " VALUES (1, 'made', 'test', 'late', '', now())"
        )
        writers = [subprocess.Popen([sys.executable, "-c", WRITE], env=env) for _ in range(3)]
        assert [writer.wait() for writer in writers] == [0, 0, 0]

    export = hookboard("audit", "export")
    assert hookboard("audit", "verify", "-", given=export).startswith(b"Whole and unchanged")
    rows = [
        line["row"] for line in map(json.loads, export.splitlines()) if line["kind"] == "change"
    ]
    assert sorted(rows) == sorted(f"change/{number}" for number in range(1, 182))
    assert rows[-1] == "change/1"
