"""The server's side of `hookboard login`, what its token can reach, and a spec's panel."""

import pytest
from asgiref.sync import sync_to_async
from asgiref.testing import ApplicationCommunicator
from django.test import Client
from django.urls import get_resolver
from django.utils import timezone

from dashboard.accounts.models import ApiToken, MachineLogin, User
from dashboard.accounts.services import create_token
from dashboard.asgi import application
from dashboard.server.socket_routes import websocket_urlpatterns
from dashboard.terminal import logins
from sessions.models import Approval, LogEntry
from tests.dashboard.accounts.test_routes_need_a_person import OPEN, example_paths
from tests.sessions.terminal.conftest import NO_PUSH, Laptop

SESSION = "/sessions/1"
REACHABLE = {
    f"/api/v1/terminal{path}"
    for path in (
        *("/specs/1", "/sessions", "/logout", f"{SESSION}/questions/1"),
        *(f"{SESSION}/{step}" for step in ("records", "questions", "end")),
    )
}


def bearer(token):
    return Client(headers={"Authorization": f"Bearer {token}"})


def browser_of(person):
    client = Client()
    client.force_login(person)
    return client


def post(step, body, **more):
    return Client().post(f"/api/v1/terminal/logins{step}", body, "application/json", **more)


def start(machine="laptop", **more):
    started = post("", {"machine": machine}, **more).json()
    return started["code"], {"secret": started["secret"]}


def collect(secret):
    return post("/collect", secret).json()


@pytest.fixture
def ann(admin):
    return User.objects.create(username="ann", role="operator")


def test_even_an_admins_terminal_token_is_refused_by_every_other_route(admin):
    client = bearer(create_token(user=admin, scope="terminal"))
    paths = set(example_paths(get_resolver().url_patterns)) - OPEN
    assert paths > REACHABLE | {"/api/v1/approvals/1", "/api/v1/tokens", "/device"}
    for path in paths:
        for method in ("GET",) if path in REACHABLE else ("GET", "POST", "PUT", "DELETE"):
            reply = client.generic(method, path, headers={"Accept": "application/json"})
            refused = reply.status_code == 403 and "only fetch specs" in reply.text
            assert refused != (path in REACHABLE), (method, path)


async def test_every_socket_refuses_a_terminal_token(transactional_db):
    person = await User.objects.acreate(username="root", role="admin")
    token = await sync_to_async(create_token)(user=person, scope="terminal")
    headers = [(b"host", b"localhost"), (b"authorization", f"Bearer {token}".encode())]
    for path in example_paths(websocket_urlpatterns):
        scope = {"type": "websocket", "path": path, "headers": headers}
        socket = ApplicationCommunicator(application, scope)
        await socket.send_input({"type": "websocket.connect"})
        assert await socket.receive_output(10) == {"type": "websocket.close", "code": 4403}


def test_a_typed_code_gives_one_token_and_a_link_gives_none(ann):
    code, secret = start("ann's <b>\u202elaptop\0", REMOTE_ADDR="192.0.2.7")
    browser = browser_of(ann)
    assert code not in browser.get("/device", {"code": code, "answer": "approve"}).text
    approve = {"code": code, "answer": "approve"}
    assert bearer(create_token(user=ann)).post("/device", approve).status_code == 403
    shown = browser.post("/device", {"code": f" {code.lower().replace('-', ' ')}\n"}).text
    for fact in (code, "ann-s-b-laptop", "192.0.2.7", "not this browser"):
        assert fact in shown
    assert collect(secret)["state"] == "waiting"

    browser.post("/device", approve)
    assert browser.post("/device", approve).status_code == 422
    answer = collect(secret)
    assert (answer["person"], collect(secret)["token"]) == ("ann", "")
    assert "terminal sessions only" in browser.get("/account").text
    assert bearer(answer["token"]).post("/api/v1/terminal/logout").status_code == 204
    assert "hookboard login" in bearer(answer["token"]).get("/api/v1/terminal/specs/a").text
    logged = LogEntry.objects.filter(name__contains="laptop").order_by("id")
    assert [f"{entry.action} {entry.kind}" for entry in logged] == [
        "approved login",
        "created token",
        "revoked token",
    ]


