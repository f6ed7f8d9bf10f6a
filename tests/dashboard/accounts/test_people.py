from datetime import timedelta

import pytest
from asgiref.sync import sync_to_async
from asgiref.testing import ApplicationCommunicator
from axes.models import AccessAttempt
from django.conf import settings
from django.test import Client
from django.utils import timezone

from dashboard.accounts import people, sockets
from dashboard.accounts.models import ApiToken, SignInLink
from dashboard.accounts.services import create_token
from dashboard.asgi import application
from sessions.configuration import secrets
from sessions.models import LogEntry, Secret
from tests.support.recorded import Recorded

JSON = "application/json"
PASSWORD = "plum orbit ladder"
TWICE = {"password": PASSWORD, "again": PASSWORD}


def invite(api, username="newcomer", role="operator"):
    return api.post("/api/v1/people", {"username": username, "role": role}, JSON)


def sign_in(password=PASSWORD, username="newcomer", to="/sign-in", **extra):
    return Client().post(to, {"username": username, "password": password}, **extra)


@pytest.fixture
def joined(api):
    client = Client()
    assert client.post(invite(api).json()["link"], TWICE).status_code == 302
    return client


def test_an_invitation_survives_previews_and_weak_passwords_and_works_once(api, client):
    link = invite(api, " Newcomer ").json()["link"]
    assert "Join Hookboard" in client.get(link).text
    assert client.get(link.replace("/join/", "/sign-in/")).status_code == 403
    for weak in ("short", "password1234", "newcomer1234", "837462918374651"):
        assert client.post(link, {"password": weak, "again": weak}).status_code == 422
    assert "differ" in client.post(link, TWICE | {"again": "other"}).text
    client.post(link, TWICE)
    me = client.get("/api/v1/me").json()
    assert (me["username"], me["role"], me["state"]) == ("newcomer", "operator", "active")
    assert Client().post(link, TWICE).status_code == 403
    assert [invite(api, name).status_code for name in ("NEWCOMER", "a b", "..")] == [409, 422, 422]


def test_a_name_may_have_marks_that_show(api):
    names = ("İpek", "प्रिया", "สมศักดิ์", "admin\ufe0f", "\u0301a")
    assert [invite(api, name).status_code for name in names] == [201, 201, 201, 422, 422]


def test_a_link_ends_when_replaced_or_expired_or_its_issuer_is_removed(api, api_of, joined, client):
    def state():
        return people.get_person(username="other").state

    first = invite(api, "other").json()["link"]
    second = api.post("/api/v1/people/other/link").json()["link"]
    assert [client.get(link).status_code for link in (first, second)] == [403, 200]
    SignInLink.objects.update(expires_at=timezone.now())
    assert client.get(second).status_code == 403
    assert api.get("/api/v1/people").json()["items"][-1]["state"] == "expired"
    assert "invitation expired" in api.get("/settings/people").text
    third = api.post("/api/v1/people/other/link").json()["link"]
    assert state() == "invited"
    api.put("/api/v1/people/newcomer/role", {"role": "admin"}, JSON)
    api_of(people.get_person(username="newcomer")).delete("/api/v1/people/admin")
    assert (client.get(third).status_code, state()) == (403, "expired")


def test_signing_in_goes_on_only_within_the_site(joined):
    assert sign_in(username="Newcomer ", to="/sign-in?next=/hooks")["Location"] == "/hooks"
    assert sign_in(to="/sign-in?next=//other.example")["Location"] == "/"


def test_wrong_passwords_lock_a_name_from_any_address_and_nobody_else(api, joined):
    statuses = [
        sign_in("wrong", REMOTE_ADDR=f"192.0.2.{n}", headers={"User-Agent": str(n)}).status_code
        for n in range(5)
    ]
    assert statuses == [403, 403, 403, 403, 429]
    assert sign_in().status_code == 429
    assert sign_in("wrong", "nobody\0").status_code == 403
    assert "wrong" not in str(list(AccessAttempt.objects.values()))
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert sign_in().status_code == 302


def test_a_reset_link_lifts_the_lock_and_ends_other_sessions(api, joined, client):
    for _ in range(5):
        sign_in("wrong")
    new = "another long phrase"
    link = api.post("/api/v1/people/newcomer/link").json()["link"]
    client.post(link, {"password": new, "again": new})
    assert [sign_in().status_code, sign_in(new).status_code] == [403, 302]
    assert joined.get("/api/v1/me").status_code == 401


def test_changing_a_password_needs_the_current_one_and_keeps_only_this_session(api, joined):
    other = sign_in().client
    new = {"password": "another long phrase", "again": "another long phrase"}
    assert joined.post("/account/password", new | {"current": "wrong"}).status_code == 422
    assert joined.post("/account/password", new | {"current": PASSWORD}).status_code == 302
    assert [each.get("/api/v1/me").status_code for each in (joined, other)] == [200, 401]
    assert api.post("/account/password", new).status_code == 403


