import os
import threading

import pytest

from hooks_registry.errors import HookboardError
from sessions.workspaces.sources import copying
from sessions.workspaces.sources.git import Abandoned
from tests.support.git_server import commit, git


@pytest.fixture
def source(tmp_path):
    commit(tmp_path / "source", {"a.txt": "one", "bin/run": "true"})
    return tmp_path / "source"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_copy_keeps_links_and_modes_and_skips_what_is_not_the_users(
    source, fill, target, tmp_path
):
    (source / "bin/run").chmod(0o750)
    (source / "out").symlink_to(tmp_path)
    (source / "a.txt").write_text("uncommitted")
    (source / "data").mkdir()
    os.mkfifo(source / "pipe")
    origin = fill(source="copy", path=str(source), protected=[source / "data"])
    assert sorted(os.listdir(target)) == [".git", "a.txt", "bin", "out"]
    assert (target / "out").readlink() == tmp_path
    assert (target / "bin/run").stat().st_mode & 0o777 == 0o750
    assert (target / "a.txt").read_text() == "uncommitted"
    assert (origin.commit, origin.branch) == (git(source, "rev-parse", "HEAD"), "main")


def test_a_copy_carries_no_git_credential(source, fill, target, files_holding):
    commit(source / "nested", {"b.txt": ""})
    for folder in (source, source / "nested"):
        git(folder, "remote", "add", "origin", "https://user:hunter22@example.com/a.git")
        git(folder, "remote", "add", "token", "https://hunter22@example.com/a.git")
        git(folder, "remote", "add", "ssh", "ssh://git@example.com/a.git")
        git(folder, "config", "http.https://example.com/.extraheader", "Authorization: hunter22")
        git(folder, "config", "url.https://hunter22@example.com/.insteadOf", "example:")
    before = snapshot(source)
    fill(source="copy", path=str(source))
    assert files_holding(target, "hunter22") == []
    assert git(target, "remote", "get-url", "origin") == "https://example.com/a.git"
    assert git(target, "remote", "get-url", "ssh") == "ssh://git@example.com/a.git"
    assert snapshot(source) == before


def test_the_copy_of_a_linked_worktree_is_a_repository_of_its_own(source, fill, target, tmp_path):
    linked = tmp_path / "linked"
    git(source, "worktree", "add", "-b", "feature", linked)
    made = commit(linked, {"b.txt": "two"})
    (linked / "a.txt").write_text("uncommitted")
    before = snapshot(source) | snapshot(linked)
    origin = fill(source="copy", path=str(linked))
    assert (origin.commit, origin.branch) == (made, "feature")
    assert git(target, "status", "--porcelain") == "M a.txt"
    commit(target, {"c.txt": "three"})
    assert snapshot(source) | snapshot(linked) == before


def test_a_submodule_still_works_in_the_copy(source, fill, target, tmp_path):
    commit(tmp_path / "library", {"b.txt": "two"})
    git(source, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library")
    commit(source, {})
    fill(source="copy", path=str(source))
    assert git(target, "status", "--porcelain") == ""
    assert git(target / "library", "rev-parse", "--show-toplevel") == str(target / "library")


def test_a_git_file_cannot_bring_in_another_repository(source, fill, target, tmp_path):
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain/.git").write_text(f"gitdir: {source}/.git\n")
    assert fill(source="copy", path=str(tmp_path / "plain")).commit is None
    assert os.listdir(target) == []


def test_a_folder_past_the_limit_is_refused(source, fill, target):
    with (source / "sparse").open("wb") as file:
        file.truncate(copying.MAX_BYTES + 1)
    with pytest.raises(HookboardError, match="the limit is 5 GiB"):
        fill(source="copy", path=str(source))
    assert not target.exists()


def test_an_abandoned_copy_leaves_nothing(source, fill, target):
    abandoned = threading.Event()
    abandoned.set()
    with pytest.raises(Abandoned):
        fill(source="copy", path=str(source), abandoned=abandoned)
    assert not target.exists()
