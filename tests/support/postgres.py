"""A private PostgreSQL, reached only through a socket in its own folder."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest
from django.conf import settings

from tests.support.stack import wait_for

USER = "hookboard"


def programs():
    """The folder of the server's programs, or None. Debian keeps them off PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return Path(found).resolve().parent if found else None


class Postgres:
    def __init__(self, folder):
        self.folder, self.process, self._as_owner = folder, None, {}
        if os.geteuid() == 0:  # The server refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._as_owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        flags = ["--no-sync", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8"]
        self.run(programs() / "initdb", "--pgdata=data", f"--username={USER}", *flags)

    def run(self, *command):
        """As the server's own user."""
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, check=False, **self._as_owner
        )
        assert done.returncode == 0, done.stderr

    def start(self):
        log = self.folder / "log"
        options = ["--listen_addresses=", f"--unix_socket_directories={self.folder}", "--fsync=off"]
        with log.open("a") as output:
            self.process = subprocess.Popen(
                [programs() / "postgres", "-D", "data", "-p", "5432", *options],
                cwd=self.folder,
                stdout=output,
                stderr=output,
                **self._as_owner,
            )

        def answers():
            assert self.process.poll() is None, log.read_text()
            with suppress(psycopg.OperationalError), self.connect():
                return True

        wait_for(answers, log.read_text)

    def stop(self):
        """At once, as in a crash."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait(60)

    def url(self, name):
        return f"postgres://{USER}@{quote(str(self.folder), safe='')}:5432/{name}"

    def connect(self, name="postgres"):
        return psycopg.connect(self.url(name), autocommit=True)

    def create_database(self):
        name = f"hookboard_{uuid.uuid4().hex[:8]}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return name

    @contextmanager
    def pooler(self, name, size):
        """Gives the URL of a PgBouncer for that database, which pools by transaction."""
        program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
        if program is None:
            pytest.skip("No PgBouncer. On Debian or Ubuntu: apt install pgbouncer")
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n{name} = host={self.folder} port=5432 user={USER}\n"
            f"[pgbouncer]\nunix_socket_dir = {self.folder}\nlisten_port = 6432\nauth_type = any\n"
            f"pool_mode = transaction\ndefault_pool_size = {size}\n"
            # So that a client does not get the same connection again by luck.
            f"server_round_robin = 1\nlogfile = pgbouncer.log\n"
        )
        url = self.url(name).replace(":5432/", ":6432/")
        command = [program, "--quiet", "pgbouncer.ini"]
        with subprocess.Popen(command, cwd=self.folder, **self._as_owner) as process:

            def answers():
                assert process.poll() is None, (self.folder / "pgbouncer.log").read_text()
                with suppress(psycopg.OperationalError), psycopg.connect(url):
                    return True

            try:
                wait_for(answers, "PgBouncer")
                yield url
            finally:
                process.terminate()


@contextmanager
def private_server():
    # Not under pytest's folder, which only the present user may enter.
    with tempfile.TemporaryDirectory(prefix="hookboard-postgres-", dir="/tmp") as folder:
        server = Postgres(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()


def _servers():
    if programs() is None:
        pytest.skip("No PostgreSQL server programs. On Debian or Ubuntu: apt install postgresql")
    with private_server() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    """Shared by every test: do not stop it."""
    yield from _servers()


@pytest.fixture(scope="module")
def own_postgres():
    """For a module that stops or harms its server."""
    yield from _servers()


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request, django_db_modify_db_settings_parallel_suffix):
    if settings.TEST_ON_POSTGRES:
        server = request.getfixturevalue("postgres")
        settings.DATABASES["default"].update(HOST=str(server.folder), PORT=5432, USER=USER)
    else:
        name = settings.DATABASES["default"]["TEST"]["NAME"]
        shutil.copy(request.getfixturevalue("migrated_database"), name)


@pytest.fixture(scope="session")
def django_db_keepdb():
    """Django must use the copy made above. Either database goes with its temporary folder."""
    return True
