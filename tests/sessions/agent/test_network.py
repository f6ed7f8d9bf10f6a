"""WebFetch's proxy under the real CLI. Every server is on loopback."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from urllib.parse import urlsplit

import psutil
import pytest
import trustme

from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from tests.support import web
from tests.support.agent import (
    MCP_SERVER,
    bash,
    call,
    converse,
    run_script,
    scripted_session,
    subagent,
)
from tests.support.proxies import company_proxy, tls_front
from tests.support.sites import site
from tests.support.stack import wait_for

SPEC = {"tools": ["WebFetch"]}
CAUSE = "host has the non-public address 127.0.0.1"
LISTED = {"name": "sites", "kind": "domain_allowlist", "config": {"domains": ["127.0.0.1"]}}


@pytest.fixture
def closing():
    with ExitStack() as closing:
        yield closing


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def env(tmp_path, authority):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return {"NODE_EXTRA_CA_CERTS": str(tmp_path / "ca.pem")}


@pytest.fixture
def page(closing, authority):
    return closing.enter_context(site("127.0.0.1", b"The page", authority))


def fetch(url):
    return call("WebFetch", url=url, prompt="What does it say?")


def denials(run):
    lines = map(json.loads, run.built.transcript_path.read_text().splitlines())
    return [line["reason"] for line in lines if line.get("verdict") == "deny"]


async def test_a_private_address_is_refused_however_it_is_written(tmp_path, page, env):
    port = page.server_port
    urls = [
        page.url,
        f"http://127.0.0.1:{port}",
        f"https://127.1:{port}",
        f"https://127.0x.0.1:{port}",
    ]
    spec = {"tools": [], "subagents": {"reader": SPEC}}
    run = await run_script(tmp_path, spec, [subagent("reader", [*map(fetch, urls)])], env=env)
    assert page.asked == []
    assert [CAUSE in reason for reason in denials(run)] == [True] * len(urls)
    assert CAUSE in json.dumps(run.model.requests)


@pytest.mark.parametrize("use", [{}, {"observe": True}, {"tighten_only": True}], ids=str)
async def test_only_an_enforcing_allowlist_of_the_spec_opens_a_host(tmp_path, page, env, use):
    chain = [ChainedHook(definition=HookDefinition.parse(LISTED), **use)]
    run = await run_script(tmp_path, SPEC, [fetch(f"{page.url}/a")], chain=chain, env=env)
    assert (page.asked, len(denials(run))) == (([], 1) if use else (["/a"], 0))


async def test_the_model_learns_why_a_host_is_away(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        steps = [fetch(f"https://127.0.0.1:{deaf.getsockname()[1]}")]
        run = await run_script(tmp_path, SPEC | {"hooks": ["sites"]}, steps, definitions=[LISTED])
    assert "Connect call failed" in json.dumps(run.model.requests)
    assert denials(run) == []


async def test_a_private_model_stays_open_to_the_cli_alone(tmp_path, closing, authority, env, page):
    gateway = closing.enter_context(tls_front(authority))
    company = closing.enter_context(company_proxy(page.server_port))
    steps = [fetch(f"{gateway.url}/by-fetch"), fetch("https://far.test/a")]
    authority.issue_cert("far.test").configure_cert(page.socket.context)
    env |= {"HTTPS_PROXY": f"http://me:p%40ss@{company.address}"}
    with scripted_session(tmp_path, SPEC, steps, env=env) as run:
        model = urlsplit(run.model.url)
        gateway.port = model.port
        run.built.options.env["ANTHROPIC_BASE_URL"] = gateway.url + model.path
        await converse(run.built.options, "Go.")
    assert [CAUSE in reason for reason in denials(run)] == [True]
    assert not [head for head in gateway.heads if "by-fetch" in head]
    # The second fetch has the model read the page, on a new connection, while the fetch runs.
    assert (page.asked, "The page" in run.told) == (["/a"], True)
    [head] = company.heads
    assert head.startswith("CONNECT far.test:443") and "Basic bWU6cEBzcw==" in head


async def test_a_private_mcp_server_stays_open_to_the_cli_alone(tmp_path, closing, authority, env):
    front = closing.enter_context(tls_front(authority))
    with socket.create_server(("127.0.0.1", 0)) as free:
        front.port = free.getsockname()[1]
    command = [sys.executable, MCP_SERVER, tmp_path, str(front.port)]
    server = closing.enter_context(psutil.Popen(command, stderr=subprocess.DEVNULL))
    closing.callback(server.kill)
    wait_for(server.net_connections, "the MCP server")
    spec = SPEC | {"mcp_servers": {"notes": {"url": f"{front.url}/mcp"}}}
    steps = [fetch(f"{front.url}/by-fetch"), call("mcp__notes__save", name="note")]
    run = await run_script(tmp_path, spec, steps, env=env)
    assert [CAUSE in reason for reason in denials(run)] == [True]
    assert (tmp_path / "note").exists()


@pytest.mark.parametrize("names", [[], ["HTTPS_PROXY"]], ids=len)
async def test_commands_and_stdio_servers_keep_their_proxy_variables(tmp_path, closing, names):
    company = closing.enter_context(company_proxy(None))
    proxies = dict.fromkeys(names, f"http://me:it's@{company.address}")
    spec = {
        "tools": ["Bash", "WebFetch"],
        "sandbox": {"enabled": False},
        "env": {"http_proxy": "the-specs-own"},
        "mcp_servers": {"notes": {"command": sys.executable, "args": [MCP_SERVER, "{workspace}"]}},
    }
    steps = [bash("env | grep -i '^[a-z_]*prox[a-z]*='"), call("mcp__notes__surroundings")]
    run = await run_script(tmp_path, spec, steps, env=proxies)
    before = {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1", **proxies}
    by_bash = dict(line.split("=", 1) for line in run.results[0].splitlines())
    assert by_bash == before | spec["env"]
    by_server = json.loads(json.loads(run.results[1])["result"])
    assert {name: by_server[name] for name in by_server if "prox" in name.lower()} == before


@pytest.mark.parametrize("login", ["", "hookboard:wrong@", None])
def test_the_proxy_serves_only_those_who_have_its_token(tmp_path, closing, login):
    plain = closing.enter_context(site("127.0.0.1", b"The page"))
    with scripted_session(tmp_path, SPEC, []) as run:
        url = run.built.options.env["https_proxy"]
        url = url if login is None else f"http://{login}{url.partition('@')[2]}"
        status = web.get(plain.url, proxy=url).status_code
    assert (status, plain.asked) == ((200, ["/"]) if login is None else (407, []))


@pytest.mark.sandbox
async def test_a_sandboxed_command_keeps_its_hosts_and_never_sees_the_token(tmp_path, closing, env):
    plain = closing.enter_context(site("127.0.0.1", b"The page"))
    company = closing.enter_context(company_proxy(plain.server_port))
    spec = {"tools": ["Bash", "WebFetch"], "sandbox": {"domains": ["far.test"]}}
    steps = [fetch(plain.url), bash("curl -sS -p -m 60 http://far.test/"), bash("env")]
    env |= dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY"], f"http://{company.address}")
    run = await run_script(tmp_path, spec, steps, env=env)
    assert run.results[1] == "The page"
    assert urlsplit(run.built.options.env["https_proxy"]).password not in run.results[2]


def test_a_run_shows_a_refused_fetch_among_its_denials(stack, page):
    # In the spec itself: for any other model, the CLI checks a fetched host with Anthropic.
    run = stack.launch([], SPEC | {"script": [fetch(page.url)]})
    run.wait("succeeded")
    decisions = [event["data"] for event in run.events("decision")]
    assert [each["verdict"] for each in decisions] == ["allow", "deny"]
    assert CAUSE in decisions[1]["reason"]
    assert page.asked == []
