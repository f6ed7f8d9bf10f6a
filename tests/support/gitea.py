"""A real Gitea over TLS on loopback, in offline mode. `make gitea` installs it."""

import base64
import os
import pwd
import shutil
import socket
import ssl
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import trustme

from tests.support import web
from tests.support.stack import accepted, wait_for

PROGRAM = Path(__file__).parents[2] / ".tools/bin/gitea"
PASSWORD = "only-for-this-test"

_SETTINGS = """\
RUN_MODE = prod
[server]
PROTOCOL = https
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DOMAIN = 127.0.0.1
ROOT_URL = https://127.0.0.1:{port}/
CERT_FILE = {folder}/server.pem
KEY_FILE = {folder}/server.pem
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    """`owner` and `reviewer` are API clients of two people, and take paths under /api/v1.

    `token` is the owner's and writes; `read_token` is the owner's and only reads.
    `env` makes a Hookboard process trust the certificate, whose authority is in `authority`.
    """

    def __init__(self, folder):
        self.folder, self.process, self._as_owner = folder, None, {}
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url, self.authority = f"https://127.0.0.1:{port}", folder / "authority.pem"
        self.env = {"GIT_SSL_CAINFO": str(self.authority)}
        made = trustme.CA()
        made.cert_pem.write_to_path(self.authority)
        certificate = made.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        (folder / "app.ini").write_text(_SETTINGS.format(port=port, folder=folder))
        shutil.copy(PROGRAM, folder)  # Its user may be unable to enter the checkout.
        user = pwd.getpwuid(os.geteuid())
        if user.pw_uid == 0:  # The server refuses to run as root.
            user = pwd.getpwnam("nobody")
            for path in (folder, *folder.iterdir()):
                os.chown(path, user.pw_uid, user.pw_gid)
            self._as_owner = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        self._env = {"PATH": os.environ["PATH"], "HOME": str(folder), "USER": user.pw_name}

    def _spawn(self, *arguments):
        where = [f"--work-path={self.folder}", f"--config={self.folder}/app.ini"]
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                [self.folder / "gitea", *where, *arguments],
                cwd=self.folder,
                env=self._env,
                stdout=log,
                stderr=log,
                **self._as_owner,
            )

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def _client(self, **options):
        trust = ssl.create_default_context(cafile=self.authority)
        return web.Client(base_url=f"{self.url}/api/v1", verify=trust, trust_env=False, **options)

    def start(self):
        """Also after `stop`, on the same port and with the same data."""
        self.process = self._spawn("web")

        def answers():
            assert self.process.poll() is None, self.log
            with suppress(httpx.TransportError), self._client() as client:
                return client.get("/version").is_success

        wait_for(answers, lambda: self.log)

    def stop(self):
        """At once, as in a crash."""
        if self.process:
            self.process.kill()
            self.process.wait(60)

    def add_people(self):
        account = [f"--password={PASSWORD}", "--email=owner@example.com", "--admin"]
        created = self._spawn("admin", "user", "create", "--username=owner", *account)
        assert created.wait(60) == 0, self.log
        self.owner, self.reviewer = (
            self._client(auth=(name, PASSWORD), headers={"Connection": "close"})
            for name in ("owner", "reviewer")
        )
        person = {"username": "reviewer", "email": "reviewer@example.com", "password": PASSWORD}
        accepted(self.owner.post("/admin/users", json={**person, "must_change_password": False}))
        self.token, self.read_token = self._token("write"), self._token("read")

    def _token(self, right):
        body = {"name": right, "scopes": [f"{right}:repository", f"{right}:issue"]}
        return accepted(self.owner.post("/users/owner/tokens", json=body)).json()["sha1"]

    def seed(self, files, name=None):
        """A new private repository with `files` (text by path) on main."""
        name = name or f"shop-{uuid.uuid4().hex[:8]}"
        body = {"name": name, "private": True, "default_branch": "main"}
        accepted(self.owner.post("/user/repos", json=body))
        repository = Repository(self, f"owner/{name}")
        repository.call("PUT", "/collaborators/reviewer", permission="write")
        repository.commit(files, new=True)
        return repository


class Repository:
    """`url` is for cloning, and `page` is its address in a browser."""

    def __init__(self, server, name):
        self.server, self.name = server, name
        self.page = f"{server.url}/{name}"
        self.url = f"{self.page}.git"

    def call(self, method, path, *, by=None, **body):
        """The JSON answer of a route under this repository's, as the owner unless `by` is given."""
        client = by or self.server.owner
        answer = accepted(client.request(method, f"/repos/{self.name}{path}", json=body or None))
        return answer.json() if answer.content else None

    def read(self, path, ref="main"):
        return accepted(self.server.owner.get(f"/repos/{self.name}/raw/{path}?ref={ref}")).text

    def commit(self, files, branch="main", *, new=False, by=None):
        """Replaces `files`, or with `new` adds them. Gives the commit."""
        changes = []
        for path, text in files.items():
            change = {"path": path, "content": base64.b64encode(text.encode()).decode()}
            if not new:
                change["sha"] = self.call("GET", f"/contents/{path}?ref={branch}")["sha"]
            changes.append({**change, "operation": "create" if new else "update"})
        made = self.call("POST", "/contents", by=by, branch=branch, files=changes, message="Edit")
        return made["commit"]["sha"]

    def comment(self, number, path, line, text):
        """The reviewer asks for changes at a line of a pull request."""
        comments = [{"path": path, "new_position": line, "body": text}]
        review = {"event": "REQUEST_CHANGES", "body": "See the lines.", "comments": comments}
        return self.call("POST", f"/pulls/{number}/reviews", by=self.server.reviewer, **review)

    def check(self, commit, name, state, description=""):
        """`state` is pending, success, failure or error."""
        self.call("POST", f"/statuses/{commit}", context=name, state=state, description=description)

    def merge(self, number):
        def merged():  # It answers 405 while it is still looking for conflicts.
            route = f"/repos/{self.name}/pulls/{number}/merge"
            return self.server.owner.post(route, json={"Do": "merge"}).is_success

        wait_for(merged, "the merge")


@pytest.fixture(scope="session")
def gitea():
    """Shared by every test: one that stops it must start it again."""
    if not PROGRAM.exists():
        pytest.skip("No Gitea. Install it with: make gitea")
    # Not under pytest's folder, which only the present user may enter.
    with tempfile.TemporaryDirectory(prefix="hookboard-gitea-", dir="/tmp") as folder:
        server = Gitea(Path(folder))
        try:
            server.start()
            server.add_people()
            yield server
        finally:
            server.stop()