def test_a_token_is_shown_once_notes_its_use_and_is_revoked_only_by_its_person(api, joined):
    made = joined.post("/api/v1/tokens", {"name": "build", "days": 7}, JSON).json()
    bearer = Client(headers={"Authorization": f"Bearer {made['token']}"})
    assert made["last_used_at"] is None
    assert bearer.get("/api/v1/tokens").json()["items"][0]["last_used_at"]
    assert made["token"] not in joined.get("/account").text + api.get("/api/v1/change-log").text
    child = bearer.post("/api/v1/tokens", {"name": "longer", "days": 365}, JSON).json()
    assert child["expires_at"] == made["expires_at"]
    assert api.delete(f"/api/v1/tokens/{made['id']}").status_code == 404
    joined.post(f"/account/tokens/{made['id']}/revoke")
    assert bearer.get("/api/v1/me").status_code == 401


def test_a_removed_person_is_out_for_good_but_keeps_their_name(api, api_of, joined, signed_in):
    person = people.get_person(username="newcomer")
    bearer, run = api_of(person), Recorded(person)
    signed_in.post("/settings/people/newcomer/remove")
    assert "newcomer" in signed_in.get(run.url).text
    assert invite(api).status_code == 201
    assert [each.get("/api/v1/me").status_code for each in (joined, bearer)] == [401, 401]
    assert sign_in().status_code == 403


def test_the_last_admin_stays_even_beside_an_invited_one(api):
    invite(api, role="admin")
    assert api.delete("/api/v1/people/admin").status_code == 409
    refusal = api.put("/api/v1/people/admin/role", {"role": "viewer"}, JSON)
    assert (refusal.status_code, "last admin" in refusal.text) == (409, True)


@pytest.mark.parametrize("event", ["removal", "role", "sign-out and expiry"])
async def test_open_sockets_close_with_no_redis(
    transactional_db, admin, viewer, monkeypatch, event
):
    monkeypatch.setattr(sockets, "CHECK_SECONDS", 0.05)
    client = Client()
    await client.aforce_login(viewer)
    name = settings.SESSION_COOKIE_NAME
    token = await sync_to_async(create_token)(user=viewer)
    opened = []
    for proof in (
        (b"cookie", f"{name}={client.cookies[name].value}".encode()),
        (b"authorization", f"Bearer {token}".encode()),
    ):
        headers = [(b"host", b"localhost"), proof]
        scope = {"type": "websocket", "path": "/ws/approvals", "headers": headers}
        opened.append(socket := ApplicationCommunicator(application, scope))
        await socket.send_input({"type": "websocket.connect"})
        assert (await socket.receive_output(10))["type"] == "websocket.accept"
        assert (await socket.receive_output(10))["text"] == "[]"
        assert await socket.receive_nothing(0.12)
    if event == "removal":
        await sync_to_async(people.remove_person)(username="viewer", author=admin)
    elif event == "role":
        change = people.RoleChange(role="operator")
        await sync_to_async(people.change_role)(username="viewer", change=change, author=admin)
    else:
        await client.alogout()
        await ApiToken.objects.aupdate(expires_at=timezone.now())
    for socket in opened:
        assert await socket.receive_output(10) == {"type": "websocket.close", "code": 4401}
        await socket.wait(10)


def test_the_log_says_who_changed_what_and_holds_no_secret(api, signed_in, tmp_path):
    LogEntry.objects.all().delete()
    api.post("/api/v1/hooks", {"name": "log", "kind": "audit_log"}, JSON)
    for _ in range(2):
        api.put("/api/v1/hooks/log", {"kind": "audit_log", "description": "New"}, JSON)
    api.put("/api/v1/specs/shop", {"hooks": ["log"]}, JSON)
    api.put("/api/v1/specs/shop", {"mode": "plan", "prompt": "Go"}, JSON)
    api.put("/api/v1/secrets/SHOP", {"value": "very-private-value"}, JSON)
    api.post("/api/v1/workspace-roots", {"path": str(tmp_path)}, JSON)
    for path in ("specs/shop", "hooks/log", "secrets/SHOP", f"workspace-roots?path={tmp_path}"):
        api.delete(f"/api/v1/{path}")
    reply = api.get("/api/v1/change-log")
    entries = reply.json()["items"][::-1]
    assert ", ".join(f"{entry['action']} {entry['kind']}" for entry in entries) == (
        "created hook, changed hook, created spec, changed spec, created secret, created root, "
        "deleted spec, deleted hook, deleted secret, deleted root"
    )
    assert {entry["author"] for entry in entries} == {"admin"}
    assert entries[3]["detail"] == "mode: guided → plan; hooks: log → none; prompt"
    assert "very-private-value" not in reply.text
    assert len(api.get("/api/v1/change-log?kind=secret&name=sho").json()["items"]) == 2
    assert api.get("/api/v1/change-log?until=2001-01-01").json()["items"] == []
    assert len(signed_in.get("/settings/log?action=changed&since=").context["entries"]) == 2
    assert signed_in.get("/settings/log?since=soon").status_code == 400


def test_a_change_that_cannot_be_logged_is_not_made(admin, monkeypatch):
    def fail(*_):
        raise OSError

    monkeypatch.setattr(secrets, "log_change", fail)
    with pytest.raises(OSError):
        secrets.put_secret(name="SHOP", value="very-private-value", author=admin)
    assert not Secret.objects.exists()
