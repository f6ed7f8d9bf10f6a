from urllib.parse import urlsplit

import pytest
from django.test import Client

from dashboard.accounts.models import User
from dashboard.accounts.services import create_sign_in_link

PASSWORD = "correct horse battery"
SIGN_IN = {"username": "local", "password": PASSWORD}


@pytest.fixture
def local(admin):
    person = User(username="local", role="operator", email="local@example.com")
    person.set_password(PASSWORD)
    person.save()
    return person


def by_password():
    browser = Client()
    browser.post("/sign-in", SIGN_IN)
    return browser


def link_for(api, username):
    return urlsplit(api.post(f"/api/v1/people/{username}/link").json()["link"]).path


def test_the_same_name_and_email_do_not_open_an_account(visit, who, local):
    back = visit("local", groups="viewers", email=local.email, email_verified=True)
    browser = back.client
    assert who(browser) is None
    assert "already named local" in browser.get(back["Location"]).text
    for typed in (" Admin", "two words"):
        assert browser.post("/oidc/name", {"username": typed}).status_code == 422
    assert Client().post("/oidc/name", {"username": "other"}).status_code == 403
    assert browser.post("/oidc/name", {"username": "local-2"})["Location"] == "/runs"
    assert who(browser) == who(visit("local", groups="viewers").client) == ("local-2", "viewer")
    assert who(by_password()) == ("local", "operator")


def test_the_same_subject_at_another_issuer_is_someone_else(visit, who):
    visit("one", groups="admins")
    User.objects.filter(username="one").update(oidc_issuer="https://earlier.example")
    back = visit("one", groups="admins")
    assert (back["Location"], who(back.client)) == ("/oidc/name", None)


def test_connecting_needs_the_password_and_replaces_it(visit, who, local, api_of, api):
    browser, elsewhere, token = by_password(), by_password(), api_of(local)
    assert browser.post("/account/connect", {"own": "wrong"}).status_code == 422
    assert token.post("/account/connect", {"own": PASSWORD}).status_code == 403
    leaving = browser.post("/account/connect", {"own": PASSWORD})
    assert "prompt=login" in leaving["Refresh"]
    visit("id-7", leaving, groups="operators")
    again = visit("id-7", groups="operators").client
    assert who(browser) == who(token) == who(again) == ("local", "operator")
    assert [who(elsewhere), who(by_password())] == [None, None]
    new = {"password": PASSWORD, "again": PASSWORD}
    assert browser.post("/account/password", new).status_code == 422
    assert Client().post(link_for(api, "local"), new).status_code == 422


def test_a_connection_that_would_do_harm_changes_nothing(visit, who, local, signed_in):
    def connect(subject, **claims):
        return visit(subject, by_password().post("/account/connect", {"own": PASSWORD}), **claims)

    visit("taken", groups="viewers")
    assert "you are already taken" in connect("taken", groups="viewers").text
    assert "gives you no role" in connect("nobody").text
    leaving = by_password().post("/account/connect", {"own": PASSWORD})
    leaving.client.post("/sign-out")
    assert visit("next-user", leaving, groups="viewers").status_code == 403
    assert "last admin" in visit("x", signed_in.post("/account/connect"), groups="viewers").text
    assert [who(by_password()), who(signed_in)] == [("local", "operator"), ("admin", "admin")]

    signed_in.post("/settings/people/taken/remove")
    assert who(connect("taken", groups="viewers").client) == ("local", "viewer")


def test_an_admins_link_connects_once(visit, who, local, api, api_of, settings):
    settings.PASSWORDS = False
    link = link_for(api, "local")
    assert "Connect your account" in Client().get(link).text
    first, second = (Client().post(f"{link}/connect") for _ in range(2))
    browser = visit("id-1", first, groups="operators").client
    assert "no longer works" in visit("id-2", second, groups="operators").text
    assert who(browser) == ("local", "operator")

    token = api_of(User.objects.get(username="local"))
    moved = visit("id-3", Client().post(f"{link_for(api, 'local')}/connect"), groups="operators")
    assert [who(browser), who(token), who(moved.client)] == [None, None, ("local", "operator")]


def test_with_passwords_off_only_the_link_is_left(provider, who, local, api, admin, settings):
    browser, reset = by_password(), link_for(api, "local")
    settings.PASSWORDS = False
    assert [who(browser), who(by_password())] == [None, None]
    assert 'type="password"' not in browser.get("/sign-in").text
    assert browser.post(reset, {"password": PASSWORD, "again": PASSWORD}).status_code == 422
    assert api.post("/api/v1/people", {"username": "new"}, "application/json").status_code == 409
    browser.get(create_sign_in_link(user=admin))
    assert who(browser) == ("admin", "admin")
    assert "Create invitation" not in browser.get("/settings/people").text
