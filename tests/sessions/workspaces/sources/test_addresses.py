import pytest

from hooks_registry.errors import Invalid
from sessions.specs.definition import SpecDefinition
from sessions.specs.workspace import Workspace
from sessions.workspaces.sources.filling import remote_of
from sessions.workspaces.sources.pushing import pull_request_url

URL = "https://git.example.com/team/project.git"
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5"


def refusal(**fields):
    with pytest.raises(Invalid) as caught:
        Workspace.parse({"source": "git", "url": URL, **fields})
    return str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        "https://user:hunter22@example.com/a.git",
        "HTTPS://ghp_hunter22@example.com/a.git",
        "https://hunter22c0ffee0123456789@example.com/a.git",
        "https://user%3Ahunter22@example.com/a.git",
        "https://user@hunter22@example.com/a.git",
        "ssh://git:hunter22@example.com/a.git",
        "git:hunter22@example.com:a.git",
    ],
)
def test_a_url_with_credentials_is_refused_without_repeating_them(url):
    said = refusal(url=url)
    assert "Store the token as a secret" in said
    assert "hunter22" not in said


@pytest.mark.parametrize(
    "url",
    [
        "--upload-pack=true",
        "ext::true",
        "git://example.com/a.git",
        "ssh://-oProxyCommand=true/a",
        "git@-oProxyCommand=true:a",
        "example.com:-a",
        "https://example.com/a.git?private_token=x",
        "https://example.com/a\n.git",
        "file://example.com/a",
        "../a",
        "",
    ],
)
def test_other_transports_and_options_are_refused(url):
    assert refusal(url=url).startswith("url: ")


@pytest.mark.parametrize("ref", ["--all", "+main", "a:b", "a..b", "main~1", "a b", "@{-1}", 1.10])
def test_a_ref_is_a_plain_name(ref):
    assert refusal(ref=ref).startswith("ref: ")


def test_what_people_paste_is_understood():
    assert Workspace(source="git", url=f" git clone {URL}\n", ref=" v1 ") == Workspace(
        source="git", url=URL, ref="v1"
    )
    scanned = f"# example.com:22 SSH-2.0\r\nexample.com {KEY}\r\n"
    assert Workspace(source="git", url="git@example.com:a/b", host_keys=scanned).host_keys == [KEY]
    assert "ssh-keyscan example.com" in refusal(url="git@example.com:a/b")


@pytest.mark.parametrize(
    ("site", "username", "token", "user"),
    [
        ("bitbucket.org", None, "ATATT-made-up", "x-bitbucket-api-token-auth"),
        ("ana@Bitbucket.org", None, "ATATT-made-up", "x-bitbucket-api-token-auth"),
        ("ana@bitbucket.org", None, "ATCTT-made-up", "x-token-auth"),
        ("bitbucket.org", None, "oauth", "x-token-auth"),
        ("bitbucket.org", "bo", "ATATT-made-up", "bo"),
        ("contoso-engineering-2024@dev.azure.com", None, "t", "contoso-engineering-2024"),
        ("ana%40example.com@git.example.com", None, "t", "ana@example.com"),
        ("ana@git.example.com", "bo", "t", "bo"),
        ("git.example.com", None, "ATATT-made-up", "x-access-token"),
    ],
)
def test_a_token_is_sent_with_the_user_name_that_its_forge_wants(site, username, token, user):
    remote = remote_of(Workspace(source="git", url=f"https://{site}/t/p.git", username=username))
    assert remote.user_for(token) == user
    assert remote.url == f"https://{site.rpartition('@')[2]}/t/p.git"


def test_a_local_url_is_a_folder_for_the_roots_to_judge():
    assert Workspace(source="git", url="file:///srv/a%20b/%2e%2e").folder == "/srv/a b/.."
    assert Workspace(source="git", url="~/a").folder == "~/a"
    assert Workspace(source="git", url=URL).folder is None


@pytest.mark.parametrize("key", ["credential", "push_credential"])
@pytest.mark.parametrize(
    "sharing",
    [{"secrets": ["GIT"]}, {"mcp_servers": {"a": {"command": "a", "env": {"A": "${GIT}"}}}}],
)
def test_a_spec_cannot_give_the_credential_to_the_agent(key, sharing):
    workspace = {"source": "git", "url": URL, key: "GIT"}
    with pytest.raises(Invalid, match="GIT "):
        SpecDefinition.parse({"name": "a", "workspace": workspace, **sharing})


@pytest.mark.parametrize(
    ("url", "printed", "link"),
    [
        ("git@github.com:t/p.git", "", "https://github.com/t/p/compare/dev...a/b%23?expand=1"),
        ("https://codeberg.org/t/p/", "", "https://codeberg.org/t/p/compare/dev...a/b%23"),
        (
            "ssh://git@gitlab.example.com:2222/t/s/p.git",
            "",
            "https://gitlab.example.com/t/s/p/-/merge_requests/new"
            "?merge_request%5Bsource_branch%5D=a%2Fb%23&merge_request%5Btarget_branch%5D=dev",
        ),
        (
            "https://bitbucket.org/t/p.git",
            "",
            "https://bitbucket.org/t/p/pull-requests/new?source=a%2Fb%23&dest=dev",
        ),
        (URL, "remote:   https://example.com/t/pulls/new  \n", "https://example.com/t/pulls/new"),
        (URL, "remote: javascript:alert(1)//pull/new\nremote: https://example.com/news\n", ""),
    ],
)
def test_the_link_opens_a_pull_request(url, printed, link):
    assert pull_request_url(url, branch="a/b#", base="dev", printed=printed) == link
