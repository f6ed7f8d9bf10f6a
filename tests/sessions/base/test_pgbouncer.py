"""Behind a PgBouncer with its default settings, but for pooling by transaction."""

import subprocess
from contextlib import ExitStack

import psycopg
import pytest
from django.db.utils import ConnectionHandler

from tests.support.stack import HOOKBOARD, environment


@pytest.mark.slow
def test_machines_that_start_together_migrate_once_and_leave_no_lock(postgres, tmp_path):
    name = postgres.create_database()
    with postgres.pooler(name, size=2) as url, ExitStack() as cleanup:
        machines = [environment(tmp_path / each, DATABASE_URL=url) for each in "ab"]
        started = [subprocess.Popen([*HOOKBOARD, "export"], env=env) for env in machines]
        for process in started:
            cleanup.callback(process.kill)
        assert [process.wait(150) for process in started] == [0, 0]
        with postgres.connect(name) as direct:
            locks = direct.execute("SELECT * FROM pg_locks WHERE locktype = 'advisory'")
            assert locks.fetchall() == []
            applied = direct.execute("SELECT app, name FROM django_migrations").fetchall()
            assert len(applied) == len(set(applied)) > 0


@pytest.fixture
def pooled(postgres, django_db_blocker):
    """Hookboard's backend, on a pool whose two connections take turns."""
    name = postgres.create_database()
    with postgres.pooler(name, size=2) as url, django_db_blocker.unblock():
        with psycopg.connect(url) as first, psycopg.connect(url) as second:
            first.execute("SELECT 1"), second.execute("SELECT 1")
        place = {"HOST": str(postgres.folder), "PORT": 6432, "USER": "hookboard", "NAME": name}
        database = ConnectionHandler(
            {"default": {"ENGINE": "dashboard.server.postgresql", **place}}
        )
        yield database["default"]
        database.close_all()


def test_every_transaction_has_the_idle_timeout_and_the_pool_keeps_none(pooled):
    def timeout():
        with pooled.cursor() as cursor:
            return cursor.execute("SHOW idle_in_transaction_session_timeout").fetchone()[0]

    for _ in range(2):
        pooled.set_autocommit(False)
        assert timeout() == "20s"
        pooled.commit()
        pooled.set_autocommit(True)
    assert [timeout(), timeout()] == ["0", "0"]


def test_rows_can_be_read_in_chunks_outside_a_transaction(pooled):
    with pooled.chunked_cursor() as cursor:
        cursor.execute("SELECT generate_series(1, 3)")
        assert [cursor.fetchmany(1) for _ in range(3)] == [[(1,)], [(2,)], [(3,)]]
