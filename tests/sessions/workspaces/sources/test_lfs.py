import base64
import json
import shutil
import threading

import pytest

from sessions.workspaces.sources import completion, lfs
from sessions.workspaces.sources.git import Abandoned
from tests.support.git_server import LFS_RULES, git, gitmodules

pytestmark = pytest.mark.skipif(not lfs.is_installed(), reason="git-lfs is not installed")


@pytest.fixture
def project(git_server):
    project = git_server.seed(name="project")
    project.commit({**LFS_RULES, "a.bin": project.lfs(b"one")})
    return project


@pytest.fixture
def clone(git_server, project, fill):
    def clone(lfsconfig=None, **options):
        if lfsconfig:
            project.commit({".lfsconfig": f"[lfs]\n{lfsconfig}\n"})
        return fill(git_server.token, source="git", url=project.url, **options).description

    return clone


def holds_a_pointer(file):
    return file.read_text().startswith("version https://git-lfs")


def go_offline(server):
    server.before = lambda handler: handler.answer(503, {})


def test_content_arrives_for_every_branch_and_submodule(
    git_server, project, clone, target, files_holding
):
    library = git_server.seed(name="public-library")
    old = library.commit({**LFS_RULES, "b.bin": library.lfs(b"old")})
    new = library.commit({"b.bin": library.lfs(b"new")})
    many = {f"many/{n} ü.bin": project.lfs(b"%d" % n) for n in range(120)}
    project.commit({**many, ".gitmodules": gitmodules(lib=library.url)}, pins={"lib": old})
    project.commit({"a.bin": project.lfs(b"two")}, "refs/heads/next", {"lib": new})

    assert clone().endswith("), with 1 submodule and 122 Git LFS files")
    assert (target / "many/119 ü.bin").read_text() == "119"
    assert files_holding(target, git_server.token) == []
    assert {path.split("/")[1] for path, token in git_server.requests if token} == {"project.git"}
    go_offline(git_server)
    for branch, texts in [("main", ["one", "old"]), ("next", ["two", "new"])]:
        git(target, "checkout", branch)
        git(target, "submodule", "update", "--init")
        assert git(target, "status", "--porcelain") == ""
        assert [(target / name).read_text() for name in ("a.bin", "lib/b.bin")] == texts


@pytest.mark.parametrize(
    ("damage", "cause"), [(None, "does not have it"), (b"bad", "does not match its pointer")]
)
def test_a_missing_or_wrong_object_leaves_its_pointer(project, clone, target, damage, cause):
    [stored] = project.path.glob("lfs/objects/*/*/*")
    stored.write_bytes(damage) if damage else stored.unlink()
    project.commit({"b.bin": project.lfs(b"fine")})
    assert clone().endswith(f"{cause}. Pointers remain in a.bin.")
    assert holds_a_pointer(target / "a.bin")
    assert (target / "b.bin").read_text() == "fine"
    assert git(target, "status", "--porcelain") == ""


def test_a_branch_past_the_limit_can_still_be_checked_out(
    git_server, project, clone, target, monkeypatch
):
    monkeypatch.setattr(completion, "OTHER_BRANCHES_LFS_BYTES", 2)
    project.commit({"a.bin": project.lfs(b"two")}, "refs/heads/next")
    assert clone().endswith("past the limit on size. Only other branches need it.")
    go_offline(git_server)
    git(target, "checkout", "next")
    assert holds_a_pointer(target / "a.bin")
    assert git(target, "status", "--porcelain") == ""


def test_lfsconfig_can_name_a_public_server_which_gets_no_credential(
    git_server, project, clone, public_server, target
):
    shutil.copytree(project.path, git_server.folder / "public-store.git")
    clone(f"url = {public_server.url}/public-store.git/info/lfs")
    assert (target / "a.bin").read_text() == "one"
    assert public_server.requests
    assert public_server.logins == []


@pytest.mark.parametrize("path", ["other.git", "project.git/../other.git", "project.git/%2e%2e/b"])
def test_lfsconfig_cannot_send_the_credential_to_another_repository(git_server, clone, path):
    assert "answered 401" in clone(f"url = {git_server.url}/{path}/info/lfs")
    assert [token for asked, token in git_server.requests if "/lfs/" in asked] == [""]


