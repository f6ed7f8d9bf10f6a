import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from hooks_registry.errors import HookboardError
from sessions.workspaces.sources.git import Abandoned, Git, reason
from tests.support.git_server import LFS_RULES, commit, git, key_pair, serving
from tests.support.stack import wait_for


def processes_showing(text, part="cmdline"):
    found = []
    for path in Path("/proc").glob(f"[0-9]*/{part}"):
        with suppress(OSError):
            found += [path] if text.encode() in path.read_bytes() else []
    return found


@pytest.fixture
def stalled(git_server):
    """The server answers nothing. Gives an event that is set once git waits for it."""
    asked, over = threading.Event(), threading.Event()
    git_server.before = lambda handler: asked.set() or over.wait()
    yield asked
    over.set()


def test_a_private_clone_shows_its_token_nowhere(git_server, fill, target, files_holding):
    repository, token, seen = git_server.seed({"a.txt": "one"}), git_server.token, []
    git_server.before = lambda handler: seen.extend(
        processes_showing(token) + processes_showing(token, "environ")
    )
    origin = fill(token, source="git", url=repository.url, username="deployer")
    assert (origin.commit, origin.branch) == (repository.branches()["main"], "main")
    assert (target / "a.txt").read_text() == "one"
    assert git(target, "status", "--porcelain") == ""
    assert set(git_server.logins) == {("deployer", token)}
    assert seen == files_holding(target, token) == files_holding(target, "credential") == []


def test_a_url_may_name_the_user_for_the_clone_and_its_lfs_files(git_server, fill, target):
    repository = git_server.seed()
    url = repository.url.replace("://", "://ana@")
    settings = {".lfsconfig": f"[lfs]\nurl = {url}/info/lfs\n", **LFS_RULES}
    repository.commit({"a.bin": repository.lfs(b"large"), **settings})
    fill(git_server.token, source="git", url=url)
    assert (target / "a.bin").read_bytes() == b"large"
    assert set(git_server.logins) == {("ana", git_server.token)}


@pytest.mark.parametrize(
    ("ref", "text", "branch"),
    [
        ("fix/a", "branch", "fix/a"),
        ("origin/fix/a", "branch", "fix/a"),
        ("main", "main", "main"),
        ("v1", "tag", None),
        ("refs/pull/1/head", "pull", None),
        ("{short}", "tag", None),
    ],
)
def test_a_ref_is_a_branch_a_tag_or_a_commit(git_server, fill, target, ref, text, branch):
    repository = git_server.seed({"a.txt": "main"})
    repository.commit({"a.txt": "branch"}, to="refs/heads/fix/a")
    tagged = repository.commit({"a.txt": "tag"}, to="refs/tags/v1")
    repository.commit({"a.txt": "pull"}, to="refs/pull/1/head")
    ref = ref.format(short=tagged[:8])
    origin = fill(git_server.token, source="git", url=repository.url, ref=ref)
    assert (target / "a.txt").read_text() == text
    assert (origin.commit, origin.branch) == (git(target, "rev-parse", "HEAD"), branch)
    assert git(target, "branch", "--show-current") == (branch or "")


def test_an_empty_repository_can_be_cloned(git_server, fill):
    assert fill(git_server.token, source="git", url=git_server.seed().url).commit is None


def test_a_failed_clone_gives_gits_reason_and_leaves_nothing(git_server, fill, target):
    url, token = git_server.seed({"a.txt": ""}).url, git_server.token
    for secret, fields, cause in [
        ("a-wrong-token", {"url": url}, "Authentication failed"),
        (None, {"url": url}, "name a stored token"),
        (token, {"url": f"{git_server.url}/missing.git"}, "not found"),
        (token, {"url": url, "ref": "missing"}, "couldn't find remote ref missing"),
        (f"{token}\nhost=other", {"url": url}, "not a one-line token"),
    ]:
        with pytest.raises(HookboardError, match=cause):
            fill(secret, source="git", **fields)
        assert not target.exists()


