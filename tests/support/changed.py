"""A workspace whose changes are recorded without a worker."""

import os
import subprocess

import pytest

from hooks_registry.secrecy.masking import Masker
from sessions.workspaces.changes.services import changed_files, get_changes, patch_bytes
from sessions.workspaces.changes.tracking import mark_start, record_changes
from tests.support.recorded import Recorded

PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d4944415478da6364f8cf500f00038601805a347d6b0000000049454e44ae426082"
)


def git(folder, *arguments, feed=None):
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    settings = ("user.name=admin", "user.email=admin@example.com", "gc.auto=0")
    command = ["git", *(part for each in settings for part in ("-c", each)), *arguments]
    done = subprocess.run(
        command, cwd=folder, env=env, input=feed, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


class Changed:
    def __init__(self, author, root):
        root.mkdir()
        self.root = root
        self.run = Recorded(author, workspace=str(root))
        self.run.row.messages.update(delivered=True)
        self.url, self.api = self.run.url, f"/api/v1{self.run.url}"

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(
                content.encode() if isinstance(content, str) else content
            )

    def commit(self, *options, at="."):
        git(self.root / at, "init", "-q")
        git(self.root / at, "add", "-A", *options)
        git(self.root / at, "commit", "-qm", "Work")

    def start(self, files=None):
        self.write(files or {})
        mark_start(self.run.row)

    def record(self, files=None, secrets=None, denied=()):
        self.write(files or {})
        record_changes(self.run.row, Masker(secrets), denied=denied)
        return get_changes(run=self.run.row)

    def statuses(self, ignored=False):
        files = changed_files(run=self.run.row).filter(ignored=ignored)
        return dict(files.values_list("path", "status"))

    @property
    def patch(self):
        return patch_bytes(changes=get_changes(run=self.run.row))


@pytest.fixture
def work(admin, tmp_path):
    return Changed(admin, tmp_path.resolve() / "work")