@pytest.mark.parametrize("how", ["lfsconfig", "link", "redirect"])
def test_no_other_private_address_is_contacted(git_server, clone, private_server, target, how):
    if how == "link":
        git_server.storage = private_server.url
    if how == "redirect":
        git_server.before = lambda handler: (
            "/lfs/" in handler.path
            and handler.answer(307, {"Location": private_server.url + handler.path})
        )
    said = clone(how == "lfsconfig" and f"url = {private_server.url}/project.git/info/lfs")
    assert "is a private address" in said
    assert holds_a_pointer(target / "a.bin")
    assert private_server.requests == []


def test_storage_on_another_host_gets_no_credential(git_server, clone, public_server, target):
    git_server.storage = public_server.url
    public_server.before = lambda handler: handler.answer(200, {}, b"one")
    clone()
    assert (target / "a.bin").read_text() == "one"
    assert public_server.logins == []


def test_a_remote_repository_cannot_name_a_folder(project, clone, target, tmp_path):
    assert "own URL is not" in clone(f"url = file://{project.path}", root=tmp_path.parent)
    assert holds_a_pointer(target / "a.bin")


@pytest.mark.parametrize("answer", [b"<html>", b'{"objects": [1]}'])
def test_a_server_without_lfs_fails_no_clone(git_server, clone, answer):
    git_server.before = lambda handler: "/lfs/" in handler.path and handler.answer(200, {}, answer)
    assert "not that of Git LFS" in clone()


def test_what_lfsconfig_excludes_is_not_downloaded(project, clone, target):
    project.commit({"huge/b.bin": project.lfs(b"two")})
    assert clone("fetchexclude = x, huge").endswith("that .lfsconfig excludes: x, huge")
    assert [holds_a_pointer(target / name) for name in ("a.bin", "huge/b.bin")] == [False, True]


def test_a_local_repository_gives_its_objects_and_a_copy_keeps_the_filter(
    project, fill, target, tmp_path
):
    fill(source="git", url=str(project.path), root=project.path)
    source = target.rename(tmp_path / "source")
    fill(source="copy", path=str(source))
    assert (target / "a.bin").read_text() == "one"
    assert git(target, "status", "--porcelain") == ""


def test_a_deploy_key_gets_the_content(git_server, ssh_server, project, fill, target):
    login = base64.b64encode(f"key:{git_server.token}".encode()).decode()
    link = {"href": f"{project.url}/info/lfs", "header": {"Authorization": f"Basic {login}"}}
    program = ssh_server.folder / "git-lfs-authenticate"
    program.write_text(
        f"#!/bin/sh\n[ \"$*\" = '{project.path} download' ] && echo '{json.dumps(link)}'"
    )
    program.chmod(0o755)
    git_server.before = lambda h: h.command == "GET" and h.answer(200, {}, b"one")
    place = {"url": f"{ssh_server.url}{project.path}", "host_keys": [ssh_server.host_key]}
    assert fill(ssh_server.deploy_key, source="git", **place).description.endswith("1 Git LFS file")
    assert (target / "a.bin").read_text() == "one"


def test_turned_off_it_is_downloaded_by_nobody(git_server, project, clone, target):
    project.commit({"a.bin": project.lfs(b"two")}, "refs/heads/next")
    assert clone(lfs=False).endswith("Git LFS content. The spec turns it off.")
    git(target, "checkout", "next")
    assert holds_a_pointer(target / "a.bin")
    assert not any("/lfs/" in path for path, _ in git_server.requests)


def test_a_worker_without_git_lfs_says_so(clone, target, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for program in ("git", "cat"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert clone().endswith("git-lfs is not installed on the worker.")
    assert "filter" not in (target / ".git/config").read_text()


def test_a_cancel_ends_a_stalled_download(git_server, clone):
    abandoned, over = threading.Event(), threading.Event()
    git_server.before = lambda h: "/lfs/" in h.path and (abandoned.set() or over.wait(600))
    try:
        with pytest.raises(Abandoned):
            clone(abandoned=abandoned)
    finally:
        over.set()
