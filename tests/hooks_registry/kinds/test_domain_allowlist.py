from pathlib import Path

import pytest

from hooks_registry.errors import Invalid
from hooks_registry.registry.definitions import HookDefinition
from tests.support.chain import call, decide, hook

SITES = hook(
    "domain_allowlist", Path("/"), domains=["docs.example.com", "*.wiki.example.com", "bücher.test"]
)


def stored(domains):
    body = {"name": "a", "kind": "domain_allowlist", "config": {"domains": domains}}
    return HookDefinition.parse(body).config["domains"]


@pytest.mark.parametrize(
    "typed",
    [
        "Docs.Example.COM",
        " docs.example.com. ",
        "https://docs.example.com/",
        "docs.example.com:443",
    ],
)
def test_one_host_however_it_is_typed(typed):
    assert stored([typed, "docs.example.com"]) == ["docs.example.com"]


def test_lists_split_by_lines_commas_or_spaces():
    assert stored("a.test, b.test\r\nc.test d.test,") == ["a.test", "b.test", "c.test", "d.test"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("docs.example.com/guide", "only hosts are matched"),
        ("*", "not a host"),
        ("a.*.test", "not a host"),
        ("me@a.test", "not a host"),
        ("", "at least one"),
    ],
)
def test_bad_entries_are_explained(typed, message):
    with pytest.raises(Invalid, match=rf"config\.domains: .*{message}"):
        stored(typed)


@pytest.mark.parametrize(
    "url",
    [
        "https://DOCS.example.com./a?b#c",
        "http://docs.example.com:8080/a b",
        "https://en.wiki.example.com/",
        "https://xn--bcher-kva.test/",
        "https://BÜCHER.test",
    ],
)
def test_listed_hosts_pass(url):
    decision = decide([SITES], call("WebFetch", url=url))
    assert (decision.verdict, decision.hook) == ("allow", None)


@pytest.mark.parametrize(
    "url",
    [
        "https://wiki.example.com/",
        "https://x.docs.example.com/",
        "https://docs.example.com.other.test/",
        "https://otherdocs.example.com/",
        "https://docs.example.com@other.test/",
        "https://docs.example.com:1@other.test/",
        "https://other.test\\@docs.example.com/",
        "https://other.test\\.wiki.example.com/",
        "https://other.test／.wiki.example.com/",
        "https://docs.example.com\n.other.test/",
        "https://other.test/?u=docs.example.com",
        "https://other.test#.wiki.example.com",
        "ftp://docs.example.com/",
        "file:///etc/passwd",
        "not a url",
        None,
    ],
)
def test_other_urls_are_denied_naming_what_is_allowed(url):
    decision = decide([SITES], call("WebFetch", url=url))
    assert decision.verdict == "deny"
    assert "docs.example.com, *.wiki.example.com" in decision.reason


@pytest.mark.parametrize(
    ("given", "narrowed"),
    [
        ({}, ["docs.example.com", "wiki.example.com", "xn--bcher-kva.test"]),
        ({"allowed_domains": ["other.test", "en.wiki.example.com"]}, ["en.wiki.example.com"]),
        ({"allowed_domains": ["example.com"]}, ["docs.example.com", "wiki.example.com"]),
        ({"blocked_domains": ["wiki.example.com"]}, ["docs.example.com", "xn--bcher-kva.test"]),
    ],
)
def test_searches_are_narrowed_even_by_two_such_hooks(given, narrowed):
    decision = decide([SITES, SITES], call("WebSearch", query="q", **given))
    assert decision.verdict == "allow"
    assert decision.call.tool_input == {"query": "q", "allowed_domains": narrowed}


def test_a_search_of_other_hosts_alone_is_denied():
    assert decide([SITES], call("WebSearch", allowed_domains=["other.test"])).verdict == "deny"
