"""`hookboard web`, workers and Redis as on several machines: they share only URLs and keys."""

import resource
import secrets
import signal
import socket
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress

import psutil
from cryptography.fernet import Fernet

from dashboard.cli.launcher.redis_server import server_command
from dashboard.installation import private_redis_socket
from dashboard.server.redis_ping import redis_problem
from sessions.worker import standby
from tests.support import web
from tests.support.stack import HOOKBOARD, Stack, wait_for

READY = "Worker ready"


class Part:
    """One process, with a data folder and a log of its own."""

    def __init__(self, folder, command, env, ready):
        self.data_dir, self._log_path = folder, folder.with_suffix(".log")
        self.command, self._ready = command, ready
        self.env = {**env, "HOOKBOARD_DATA_DIR": str(folder)}
        self.process = None

    @property
    def log(self):
        return self._log_path.read_text()

    def begin(self):
        with self._log_path.open("a") as log:
            self._earlier = len(self.log)
            self.process = subprocess.Popen(
                self.command, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def wait_until_ready(self):
        def ready():
            assert self.process.poll() is None, self.log
            return self._ready(self.log[self._earlier :])

        wait_for(ready, lambda: self.log, 120)

    def start(self):
        self.begin()
        self.wait_until_ready()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        wait_for(lambda: psutil.Process(self.process.pid).status() == "stopped", "the freeze")

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def descendants(self):
        """Without a worker's standby heartbeat, which outlives its agents."""
        found = []
        for process in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if standby.__file__ not in process.cmdline():
                    found.append(process)
        return found


class Sqlite:
    name = "sqlite"

    def __init__(self, folder):
        self._path = folder / "database" / "hookboard.db"
        self._path.parent.mkdir()
        self.url = f"sqlite:///{self._path}"

    def connect(self):
        return sqlite3.connect(self._path, timeout=60, isolation_level=None)

    @contextmanager
    def away(self):
        """A file cannot go away, but another program can keep it locked."""
        with closing(self.connect()) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def full(self, parts):
        """The kernel refuses these processes' writes to any file."""
        processes = [psutil.Process(part.process.pid) for part in parts]
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        for process in processes:
            process.rlimit(psutil.RLIMIT_FSIZE, (0, usual[1]))
        try:
            yield
        finally:
            for process in processes:
                process.rlimit(psutil.RLIMIT_FSIZE, usual)


class Postgresql:
    name = "postgresql"

    def __init__(self, server):
        self._server, self._name = server, server.create_database()
        self.url = server.url(self._name)

    def connect(self):
        return self._server.connect(self._name)

    @contextmanager
    def away(self):
        self._server.stop()
        try:
            yield
        finally:
            self._server.start()

    @contextmanager
    def full(self, parts):
        """The kernel refuses the server's writes. It gives up, and is started again afterwards."""
        server = psutil.Process(self._server.process.pid)
        self._server.run("prlimit", f"--pid={server.pid}", "--fsize=0:")
        for process in server.children():
            with suppress(AssertionError):  # A client has left since.
                self._server.run("prlimit", f"--pid={process.pid}", "--fsize=0:")
        try:
            yield
        finally:
            self._server.stop()
            self._server.start()


class Cluster(Stack):
    def __init__(self, folder, model, database):
        self.database, self._folder = database, folder
        redis_socket = private_redis_socket(folder / "redis")
        self.redis_url = f"unix://{redis_socket}"
        shared = {
            "DATABASE_URL": database.url,
            "REDIS_URL": self.redis_url,
            "HOOKBOARD_SECRET_KEY": secrets.token_urlsafe(50),
            "HOOKBOARD_ENCRYPTION_KEY": Fernet.generate_key().decode(),
        }
        super().__init__(folder, model, env=shared)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.redis = Part(
            folder / "redis",
            server_command(redis_socket),
            self.env,
            lambda log: not redis_problem(self.redis_url),
        )
        web = [*HOOKBOARD, "web", f"--port={self.port}"]
        self.web = Part(self.data_dir, web, self.env, lambda log: "Hookboard is at" in log)
        self.workers = []

    def start(self):
        self.redis.start()
        self.web.start()
        self.token = self.output("token")
        headers = {"Authorization": f"Bearer {self.token}", "Connection": "close"}
        self.api = web.Client(base_url=f"{self.url}/api/v1", headers=headers)
        return self

    def add_worker(self, name, *flags, **env):
        """Begun, but not yet ready. Workers of one name share a data folder."""
        command = [*HOOKBOARD, "worker", *flags]
        worker = Part(self._folder / name, command, self.env | env, lambda log: READY in log)
        self.workers.append(worker)
        worker.begin()
        return worker

    def start_workers(self, **slots):
        """Each serves the default queue, and one of its own name."""
        for name, count in slots.items():
            self.add_worker(name, f"--concurrency={count}", f"--queue=default,{name}")
        for worker in self.workers:
            worker.wait_until_ready()
        return self.workers

    def close(self):
        for part in (*self.workers, self.web, self.redis):
            part.kill()
        if self.api:
            self.api.close()

    @property
    def log(self):
        return "".join(f"{p.data_dir.name}:\n{p.log[-3000:]}\n" for p in (self.web, *self.workers))

    def query(self, sql):
        with closing(self.database.connect()) as connection:
            return connection.execute(sql).fetchall()

    def watch(self, run, after=0, **options):
        url = f"ws://127.0.0.1:{self.port}/ws/runs/{run.id}?after={after}"
        headers = {"Authorization": f"Bearer {self.token}"}
        return web.connect(url, additional_headers=headers, **options)

    def signed_in(self, page):
        cookies = web.get(self.sign_in_link()).cookies
        page.context.add_cookies(
            [{"name": name, "value": value, "url": self.url} for name, value in cookies.items()]
        )
        return page
