"""A real `hookboard up`, with only the model scripted."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from sessions.scripted.server import ScriptedModel
from tests.support import web

HOOKBOARD = [sys.executable, "-m", "dashboard"]
ENDED = ("succeeded", "failed", "stopped", "cancelled", "lost")
LINK = re.compile(r"(http://\S+)/sign-in/\w+")


def wait_for(condition, what, timeout=60):
    """The first true value of `condition()`. `what` is text, or a function that gives it."""
    deadline = time.monotonic() + timeout
    while True:
        asked = time.monotonic()
        if value := condition():
            return value
        if (now := time.monotonic()) > deadline:
            pytest.fail(f"Waited {timeout} s for {what() if callable(what) else what}")
        # Asking a server without pause would take the processor from the run that is waited for.
        time.sleep(min(max(0.05, 10 * (now - asked)), 0.5))


def environment(data_dir, **variables):
    """For a Hookboard process. A variable given as None is left out."""
    merged = {**os.environ, "HOOKBOARD_DATA_DIR": data_dir, **variables}
    return {name: str(value) for name, value in merged.items() if value is not None}


def accepted(response):
    assert response.is_success, f"{response.request.url}: {response.status_code} {response.text}"
    return response


class Stack:
    """`api` takes paths under /api/v1, such as "/runs"; `root` is the allowed workspace root."""

    def __init__(self, folder, model, *flags, env=None):
        self.model, self.flags = model, flags
        self.data_dir, self.root = folder / "data", folder / "workspaces"
        self.root.mkdir(parents=True)
        self.log_path = folder / "up.log"
        self.log_path.touch()
        variables = {"HOOKBOARD_WORKSPACE_ROOTS": self.root, **model.env, **(env or {})}
        self.env = environment(self.data_dir, **variables)
        self.port = 0
        self.process = self.api = None

    def start(self):
        earlier = len(self.log)
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                [*HOOKBOARD, "up", f"--port={self.port}", *self.flags],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

        def banner():
            assert self.process.poll() is None, f"hookboard up ended:\n{self.log}"
            return LINK.search(self.log[earlier:])

        link = wait_for(banner, lambda: f"the link:\n{self.log}", 120)
        self.printed_link, self.url = link.group(0, 1)
        self.port = httpx.URL(self.url).port
        if self.api is None:
            self.token = self.output("token")
            self.api = web.Client(
                base_url=f"{self.url}/api/v1",
                # Keep-alive would race the server's idle timeout, and outlive a restart.
                headers={"Authorization": f"Bearer {self.token}", "Connection": "close"},
            )
        return self

    def stop(self, how=signal.SIGTERM):
        """Gives the exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def answers(self):
        with suppress(httpx.TransportError):
            return self.api.get(f"{self.url}/healthz").is_success

    def restart(self):
        """On the same port, with the same data and token."""
        self.stop()
        self.start()

    def close(self):
        if self.process:
            self.stop()
        if self.api:
            self.api.close()

    @property
    def log(self):
        return self.log_path.read_text()

    def command(self, *arguments):
        """Run another `hookboard` command on this installation."""
        return subprocess.run(
            [*HOOKBOARD, *arguments], env=self.env, capture_output=True, text=True, check=False
        )

    def output(self, *arguments):
        done = self.command(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def sign_in_link(self):
        return self.output("link")

    def items(self, path, **query):
        """Every item of a list, across its pages."""
        found, query = [], {"limit": 1000, **query}
        while True:
            page = accepted(self.api.get(path, params=query)).json()
            found += page["items"]
            if not page.get("next"):
                return found
            query["cursor"] = page["next"]

    def launch(
        self, steps, spec=None, hooks=(), prompt=None, *, files=None, workspace=None, values=None
    ):
        """Launch a run in which the model plays `steps`.

        It works in place in `workspace`, by default a new folder that holds `files` (text by
        relative path), unless `spec` has a workspace. A hook is a stored hook's name, or a
        definition (with `observe`, if wanted), stored under the name that `Run.hook` gives.
        `values` fills the steps' placeholders; {workspace} is filled already.
        """
        tag = uuid.uuid4().hex[:8]
        spec = {"name": f"spec-{tag}", **(spec or {})}
        if "workspace" not in spec:
            workspace = workspace or self.root / tag
            workspace.mkdir(parents=True, exist_ok=True)
            spec["workspace"] = {"source": "in_place", "path": str(workspace)}
        elif path := spec["workspace"].get("path"):
            workspace = Path(path)
        for name, text in (files or {}).items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_text(text)
        spec["hooks"] = [*spec.get("hooks", []), *(self._store_hook(hook, tag) for hook in hooks)]
        accepted(self.api.post("/specs", json=spec))

        marker = f"[run {tag}]"
        known = {"workspace": str(workspace)} if workspace else {}
        self.model.serve(marker, steps, {**known, **(values or {})})
        launch = {"spec": spec["name"], "prompt": f"{prompt or 'Follow the script.'} {marker}"}
        run_id = accepted(self.api.post("/runs", json=launch)).json()["id"]
        return Run(self, run_id, spec["name"], tag, marker, workspace)

    def _store_hook(self, hook, tag):
        if isinstance(hook, str):
            return hook
        definition = {**hook, "name": f"{hook.get('name', hook['kind'])}-{tag}"}
        observe = definition.pop("observe", False)
        accepted(self.api.post("/hooks", json=definition))
        return {"name": definition["name"], "observe": observe}


class Run:
    def __init__(self, stack, run_id, spec, tag, marker, workspace):
        self.stack, self.id, self.spec, self.workspace = stack, run_id, spec, workspace
        self._tag, self._marker = tag, marker

    def hook(self, name):
        """The stored name of the hook that was defined as `name`."""
        return f"{name}-{self._tag}"

    def get(self):
        return accepted(self.stack.api.get(f"/runs/{self.id}")).json()

    def wait(self, state=None, timeout=90):
        """Wait for `state`, or for any ending, and give the run as the API shows it."""

        def arrived():
            run = self.get()
            return run if run["state"] in (state, *ENDED) else None

        run = wait_for(arrived, lambda: f"{self.get()}\n{self.stack.log}", timeout)
        assert state in (None, run["state"]), f"{run}\n{self.stack.log}"
        return run

    def questions(self, count=1):
        """Wait until `count` questions are open, and give them."""

        def open_now():
            found = self.stack.items("/approvals", run=self.id)
            assert found or self.get()["state"] not in ENDED, f"{self.get()}\n{self.results()}"
            return found if len(found) >= count else None

        return wait_for(open_now, "a question")

    def answer(self, answer, **more):
        """Answer the oldest open question, and give it as it was asked."""
        question = self.questions()[0]
        body = {"answer": answer, **more}
        path = f"/approvals/{question['id']}"
        if self.stack.api.get(f"/runs/{self.id}").json()["driver"] == "worker":
            accepted(self.stack.api.post(path, json=body))
            return question
        # No token may approve a call of its own person's session.
        with web.Client() as browser:
            browser.get(self.stack.sign_in_link())
            csrf = next(value for name, value in browser.cookies.items() if "csrf" in name)
            url = f"{self.stack.url}/api/v1{path}"
            accepted(browser.post(url, json=body, headers={"X-CSRFToken": csrf}))
        return question

    def post(self, action, **body):
        return accepted(self.stack.api.post(f"/runs/{self.id}/{action}", json=body)).json()

    def rescript(self, steps):
        self.stack.model.serve(self._marker, steps, {"workspace": str(self.workspace)})

    def switch(self, mode):
        accepted(self.stack.api.put(f"/runs/{self.id}/mode", json={"mode": mode}))

    def events(self, type=None):
        events = self.stack.items(f"/runs/{self.id}/events")
        return [event for event in events if type in (None, event["type"])]

    def denials(self):
        return self.stack.items(f"/runs/{self.id}/denials")

    def transcript(self):
        body = accepted(self.stack.api.get(f"/runs/{self.id}/transcript.jsonl")).content
        return [json.loads(line) for line in body.splitlines()]

    def told(self):
        """All that the main agent's model was sent. For a subagent: stack.model.told(prompt)."""
        return self.stack.model.told(self._marker)

    def results(self):
        """The result of each of the main agent's calls, as the model got it."""
        return self.stack.model.results(self._marker)


def _stacks(tmp_path_factory, migrated_database):
    with ExitStack() as cleanup:

        def start(*flags, env=None):
            model = cleanup.enter_context(ScriptedModel(record=True))
            stack = Stack(tmp_path_factory.mktemp("stack"), model, *flags, env=env)
            if "DATABASE_URL" not in stack.env:
                stack.data_dir.mkdir(mode=0o700)
                shutil.copy(migrated_database, stack.data_dir / "hookboard.db")
            cleanup.callback(stack.close)
            return stack.start()

        yield start


@pytest.fixture(scope="session")
def _shared_stack(tmp_path_factory, migrated_database):
    for start in _stacks(tmp_path_factory, migrated_database):
        yield start()


@pytest.fixture(scope="module")
def stack(_shared_stack):
    """Shared by every test: do not stop or reconfigure it. Tidied after each module."""
    shared = _shared_stack
    yield shared
    for run in shared.items("/runs", state=["queued", "running", "waiting"]):
        shared.api.post(f"/runs/{run['id']}/cancel")
    for path in ("/specs", "/hooks"):
        for item in shared.items(path):
            if not item["name"].startswith("ready-"):
                shared.api.delete(f"{path}/{item['name']}")


@pytest.fixture
def start_stack(tmp_path_factory, migrated_database):
    """start_stack("--concurrency=1", env={"ANTHROPIC_API_KEY": None}): a stack for one test."""
    yield from _stacks(tmp_path_factory, migrated_database)


@pytest.fixture(scope="module")
def start_module_stack(tmp_path_factory, migrated_database):
    """As `start_stack`, for a module's fixtures."""
    yield from _stacks(tmp_path_factory, migrated_database)