@pytest.mark.parametrize("after_login", [False, True])
def test_a_redirect_does_not_carry_the_token_to_another_site(git_server, fill, after_login):
    repository = git_server.seed({"a.txt": ""})
    with serving(git_server.folder) as other:
        git_server.before = lambda handler: (
            (not after_login or "Authorization" in handler.headers)
            and handler.answer(302, {"Location": other.url + handler.path})
        )
        with pytest.raises(HookboardError, match="private address, and not the workspace's"):
            fill(git_server.token, source="git", url=repository.url)
    assert other.logins == []


def test_the_users_own_git_settings_play_no_part(fill, target, tmp_path, monkeypatch):
    commit(tmp_path / "source", {"a.txt": "one", ".gitattributes": "* filter=mark"})
    (tmp_path / ".gitconfig").write_text('[filter "mark"]\nsmudge = echo filtered\n')
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'filter.mark.smudge=echo filtered'")
    fill(source="git", url=f"file://{tmp_path}/source")
    assert (target / "a.txt").read_text() == "one"


def test_a_local_url_leads_to_no_other_folder(fill, tmp_path):
    commit(tmp_path / "root.git", {"a.txt": ""})
    (tmp_path / "root/pointer").mkdir(parents=True)
    (tmp_path / "root/pointer/.git").write_text(f"gitdir: {tmp_path}/root.git/.git\n")
    for folder in ("root", "root/pointer"):
        with pytest.raises(HookboardError, match="no repository of its own"):
            fill(source="git", url=f"{tmp_path}/{folder}")


def test_an_abandoned_clone_ends_gits_processes(git_server, stalled, fill, target):
    with pytest.raises(Abandoned):
        fill(source="git", url=f"{git_server.url}/a.git", abandoned=stalled)
    assert not target.exists()
    wait_for(lambda: not processes_showing(git_server.url), "git to end")


def test_git_has_a_time_limit(git_server, stalled, tmp_path):
    with pytest.raises(HookboardError, match="took over"):
        Git(tmp_path, seconds=0.2, env={"GIT_ALLOW_PROTOCOL": "http"})("ls-remote", git_server.url)


def test_git_dies_with_the_worker(git_server, stalled, tmp_path):
    code = (
        "import pathlib, sys; from sessions.workspaces.sources.git import Git; "
        "Git(pathlib.Path(sys.argv[1]), env={'GIT_ALLOW_PROTOCOL': 'http'})('clone', sys.argv[2])"
    )
    with subprocess.Popen([sys.executable, "-c", code, tmp_path, f"{git_server.url}/a"]) as worker:
        waiting = stalled.wait(60)
        worker.kill()
    assert waiting
    wait_for(lambda: not processes_showing(git_server.url), "git to end")


def test_a_deploy_key_opens_only_the_pinned_host(ssh_server, fill, target, tmp_path, files_holding):
    made = commit(tmp_path / "source", {"a.txt": "one"})
    place = {"source": "git", "url": f"{ssh_server.url}{tmp_path}/source"}
    private, public = key_pair(tmp_path / "other")
    with pytest.raises(HookboardError, match="Host key verification failed"):
        fill(ssh_server.deploy_key, **place, host_keys=[public])
    with pytest.raises(HookboardError, match="Permission denied"):
        fill(private, **place, host_keys=[ssh_server.host_key])
    assert fill(ssh_server.deploy_key, **place, host_keys=[ssh_server.host_key]).commit == made
    assert files_holding(target, "PRIVATE KEY") == []


def test_a_clone_has_the_folders_for_hooks_and_ignore_rules(git_server, fill, target):
    fill(git_server.token, source="git", url=git_server.seed({"a.txt": ""}).url)
    assert list((target / ".git/hooks").iterdir()) == []
    (target / ".git/info/exclude").write_text("notes\n")
    assert git(target, "check-ignore", "notes") == "notes"


def test_the_nul_that_ends_a_remotes_error_is_not_shown():
    assert reason(b"remote: aborting.\0\nfatal: early EOF") == "remote: aborting.\nfatal: early EOF"
