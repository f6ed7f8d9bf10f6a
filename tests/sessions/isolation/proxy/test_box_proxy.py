"""The boxes' proxy, with real clients and servers on loopback."""

import asyncio
import hashlib
import http.client
import os
import queue
import socket
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from sessions.isolation.folders import Folders
from sessions.isolation.proxy import close_proxies, open_box_proxy
from tests.support.proxies import box_end, company_proxy
from tests.support.sites import site

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has boxes")
STYLES = {
    "plain": ["-x", "http://{}"],
    "tunnel": ["-px", "http://{}"],
    "socks": ["-x", "socks5h://{}"],
}
UNLISTED = "deny network-outbound {} (host is not on the allow list)"


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def folders(tmp_path):
    folders = Folders(tmp_path)
    folders.create()
    yield folders
    close_proxies(folders)


@pytest.fixture
def box(folders, stack):
    def open_box(*domains, ask=None, kind=b"a", **environ):
        open_box_proxy(folders, domains=domains, environ=environ).ask = ask
        return stack.enter_context(box_end(folders.proxy, kind))

    return open_box


@pytest.fixture
def page(stack):
    server = stack.enter_context(site("127.0.0.1", b"The page"))
    server.address = f"127.0.0.1:{server.server_port}"
    return server


@pytest.fixture
def names(monkeypatch):
    """Each name under .test resolves to 127.0.0.1. Lists the look-ups."""
    real, asked = socket.getaddrinfo, []

    def look_up(host, *arguments, **options):
        if isinstance(host, bytes) and host.endswith(b".test"):
            asked.append(host)
            host = "127.0.0.1"
        return real(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return asked


def curl(end, *arguments, style="plain"):
    proxy = [word.format(f"127.0.0.1:{end.port}") for word in STYLES[style]]
    command = ["curl", "-qsS", "-m", "60", "--noproxy", "", *proxy, *arguments]
    return subprocess.run(
        command, stdout=-1, stderr=subprocess.STDOUT, text=True, check=False
    ).stdout


async def approve(host):
    return True


@pytest.mark.parametrize("style", STYLES)
def test_a_listed_port_is_reached_and_no_other(box, page, stack, style):
    other = stack.enter_context(site("127.0.0.1", b"Another"))
    end = box(page.address)
    assert curl(end, f"{page.url}/a?b", style=style) == "The page"
    assert (page.asked, end.refusals()) == (["/a?b"], [])
    curl(end, other.url, style=style)
    assert other.asked == []
    assert end.refusals() == [UNLISTED.format(f"127.0.0.1:{other.server_port}")]


def test_a_tunnel_keeps_early_data_and_outlasts_the_end_of_one_direction(box, page):
    with box("127.0.0.1").connect() as client:
        client.sendall(f"CONNECT {page.address} HTTP/1.0\r\n\r\nGET / HTTP/1.0\r\n\r\n".encode())
        client.shutdown(socket.SHUT_WR)
        answer = client.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 200 OK\r\n\r\nHTTP/1.0 200")
    assert answer.endswith(b"The page")


def test_each_request_on_a_kept_connection_is_judged(box, page):
    client = http.client.HTTPConnection("127.0.0.1", box("127.0.0.1").port)
    client.auto_open, statuses = False, []
    client.connect()
    for url in (f"{page.url}/1", f"{page.url}/2", f"http://localhost:{page.server_port}/3"):
        client.request("GET", url)
        with client.getresponse() as response:
            statuses.append(response.status)
            told = response.read()
    assert (statuses, page.asked) == ([200, 200, 403], ["/1", "/2"])
    assert b"host is not on the allow list" in told


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        digest = hashlib.sha256(self.rfile.read(int(self.headers["Content-Length"]))).hexdigest()
        self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{digest}\n{self.headers}".encode())
        self.close_connection = True

    def do_GET(self):
        self.wfile.write(b"HTTP/1.1 101 Go\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
        self.wfile.write(self.rfile.readline().upper())
        self.close_connection = True


@pytest.fixture
def echo():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_an_upload_arrives_whole_under_the_judged_hosts_name(box, echo, tmp_path):
    (tmp_path / "body").write_bytes(body := os.urandom(5_000_000))
    headers = ["-H", "Host: other.test", "-H", "Expect: 100-continue", "-U", "me:word"]
    upload = ["--expect100-timeout", "90", "--data-binary", f"@{tmp_path}/body"]
    digest, *seen = curl(box(echo), *headers, *upload, f"http://{echo}").splitlines()
    assert digest == hashlib.sha256(body).hexdigest()
    assert [line for line in seen if line.startswith(("Host", "Proxy"))] == [f"Host: {echo}"]


def test_a_plain_request_can_be_upgraded(box, echo):
    head = f"GET http://{echo}/ HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n"
    with box(echo).connect() as client:
        client.sendall(f"{head}hello\n".encode())
        assert client.makefile("rb").read().endswith(b"\r\n\r\nHELLO\n")


@pytest.mark.parametrize("trusted", [True, False])
def test_a_plain_request_for_an_https_url_gets_verified_tls(box, stack, tmp_path, trusted):
    authority = trustme.CA()
    (authority if trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    secure = stack.enter_context(site("127.0.0.1", b"The page", authority))
    end = box("127.0.0.1", NODE_EXTRA_CA_CERTS=str(tmp_path / "ca.pem"))
    told = curl(end, "--request-target", secure.url, secure.url.replace("https", "http"))
    assert ("The page" if trusted else "CERTIFICATE_VERIFY_FAILED") in told


@pytest.mark.parametrize(
    "line",
    [
        "GET / HTTP/1.0",
        "GET http://a@127.0.0.1:{}/ HTTP/1.0",
        "CONNECT 127.0.0.1:99999 HTTP/1.0",
        "junk",
    ],
)
def test_a_request_without_a_plain_host_is_answered_400(box, page, line):
    with box("127.0.0.1").connect() as client:
        client.sendall(f"{line.format(page.server_port)}\r\n\r\n".encode())
        assert client.recv(100).startswith(b"HTTP/1.1 400")


def test_a_host_that_is_away_is_no_refusal(box):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        end = box("127.0.0.1")
        assert "could not reach" in curl(end, f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert end.refusals() == []


def test_only_a_host_listed_by_name_may_resolve_to_this_machine(box, page, names):
    end, port = box("listed.test", "*.wild.test", ask=approve), page.server_port
    assert curl(end, f"http://LISTED.test.:{port}/listed") == "The page"
    assert names == [b"listed.test"]
    for host in ("a.wild.test", "approved.test"):
        curl(end, f"http://{host}:{port}/")
        cause = "(host has the non-public address 127.0.0.1)"
        assert end.refusals() == [f"deny network-outbound {host}:{port} {cause}"]
    assert page.asked == ["/listed"]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_companys_proxy_gets_the_name_and_its_login(box, page, stack, tmp_path, style, scheme):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    company = stack.enter_context(
        company_proxy(page.server_port, authority if scheme == "https" else None)
    )
    url = f"{scheme}://me:p%40ss@{company.address}"
    end = box("far.test", HTTP_PROXY=url, SSL_CERT_FILE=str(tmp_path / "ca.pem"))
    assert curl(end, "http://far.test/a", style=style) == "The page"
    [head] = company.heads
    assert head.startswith("GET http://far.test/a " if style == "plain" else "CONNECT far.test:80 ")
    assert "Basic bWU6cEBzcw==" in head


def test_no_proxy_and_loopback_pass_the_companys_proxy_by(box, page, stack, names):
    company = stack.enter_context(company_proxy(None))
    hosts = ["127.0.0.1", "a.near.test", "far.test"]
    end = box(*hosts, https_proxy=company.address, NO_PROXY="x.test, .near.test")
    told = [curl(end, f"http://{host}:{page.server_port}", style="tunnel") for host in hosts]
    assert told[:2] == ["The page"] * 2
    assert "502" in told[2]
    assert len(company.heads) == 1


def test_an_approval_is_kept_and_only_for_the_agents_box(box, page):
    asked = []

    async def ask(host):
        asked.append(host)
        return host == "good.test"

    agent, other = box(ask=ask, HTTP_PROXY=page.url), box(ask=ask, kind=b"n")
    curl(agent, "http://good.test/1", "http://bad.test/", "http://good.test/2")
    curl(other, "http://good.test/3")
    assert asked == ["good.test", "bad.test"]
    assert page.asked == ["http://good.test/1", "http://good.test/2"]
    assert agent.refusals() == ["deny network-outbound bad.test:80 (user denied)"]
    assert other.refusals() == [UNLISTED.format("good.test:80")]


def person():
    """An `ask`, and the queue in which a future for each answer arrives."""
    answers = queue.Queue()

    def ask(host):
        answers.put(answer := Future())
        return asyncio.wrap_future(answer)

    return ask, answers


def request(end, url):
    client = end.connect()
    client.sendall(f"GET {url} HTTP/1.0\r\n\r\n".encode())
    return client


def test_requests_share_a_question_and_one_that_gave_up_is_not_sent(box, page):
    ask, answers = person()
    end = box("listed.test", ask=ask, HTTP_PROXY=page.url)
    with request(end, "http://new.test/gave-up"):
        answer = answers.get(timeout=60)
    with request(end, "http://new.test/waited") as patient:
        assert curl(end, "http://listed.test/meanwhile") == "The page"
        answer.set_result(True)
        assert patient.makefile("rb").read().endswith(b"The page")
    assert page.asked == ["http://listed.test/meanwhile", "http://new.test/waited"]
    assert answers.empty()


@pytest.mark.parametrize("ending", ["box", "proxy"])
def test_an_ending_drops_connections_and_withdraws_questions(box, folders, page, ending):
    ask, answers = person()
    end, withdrawn = box("127.0.0.1", ask=ask, HTTP_PROXY=page.url), threading.Event()
    with end.connect() as tunnel, request(end, "http://new.test/") as waiting:
        tunnel.sendall(f"CONNECT {page.address} HTTP/1.0\r\n\r\n".encode())
        assert tunnel.recv(100) == b"HTTP/1.1 200 OK\r\n\r\n"
        answers.get(timeout=60).add_done_callback(lambda _: withdrawn.set())
        end.channel.close() if ending == "box" else close_proxies(folders)
        assert (tunnel.recv(1), waiting.recv(1)) == (b"", b"")
    assert withdrawn.wait(60)
    assert folders.proxy.exists() == (ending == "box")


async def test_a_session_has_one_proxy_however_long_its_path(folders, tmp_path, monkeypatch, page):
    folders.proxy = tmp_path / ("long" * 40) / "proxy"
    folders.proxy.parent.mkdir()
    monkeypatch.chdir(folders.proxy.parent)
    first = open_box_proxy(folders, domains=["127.0.0.1"], environ={})
    assert open_box_proxy(Folders(tmp_path), domains=[], environ={}) is first
    with box_end("proxy") as end:
        assert curl(end, page.url) == "The page"
    close_proxies(folders)
    assert open_box_proxy(folders, domains=[], environ={}) is not first