@pytest.mark.parametrize("how", ["denied", "cancelled", "expired", "demoted"])
def test_a_login_that_ends_otherwise_gives_no_token(ann, send, how):
    (code, secret), browser = start(), browser_of(ann)
    browser.post("/device", {"code": code, "answer": "deny" if how == "denied" else "approve"})
    if how == "cancelled":
        post("/cancel", secret)
    elif how == "expired":
        MachineLogin.objects.update(expires_at=timezone.now())
    elif how == "demoted":
        send("PUT", "/people/ann/role", {"role": "viewer"})
    assert collect(secret)["state"] == ("denied" if how == "denied" else "expired")
    assert not ApiToken.objects.filter(user=ann)


def test_a_login_is_refused_for_another_version_a_flood_or_the_baseline(send, monkeypatch):
    other = post("", {}, headers={"Hookboard-Version": "0.0.1"})
    assert (other.status_code, "this client 0.0.1" in other.text) == (409, True)
    monkeypatch.setattr(logins, "MOST_PER_ADDRESS", 1)
    start()
    assert "Too many" in post("", {"machine": "a"}).text
    start(REMOTE_ADDR="192.0.2.7")
    send("PUT", "/baseline", {"own_sessions": "off"})
    assert "baseline" in post("", {"machine": "a"}).text


def test_a_token_for_ci_is_made_on_the_account_page_and_ends_with_its_person(ann, send):
    typed = {"name": "ci", "days": "30", "scope": "terminal"}
    ci = bearer(browser_of(ann).post("/account/tokens", typed).context["secret"])
    send("POST", "/specs", {"name": "work"}, expect=201)
    assert ci.get("/api/v1/terminal/specs/work").status_code == 200
    assert ci.get("/api/v1/runs").status_code == 403
    send("DELETE", "/people/ann", expect=204)
    assert ci.get("/api/v1/terminal/specs/work").status_code == 401


def test_no_wider_token_approves_its_own_persons_session(send):
    bob = Laptop("bob", "admin")
    send("PUT", "/groups/release", {"members": ["bob"]})
    send("POST", "/hooks", NO_PUSH | {"approvers": {"groups": ["release"]}}, expect=201)
    send("POST", "/specs", {"name": "work", "tools": ["Bash"], "hooks": ["no-push"]}, expect=201)
    terminal = bob.open()
    question, _ = terminal.ask(terminal.judge("make deploy"))
    approve, found = {"answer": "approve"}, bearer(create_token(user=bob.person))
    by_api = found.post(f"/api/v1/approvals/{question}", approve, "application/json")
    by_form = found.post(f"/approvals/{question}/answer", approve)
    assert all("in a browser" in reply.text for reply in (by_api, by_form))
    assert Approval.objects.get().status == "pending"
    browser_of(bob.person).post(f"/approvals/{question}/answer", approve)
    assert Approval.objects.get().status == "approved"


def test_the_panel_is_for_those_who_may_launch_and_says_what_stands_in_the_way(ann, send):
    def page(person=ann):
        return browser_of(person).get("/specs/work").text

    def scan(**config):
        return {"name": "scan", "kind": "command", "config": {"command": "true", **config}}

    send("POST", "/hooks", scan(), expect=201)
    send("POST", "/specs", {"name": "work", "hooks": ["scan"]}, expect=201)
    assert "HOOKBOARD_TRUST_HOOKS=scan@1 hookboard claude --spec work --url http://test" in page()
    assert "your terminal" not in page(User.objects.create(username="eve", role="viewer"))
    send("PUT", "/hooks/scan", scan(where="sandbox"))
    assert "must run in a sandbox" in page()
    send("PUT", "/secrets/KEY", {"value": "a-long-secret-value"})
    send("PUT", "/hooks/scan", scan(secrets=["KEY"]))
    assert "needs the secret KEY" in page()
    send("PUT", "/baseline", {"own_sessions": "off"})
    assert "turn them on in the baseline" in page()
    assert "hookboard login" not in page()
    send("PUT", "/specs/work", {"access": {"launch": []}})
    assert "your terminal" not in page()
