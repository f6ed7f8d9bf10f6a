"""Which repositories a spec permits, however their URLs are spelt."""

import pytest

from hooks_registry.errors import Invalid
from sessions.specs.url_patterns import Pasted, short_name
from sessions.specs.workspace import Workspace

OWN = "https://git.example/own/shop.git"
PATTERNS = [
    "https://git.example/team/*",
    "https://git.example/libs/py-*.git",
    "https://github.com/Team/*",
    "git@ssh.example:team/*",
    "file:///srv/repos/*",
]
KEYS = ["ssh-ed25519 AAAAC3Nz"]
WORKSPACE = Workspace(source="git", url=OWN, other_urls=PATTERNS, host_keys=KEYS, ref="v1")


@pytest.mark.parametrize(
    ("url", "given_to_git"),
    [
        ("https://GIT.example:443/own/shop/", OWN),
        ("https://git.example/team/a.git", "https://git.example/team/a.git"),
        ("https://ana@Git.Example:443/team/a/", "https://git.example/team/a"),
        ("https://git.example/team/My%20App", "https://git.example/team/My%20App"),
        ("https://git.example/libs/py-yaml", "https://git.example/libs/py-yaml.git"),
        ("https://github.com/team/.github", "https://github.com/Team/.github"),
        ("ssh://git@ssh.example:22/team/a.git", "git@ssh.example:team/a.git"),
        ("/srv/repos/my app", "/srv/repos/my app"),
    ],
)
def test_a_permitted_url_is_spelt_as_the_spec_does(url, given_to_git):
    assert WORKSPACE.permitted_url(url) == given_to_git


def test_no_spelling_leads_out_of_the_patterns():
    paths = "team team/ team/.. team/. team/...git team/.git team/../x/a team/a/b team//a TEAM/a"
    paths += " team/%2e%2e team/..%2fx team/a%2Fb team/%252e team/..; team/..\\x team/..%20"
    paths += " team/a?x team/a#x team/* team-b/a x/team/a libs/js-a own/shop2 team/\uff0e\uff0e"
    others = """http://git.example/team/a https://git.example:8443/team/a git@git.example:team/a
        https://git.example.evil.example/team/a https://git.example@evil.example/team/a
        https://evil.example/git.example/team/a https://evil.example\\@git.example/team/a
        https://ana:pw@git.example/team/a root@ssh.example:team/a ssh://git@ssh.example:2/team/a
        /srv/repos/.. file:///srv/repos/%2e%2e /srv/repos/a/b ext::sh"""
    urls = [*(f"https://git.example/{path}" for path in paths.split()), *others.split()]
    assert [url for url in urls if WORKSPACE.permitted_url(url)] == []


def test_another_repository_has_its_own_default_branch_and_may_use_the_specs():
    chosen = WORKSPACE.at("https://git.example/team/a")
    assert (chosen.ref, chosen.permitted_url(OWN)) == (None, OWN)
    assert Workspace.parse(chosen.model_dump()) == chosen
    assert WORKSPACE.at(OWN.removesuffix(".git")) == WORKSPACE


@pytest.mark.parametrize(
    ("pattern", "said"),
    [
        ("*", "host in full"),
        ("https://*.example/team/*", "host in full"),
        ("https://git.example*", "host in full"),
        ("https://git.example/**", "two levels"),
        ("https://git.example/team/../*", "plain path"),
        ("git@git.example:team/*", "ssh-keyscan git.example"),
    ],
)
def test_a_pattern_that_would_mislead_is_refused(pattern, said):
    with pytest.raises(Invalid, match=said):
        Workspace.parse({"source": "git", "url": OWN, "other_urls": [pattern]})


@pytest.mark.parametrize(
    ("typed", "repository", "place"),
    [
        (" github.com/a/b/?tab=readme#top", "https://github.com/a/b", ""),
        ("https://github.com/a/b/pull/7/files", "https://github.com/a/b", ""),
        ("https://github.com/a/b/graphs/traffic", "https://github.com/a/b", ""),
        ("https://github.com/a/b/tree/dev", "https://github.com/a/b", "dev"),
        ("https://tea.example/a/b/src/branch/dev/x.py", "https://tea.example/a/b", "dev/x.py"),
        ("https://gitlab.com/a/b/c/-/tree/dev?ref_type=heads", "https://gitlab.com/a/b/c", "dev"),
        ("https://gitlab.com/a/b/src", "https://gitlab.com/a/b/src", ""),
    ],
)
def test_a_browsers_address_names_its_repository(typed, repository, place):
    assert Pasted.of(typed)[1:] == (repository, place)


def test_a_short_name_is_the_end_of_the_path():
    urls = ["https://host:8443/shop.git", "git@host:team/shop.git", "https://host/a/team/shop/"]
    assert list(map(short_name, urls)) == ["shop", "team/shop", "team/shop"]
