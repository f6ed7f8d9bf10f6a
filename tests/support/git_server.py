"""Repositories on loopback: git's own HTTP backend behind a token, and sshd behind a key."""

import base64
import getpass
import hashlib
import json
import os
import shutil
import socket
import subprocess
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "admin" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "admin@example.com" for role in ("AUTHOR", "COMMITTER")},
}


def git(folder, *arguments):
    """Plain git, as a person would run it. Gives what it printed."""
    done = subprocess.run(
        ["git", *arguments], cwd=folder, env=_ENV, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


LFS_RULES = {".gitattributes": "*.bin filter=lfs -text\n"}


def gitmodules(**urls):
    """By path, which is also the name."""
    return "".join(
        f'[submodule "{path}"]\npath = {path}\nurl = {url}\n' for path, url in urls.items()
    )


def commit(folder, files, message="Add files", pins=None):
    """Write `files` (text or bytes by path) and commit them on the current branch, or main.

    `pins` gives submodules' commits by path.
    """
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / ".git").exists():
        git(folder, "init", "--initial-branch=main")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    git(folder, "add", "--all")
    for path, pinned in (pins or {}).items():
        (folder / path).mkdir(parents=True, exist_ok=True)
        git(folder, "update-index", "--add", "--cacheinfo", f"160000,{pinned},{path}")
    git(folder, "commit", "--quiet", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def plant_programs(folder, marker):
    """Hooks, filters and an fsmonitor, as an agent could leave them. Each only touches `marker`."""
    git_folder = Path(git(folder, "rev-parse", "--absolute-git-dir"))
    for name in ("hooks", "info"):
        (git_folder / name).mkdir(exist_ok=True)
    program = git_folder / "hooks/program"
    program.write_text(f"#!/bin/sh\ntouch {marker}\n")
    program.chmod(0o755)
    hooks = "pre-push pre-commit post-checkout post-index-change reference-transaction"
    for hook in hooks.split():
        (program.parent / hook).unlink(missing_ok=True)
        (program.parent / hook).symlink_to("program")
    (git_folder / "info/attributes").write_text("* filter=planted diff=planted\n")
    keys = "filter.planted.clean filter.planted.smudge diff.planted.textconv core.fsmonitor"
    for key in keys.split():
        git(folder, "config", key, program)


class Repository:
    """`path` is the bare repository that `url` serves."""

    def __init__(self, path, url):
        self.path, self.url, self._work = path, url, path.with_suffix(".work")
        git(path.parent, "init", "--bare", "--initial-branch=main", path)

    def git(self, *arguments):
        return git(self.path, *arguments)

    def commit(self, files, to="refs/heads/main", pins=None):
        """Commit on top of the last commit made here, and point the ref `to` at it."""
        made = commit(self._work, files, pins=pins)
        git(self._work, "push", self.path, f"HEAD:{to}")
        return made

    def commit_on(self, branch, files):
        """Commit on top of `branch` as it is on the server, as a reviewer would."""
        git(self._work, "fetch", self.path, branch)
        git(self._work, "reset", "--hard", "FETCH_HEAD")
        return self.commit(files, f"refs/heads/{branch}")

    def lfs(self, content):
        """Stores `content` as an LFS object, and gives its pointer."""
        oid = hashlib.sha256(content).hexdigest()
        _lfs_object(self.path, oid).parent.mkdir(parents=True, exist_ok=True)
        _lfs_object(self.path, oid).write_bytes(content)
        return (
            f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"
        )

    @property
    def head(self):
        return self.git("rev-parse", "main")

    def branches(self):
        listed = self.git("for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads")
        return dict(line.split() for line in listed.splitlines())

    def clone(self, target):
        git(self.path, "clone", self.path, target)
        return target


def _lfs_object(repository, oid):
    return repository / "lfs/objects" / oid[:2] / oid[2:4] / oid


class GitServer(ThreadingHTTPServer):
    """`token` reads and writes, `read_token` only reads. `logins` holds each (user, password).

    `before(handler)`, if set, sees each request first, and answers it by returning True.
    A repository whose name starts with "public" needs no token. `requests` holds each
    (path, password), and LFS objects are offered at the URL `storage`.
    """

    request_queue_size = 32

    def __init__(self, folder, host):
        super().__init__((host, 0), _Handler)
        self.folder, self.url = folder, f"http://{host}:{self.server_port}"
        self.requests, self.storage = [], self.url
        self.token, self.read_token = f"write-{uuid.uuid4().hex}", f"read-{uuid.uuid4().hex}"
        self.logins, self.before = [], None

    def seed(self, files=None, name=None):
        """A new repository with `files` on main, or with no commit."""
        name = f"{name or uuid.uuid4().hex[:8]}.git"
        repository = Repository(self.folder / name, f"{self.url}/{name}")
        if files is not None:
            repository.commit(files)
        return repository


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, body = self.server, self._body()
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        user, _, password = login.decode().partition(":")
        if login:
            server.logins.append((user, password))
        server.requests.append((self.path, password))
        if server.before and server.before(self):
            return
        public = self.path.startswith("/public")
        if not public and password not in (server.token, server.read_token):
            self.answer(401, {"WWW-Authenticate": 'Basic realm="git"'})
        elif "git-receive-pack" in self.path and password != server.token:
            self.answer(403, {"Content-Type": "text/plain"}, b"This token may only read.\n")
        elif "/info/lfs/" in self.path:
            self._lfs(body)
        else:
            self._backend(body)

    do_POST = do_GET

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def _lfs(self, body):
        name, _, oid = self.path[1:].partition("/info/lfs/objects/")
        repository = self.server.folder / name
        if oid != "batch":
            return self.answer(200, {}, _lfs_object(repository, oid).read_bytes())
        objects = json.loads(body)["objects"]
        for each in objects:
            href = f"{self.server.storage}/{name}/info/lfs/objects/{each['oid']}"
            if _lfs_object(repository, each["oid"]).exists():
                each["actions"] = {"download": {"href": href}}
            else:
                each["error"] = {"code": 404, "message": "Object does not exist"}
        content = json.dumps({"objects": objects}).encode()
        return self.answer(200, {"Content-Type": "application/vnd.git-lfs+json"}, content)

    def _backend(self, body):
        path, _, query = self.path.partition("?")
        env = {
            **_ENV,
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "admin",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=body, env=env, capture_output=True, check=False
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.answer(int(headers.pop("Status", "200")[:3]), headers, content)

    def answer(self, status, headers, content=b""):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
        return True

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(folder, host="127.0.0.1"):
    with GitServer(folder, host) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def git_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("git")) as server:
        yield server


def key_pair(path):
    """Gives the private and the public key."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.read_text().strip(), path.with_suffix(".pub").read_text().strip()


class SshServer:
    """Starts one sshd for each connection, so it needs no fixed port and leaves no daemon.

    Programs in `folder` are on the PATH of its sessions.
    """

    def __init__(self, folder, program, listener):
        self.folder = folder
        self.host_key = key_pair(folder / "host")[1]
        self.deploy_key = key_pair(folder / "deploy")[0]
        self.url = f"ssh://{getpass.getuser()}@127.0.0.1:{listener.getsockname()[1]}"
        options = {
            "HostKey": folder / "host",
            "AuthorizedKeysFile": folder / "deploy.pub",
            "AuthenticationMethods": "publickey",
            "StrictModes": "no",
            "PermitUserRC": "no",
            "SetEnv": f"PATH={folder}:{os.defpath}",
        }
        flags = [f"-o{name}={value}" for name, value in options.items()]
        self._command = [program, "-i", "-E", folder / "sshd.log", "-f", os.devnull, *flags]
        threading.Thread(target=self._serve, args=[listener], daemon=True).start()

    def _serve(self, listener):
        while True:
            try:
                connection = listener.accept()[0]
            except OSError:
                return
            with connection:
                subprocess.run(self._command, stdin=connection, stdout=connection, check=False)


@pytest.fixture
def ssh_server(tmp_path_factory):
    program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("No sshd: install openssh-server.")
    if os.geteuid() == 0:
        # As root, sshd wants the empty folder that its service would have made.
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield SshServer(tmp_path_factory.mktemp("ssh"), program, listener)
        listener.shutdown(socket.SHUT_RDWR)
