"""`hookboard login` and `logout`, on a machine apart from the server's."""

import re
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from dashboard import installation
from dashboard.cli import logins
from dashboard.cli.main import main
from hooks_registry.errors import HookboardError
from sessions.agent.program.stored_spec import fetch_spec
from sessions.agent.remote.address import server_address
from sessions.agent.session_config import SessionConfig
from tests.support.stack import HOOKBOARD, accepted
from tests.support.terminal import Laptop, call, verdicts


@pytest.fixture
def home(monkeypatch, tmp_path):
    for name in ("HOOKBOARD_URL", "HOOKBOARD_TOKEN", "HOOKBOARD_ALLOW_HTTP", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("Board.Example", "https://board.example"),
        (" <HTTPS://board.example:443/specs/a?b#c>\r\n", "https://board.example"),
        ("board.example:8443/api/v1/", "https://board.example:8443"),
        ("localhost:8000", "http://localhost:8000"),
        ("[::1]:8000/", "http://[::1]:8000"),
        ("127.0.0.1.example", "https://127.0.0.1.example"),
    ],
)
def test_an_address_is_taken_as_typed_or_pasted(typed, address):
    assert server_address(typed) == address


@pytest.mark.parametrize("typed", ["", "a b", "ftp://a", "a:port", "http://[", "a..b", "a:b@c"])
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(HookboardError, match="address"):
        server_address(typed)


def test_plain_http_carries_a_token_only_by_choice(home, monkeypatch, capsys):
    monkeypatch.setattr("httpx.post", None)
    assert main(["login", "http://board.example"]) == 1
    assert "not encrypted" in capsys.readouterr().err
    monkeypatch.setenv("HOOKBOARD_TOKEN", "hbt_a")
    with pytest.raises(HookboardError, match="not encrypted"):
        logins.find_login("http://board.example")
    monkeypatch.setattr("httpx.Client.request", None)
    with pytest.raises(HookboardError, match="not encrypted"):
        fetch_spec(SessionConfig(".", server="http://board.example", token="hbt_a"), "work")
    monkeypatch.setenv("HOOKBOARD_ALLOW_HTTP", "1")
    assert logins.find_login("http://board.example") == ("http://board.example", "hbt_a")


def test_each_token_goes_only_to_its_own_server(home, monkeypatch, capsys):
    logins.store_token("https://a.example", "hbt_a")
    assert logins.find_login("") == ("https://a.example", "hbt_a")
    assert installation.config_dir() in installation.protected_paths()
    logins.store_token("https://b.example", "hbt_b")
    assert logins.find_login("B.example/runs") == ("https://b.example", "hbt_b")
    for url, cause in (("", "a.example and https://b"), ("a.example:81", "hookboard login")):
        with pytest.raises(HookboardError, match=cause):
            logins.find_login(url)
    monkeypatch.setenv("HOOKBOARD_TOKEN", "hb_wide")
    with pytest.raises(HookboardError, match="Name the server that HOOKBOARD_TOKEN is for"):
        logins.find_login("")
    assert logins.find_login("a.example") == ("https://a.example", "hb_wide")
    assert "can do all that you can" in capsys.readouterr().err


@pytest.mark.slow
def test_from_the_panel_to_a_session_and_out_again(stack, new_page, tmp_path):
    laptop, page = Laptop(tmp_path, stack), new_page(stack)
    del laptop.env["HOOKBOARD_URL"], laptop.env["HOOKBOARD_TOKEN"]
    name, password = f"ann-{laptop.tag}", "a long enough phrase"
    invited = accepted(stack.api.post("/people", json={"username": name, "role": "operator"}))
    page.goto(invited.json()["link"])
    for field in page.locator("input[type=password]").all():
        field.fill(password)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "/join/" not in url)
    page.goto(f"/specs/{laptop.spec}")
    page.get_by_text("Use in your terminal").click()
    page.get_by_label("Copy the login command").click()
    copied = page.evaluate("getSelection().toString()").split()
    page.context.clear_cookies()

    def hookboard(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*HOOKBOARD, *arguments], env=laptop.env, **pipes)

    def log_in(button, status, says, *, signed_in=True):
        process = hookboard(*copied[1:])
        printed = "".join(process.stdout.readline() for _ in range(5))
        page.goto(re.search(r"http\S+", printed)[0])
        if not signed_in:
            page.get_by_label("Name").fill(name)
            page.get_by_label("Password").fill(password)
            page.keyboard.press("Enter")
        page.get_by_label("Code").fill(re.search(r"[A-Z]{4}-[A-Z]{4}", printed)[0])
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading")).to_have_text("Is this your machine?")
        if button:
            page.get_by_role("button", name=button).click()
        else:
            process.send_signal(signal.SIGINT)
        assert says in process.communicate(timeout=60)[0]
        assert process.returncode == status

    log_in("Deny", 1, "denied", signed_in=False)
    log_in(None, 130, "cancelled")
    log_in("Approve", 0, f"as {name}")
    log_in("Approve", 0, "replaces the earlier login")
    [file] = [path for path in laptop.home.rglob("*") if path.is_file()]
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    page.goto("/account")
    expect(page.get_by_role("button", name="Revoke")).to_have_count(1)

    laptop.claude("-p", laptop.prompt([call("Read", file_path=str(file))]))
    assert [verdict for _, verdict, _ in verdicts(laptop.run())] == ["deny"]
    assert "revoked" in hookboard("logout").communicate(timeout=60)[0]
    page.reload()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(0)
    assert "hookboard login" in laptop.claude("-p", "Hello", status=2)
