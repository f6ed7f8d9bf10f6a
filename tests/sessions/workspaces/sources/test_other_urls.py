"""Where the credential goes when a spec has other_urls."""

import re
import threading

import pytest

from hooks_registry.errors import HookboardError
from sessions.workspaces.sources.pushing import cloned
from sessions.workspaces.sources.remote import Remote
from tests.support.git_server import gitmodules


def given_the_token(server):
    return {path.split("/")[1] for path, password in server.requests if password}


def test_only_submodules_that_match_get_it(git_server, private_server, fill, target):
    library, closed = (git_server.seed({"a.txt": "a"}, name) for name in ("team-lib", "closed"))
    urls = {
        "near": "../team-lib.git",
        "far": f"{private_server.url}/team-lib.git",
        "closed": closed.url,
        "dots": f"{git_server.url}/team-lib.git/../closed.git",
    }
    app = git_server.seed(name="app")
    app.commit({".gitmodules": gitmodules(**urls)}, pins=dict.fromkeys(urls, library.head))
    patterns = [f"{server.url}/team-*" for server in (git_server, private_server)]
    said = fill(git_server.token, source="git", url=app.url, other_urls=patterns).description
    assert [path.parent.name for path in target.glob("*/a.txt")] == ["near"], said
    assert given_the_token(git_server) == {"app.git", "team-lib.git"}
    # That server has a token of its own, and so refuses this one.
    assert private_server.logins[0][1] == git_server.token


@pytest.mark.parametrize("signs_in_first", [False, True])
def test_a_redirect_takes_it_only_to_a_match(git_server, fill, target, signs_in_first):
    for name in ("team-new", "closed"):
        git_server.seed({"a.txt": name}, name)

    def redirect(handler):
        if handler.path.startswith("/team-to-") and (
            "Authorization" in handler.headers or not signs_in_first
        ):
            place = handler.path.replace("/team-to-", "/")
            place = re.sub(r"(\.git)?/info", ".git/info", place)
            return handler.answer(301, {"Location": place})
        return False

    git_server.before = redirect
    spec = {"source": "git", "other_urls": [f"{git_server.url}/team-*"]}
    with pytest.raises(HookboardError, match=r"redirects to another URL.*other_urls"):
        fill(git_server.token, url=f"{git_server.url}/team-to-closed", **spec)
    with pytest.raises(HookboardError, match=r"redirects to another URL.*other_urls"):
        fill(git_server.token, source="git", url=f"{git_server.url}/team-to-closed")
    assert "closed.git" not in given_the_token(git_server)
    fill(git_server.token, url=f"{git_server.url}/team-to-team-new", **spec)
    assert (target / "a.txt").read_text() == "team-new"


def test_a_server_may_redirect_to_the_url_with_git(git_server, fill, tmp_path):
    app = git_server.seed({"a.txt": "a"}, "app")
    git_server.before = lambda handler: (
        ".git/" not in handler.path
        and handler.answer(301, {"Location": handler.path.replace("/info", ".git/info")})
    )
    assert fill(git_server.token, source="git", url=f"{git_server.url}/app").commit == app.head
    remote = Remote(f"{git_server.url}/app", "TOKEN")
    secrets = {"TOKEN": git_server.token}
    with cloned(remote, secrets=secrets, scratch=tmp_path, abandoned=threading.Event()) as git:
        git("push", "origin", "HEAD:refs/heads/fix")
    assert app.git("rev-parse", "fix") == app.head
