import shutil
import threading
from unittest.mock import Mock

import pytest

from sessions.workspaces.sources import completion
from sessions.workspaces.sources.git import Abandoned
from sessions.workspaces.sources.remote import Remote
from sessions.workspaces.sources.submodules import absolute_url
from sessions.workspaces.sources.trust import Trust
from tests.support.git_server import commit, git, gitmodules


@pytest.fixture
def library(git_server):
    return git_server.seed({"lib.txt": "one"}, name="public-library")


@pytest.fixture
def project(git_server):
    return git_server.seed({"a.txt": "one"}, name="project")


@pytest.fixture
def clone(git_server, project, library, fill):
    """Clones `project`, after giving it a submodule at the library's commit for each URL."""

    def clone(urls=None, settings="", **options):
        if urls:
            files = {".gitmodules": gitmodules(**urls) + settings}
            project.commit(files, pins=dict.fromkeys(urls, library.head))
        return fill(git_server.token, source="git", url=project.url, **options).description

    return clone


def test_other_branches_and_their_submodules_need_no_network(
    git_server, project, library, clone, target, files_holding
):
    inner = git_server.seed({"inner.txt": "deep"}, name="public-inner")
    nested = {".gitmodules": gitmodules(inner="../public-inner.git")}
    first = library.commit(nested, pins={"inner": inner.head})
    unmerged = library.commit({"lib.txt": "two"}, to="refs/pull/1/head")
    urls = {"vendor/lib": "../public-library.git"}
    project.commit({".gitmodules": gitmodules(**urls)}, pins={"vendor/lib": first})
    pins = {"vendor/lib": unmerged, "extra": first}
    project.commit({".gitmodules": gitmodules(**urls, extra=library.url)}, "refs/heads/next", pins)

    assert clone().endswith("), with 2 submodules")
    assert (target / "vendor/lib/inner/inner.txt").read_text() == "deep"
    assert files_holding(target, git_server.token) == files_holding(target, "credential") == []
    git_server.before = lambda handler: handler.answer(503, {})
    for branch, text in [("main", "one"), ("next", "two")]:
        git(target, "checkout", branch)
        git(target, "submodule", "update", "--init", "--recursive")
        assert git(target, "status", "--porcelain") == ""
        assert (target / "vendor/lib/lib.txt").read_text() == text
    assert (target / "extra/inner/inner.txt").read_text() == "deep"


def test_the_credential_goes_only_to_the_workspaces_own_repository(
    git_server, project, library, clone, target
):
    shutil.copytree(library.path, git_server.folder / "secret.git")
    git(library.path, "push", project.path, "main:refs/heads/pages")
    said = clone({"a": "../secret.git", "lib": library.url, "pages": "./"})
    assert "with 2 submodules.\nLeft out: the submodule a. " in said
    assert "Only the spec's url and other_urls get its credential" in said
    assert (target / "pages/lib.txt").exists()
    assert {path.split("/")[1] for path, token in git_server.requests if token} == {"project.git"}
    git(target, "submodule", "update", "--init")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "0x7f.1", "[::ffff:7f00:1]"])
def test_no_other_private_address_is_contacted(clone, private_server, host):
    said = clone({"lib": f"http://{host}:{private_server.server_port}/public-library.git"})
    assert "is a private address" in said
    assert private_server.requests == []


def test_a_public_host_is_reached_at_the_address_that_was_checked(clone, public_server, target):
    assert clone({"lib": f"{public_server.url}/public-library.git"}).endswith("with 1 submodule")
    assert (target / "lib/lib.txt").exists()
    assert public_server.logins == []


def test_a_redirect_is_followed_unless_it_leads_to_a_private_address(
    clone, public_server, private_server, target
):
    def redirect(handler):
        _, name, rest = handler.path.split("/", 2)
        to = {"moved.git": public_server, "inward.git": private_server}.get(name)
        return to and handler.answer(301, {"Location": f"{to.url}/public-library.git/{rest}"})

    public_server.before = redirect
    said = clone({name: f"{public_server.url}/{name}.git" for name in ("moved", "inward")})
    assert (target / "moved/lib.txt").exists()
    assert "the submodule inward. 127.0.0.1:" in said
    assert private_server.requests == []


def test_a_proxy_is_used_for_a_name_that_only_it_can_resolve(
    clone, private_server, target, monkeypatch
):
    def as_a_proxy(handler):
        handler.path = handler.path.removeprefix("http://forge.invalid")

    private_server.before = as_a_proxy
    monkeypatch.setenv("http_proxy", private_server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("socket.getaddrinfo", Mock(side_effect=OSError))
    clone({"lib": "http://forge.invalid/public-library.git"})
    assert (target / "lib/lib.txt").exists()


def test_a_remote_repository_cannot_name_a_folder(clone, library, target, tmp_path):
    said = clone({"a": f"file://{library.path}", "b": library.path}, root=tmp_path.parent)
    assert said.count("the workspace's own URL is not") == 2
    assert list(target.glob("*/lib.txt")) == []


def test_a_local_repository_can_name_only_folders_under_a_root(fill, target, tmp_path):
    root = tmp_path / "root"
    pins = {"inside": commit(root / "lib", {"lib.txt": "one"})}
    pins["outside"] = pins["linked"] = commit(tmp_path / "other", {"lib.txt": "private"})
    (root / "link").symlink_to(tmp_path / "other")
    urls = gitmodules(inside="../lib", outside="../../other", linked=f"file://{root}/link")
    commit(root / "project", {".gitmodules": urls}, pins=pins)
    said = fill(source="git", url=f"file://{root}/project", root=root).description
    assert said.count("not under a root") == 2
    assert list(target.glob("*/lib.txt")) == [target / "inside/lib.txt"]


@pytest.mark.parametrize("how", ["link", "alternates"])
def test_a_folder_under_a_root_cannot_lend_a_repository_outside(fill, target, tmp_path, how):
    root, objects = tmp_path / "root", tmp_path / "other/.git/objects"
    pinned = commit(tmp_path / "other", {"lib.txt": "private"})
    commit(root / "project", {".gitmodules": gitmodules(lib="../lender")}, pins={"lib": pinned})
    git(root, "clone", "--bare", "--shared", tmp_path / "other", "lender")
    if how == "link":
        shutil.rmtree(root / "lender/objects")
        (root / "lender/objects").symlink_to(objects)
    said = fill(source="git", url=f"{root}/project", root=root).description
    assert said.endswith("takes its objects from another folder.")
    assert not (target / "lib/lib.txt").exists()


def test_nothing_that_gitmodules_names_is_run(clone, library, tmp_path):
    ran = tmp_path / "ran"
    urls = {"a": f"ext::touch {ran}", "b": f"--upload-pack=touch {ran}", "c": library.url}
    said = clone(urls, settings=f"update = !touch {ran}\n")
    assert said.count("Left out") == 3
    assert "the submodule c. .gitmodules sets update = !touch" in said
    assert not ran.exists()


@pytest.mark.parametrize("name", ["../../escaped", "lib/hooks"])
def test_a_name_cannot_place_a_repository_elsewhere(project, library, clone, target, name):
    files = gitmodules(lib=library.url) + f'[submodule "{name}"]\npath = b\nurl = {library.url}\n'
    project.commit({".gitmodules": files}, pins=dict.fromkeys(("lib", "b"), library.head))
    assert "the submodule b. Its name" in clone()
    assert not (target / ".git/modules" / name / "HEAD").exists()


def test_each_submodule_that_fails_is_named_and_the_rest_arrive(project, library, clone, target):
    urls = gitmodules(gone="../public-gone.git", lost=library.url, ok=library.url, off=library.url)
    pins = dict.fromkeys(("gone", "ok", "off", "unnamed"), library.head) | {"lost": "1" * 40}
    project.commit({".gitmodules": f"{urls}update = none\n"}, pins=pins)
    notes = clone().splitlines()[1:]
    assert [note.split()[4] for note in notes] == ["unnamed.", "gone.", "lost.", "off."]
    assert list(target.glob("*/lib.txt")) == [target / "ok/lib.txt"]
    assert git(target, "status", "--porcelain") == ""


def test_a_spec_can_turn_submodules_off(git_server, clone, library):
    assert clone({"lib": library.url}, submodules=False).endswith("The spec turns them off.")
    assert not any("library" in path for path, _ in git_server.requests)


def test_the_number_of_submodules_is_limited(clone, library, monkeypatch):
    monkeypatch.setattr(completion, "SUBMODULES", 1)
    assert "the submodule b. A clone has at most 1" in clone(dict.fromkeys("ab", library.url))


def test_a_cancel_during_a_submodules_clone_is_not_a_failed_submodule(git_server, clone, library):
    abandoned = threading.Event()
    git_server.before = lambda handler: "library" in handler.path and abandoned.set()
    with pytest.raises(Abandoned):
        clone({"lib": library.url}, abandoned=abandoned)


@pytest.mark.parametrize(
    ("parent", "named", "cloned"),
    [
        ("https://a.test/team/app.git/", "../lib.git", "https://a.test/team/lib.git"),
        ("https://a.test/team/app", "../../other/lib", "https://a.test/other/lib"),
        ("git@a.test:team/app.git", "../lib.git", "https://a.test/team/lib.git"),
        ("git@a.test:team/app.git", "../app", "git@a.test:team/app.git"),
        ("https://a.test/app", "ssh://git@b.test:2222/lib", "https://b.test/lib"),
        ("https://a.test/app", "https://ana@b.test/lib", "https://b.test/lib"),
        ("https://a.test/app", "git://b.test/lib", "https://b.test/lib"),
    ],
)
def test_which_url_is_cloned(parent, named, cloned, tmp_path):
    own = Remote(parent, "GIT")
    remote = Trust(own, {}, tmp_path, None).remote(absolute_url(named, own))
    assert remote == Remote(cloned, "GIT" if cloned == parent else None)
