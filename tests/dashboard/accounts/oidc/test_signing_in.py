import json
import socket
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from authlib.integrations.django_client import DjangoOAuth2App
from django.test import Client
from django.utils import timezone
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey
from oidc_provider_mock import _app as mock_app

from dashboard.accounts.models import ApiToken, User
from dashboard.accounts.services import create_sign_in_link, first_admin
from dashboard.cli.commands import doctor
from sessions.audit.exporting import export_lines
from sessions.automation.schedules.firing import fire_due
from sessions.configuration.groups import Members, groups_of, save_group
from sessions.models import LogEntry, Schedule


def test_a_first_sign_in_makes_the_account_from_the_claims(visit, who, signed_in):
    claims = {"groups": ["viewers", "operators", "analysts"], "email": "one@example.com"}
    back = visit("id-1", onward="/runs?a=1&b=2", preferred_username="One", name="O. Ne", **claims)
    assert back["Location"] == "/runs?a=1&b=2"
    assert who(back.client) == ("one", "operator")
    person = User.objects.get(username="one")
    assert (person.full_name, person.email) == ("O. Ne", "one@example.com")
    assert groups_of(person) == {"data"}
    assert "Your group: data." in back.client.get("/account").text
    assert "The provider decides who is in it" in signed_in.get("/settings/groups").text
    assert 11 * 3600 < back.client.session.get_expiry_age() <= 12 * 3600


def test_each_sign_in_follows_the_claims(visit, who, admin, api_of, api):
    first = visit("one", groups=["admins", "data-team"], name="Before").client
    person = User.objects.get(username="one")
    save_group(name="by-hand", members=Members(members=["one"]), author=admin)
    token = api_of(person)

    visit("one", groups=["admins", "web-team"], preferred_username="other", name="<not for git>")
    assert who(first) == who(token) == ("one", "admin")
    assert groups_of(person) == {"web", "by-hand"}

    demoted = visit("one", groups="viewers", name="After").client
    assert [who(first), who(token), who(demoted)] == [None, None, ("one", "viewer")]
    assert User.objects.get(username="one").full_name == "After"
    details = set(LogEntry.objects.values_list("name", "detail"))
    assert ("one", "role: admin → viewer, from the sign-in provider") in details
    assert ("data", "Removed one") in details
    by_hand = api.put("/api/v1/people/one/role", {"role": "admin"}, "application/json")
    assert by_hand.status_code == 409


def test_no_role_gives_nothing(visit, who, caplog):
    refused = visit("one", groups=["data-team", "Admins", "not admins"])
    assert (refused.status_code, who(refused.client)) == (403, None)
    assert "gives you no role" in refused.text
    assert "['Admins', 'data-team', 'not admins']" in caplog.text
    assert User.objects.count() == 1


def test_a_lost_role_ends_sessions_and_tokens_for_good(visit, who, api_of):
    browser = visit("one", groups=["operators", "data-team"]).client
    person = User.objects.get(username="one")
    token = api_of(person)
    assert visit("one", groups=["data-team"]).status_code == 403
    assert [who(token), groups_of(person)] == [None, set()]
    assert who(visit("one", groups="operators").client) == ("one", "operator")
    assert [who(browser), who(token)] == [None, None]


def test_tokens_and_schedules_pause_a_month_after_a_sign_in(visit, who, api_of, api, signed_in):
    visit("one", groups="operators")
    person, long_ago = User.objects.get(username="one"), timezone.now() - timedelta(days=31)
    token = api_of(person)
    assert round((person.trusted_until - person.last_login) / timedelta(days=1)) == 30
    api.put("/api/v1/specs/a", {"script": [], "prompt": "Go."}, "application/json")
    api.post("/api/v1/schedules", {"name": "s", "spec": "a", "cron": "@hourly"}, "application/json")
    Schedule.objects.update(author=person)

    def fired():
        fire_due(Schedule.objects.get().next_at)
        return Schedule.objects.get().firings.latest("due_at")

    User.objects.exclude(trusted_until=None).update(trusted_until=long_ago)
    ApiToken.objects.update(created_at=long_ago)
    assert (who(token), who(api)) == (None, ("admin", "admin"))
    assert "not signed in for 30 days" in token.get("/api/v1/me").text
    assert "one, has not signed in" in fired().reason
    assert "paused until they sign in" in signed_in.get("/settings/people").text
    assert who(api_of(person)), "The commands on the server must still work."
    visit("one", groups="operators")
    assert (who(token), fired().run.author) == (("one", "operator"), person)


def test_refusals_are_in_the_audit(visit):
    for subject, groups in ("new", []), ("one", "viewers"), ("one", []):
        visit(subject, groups=groups)
    lines = [line for line in map(json.loads, export_lines()) if line["kind"] == "sign_in"]
    told = [(line["person"], line.get("subject"), line["succeeded"]) for line in lines]
    assert told == [(None, "new", False), ("one", None, True), ("one", None, False)]


def test_a_removed_person_stays_out_until_let_back_in(visit, who, signed_in, settings):
    settings.PASSWORDS = False
    visit("one", groups="operators")
    signed_in.post("/settings/people/one/remove")
    visit("one")
    assert "An admin has removed you" in visit("one", groups="operators").text
    assert "Let back in" in signed_in.get("/settings/people").text
    signed_in.post("/settings/people", {"username": "one", "role": "viewer"})
    assert who(visit("one", groups="operators").client) == ("one", "operator")
    assert User.objects.get(username="one").state == "active"


def test_the_link_is_a_way_in_after_the_last_admin_is_demoted(visit, who, signed_in, client):
    visit("owner", signed_in.post("/account/connect"), groups="admins")
    demoted = visit("owner", groups="viewers").client
    client.get(create_sign_in_link(user=first_admin()))
    assert [who(client), who(demoted)] == [("admin-2", "admin"), ("admin", "viewer")]


def test_a_claim_that_only_userinfo_has(visit, who, monkeypatch):
    monkeypatch.setattr(
        mock_app.OpenIDCode, "generate_user_info", lambda self, user, scope: {"sub": user.sub}
    )
    assert who(visit("one", groups=["operators"]).client) == ("one", "operator")


def test_userinfo_about_someone_else_gives_nothing(visit, who, monkeypatch):
    other = {"sub": "two", "groups": ["admins"]}
    monkeypatch.setattr(DjangoOAuth2App, "userinfo", lambda *_, **__: other)
    back = visit("one")
    assert (back.status_code, who(back.client)) == (503, None)


def test_a_provider_that_calls_itself_otherwise_is_not_used(provider, client, monkeypatch):
    load = DjangoOAuth2App.load_server_metadata
    other = {"issuer": "https://other.example"}
    monkeypatch.setattr(DjangoOAuth2App, "load_server_metadata", lambda app: load(app) | other)
    assert "calls itself https://other.example" in client.get("/oidc/start").text


@pytest.fixture(scope="module")
def keys():
    return [RSAKey.generate_key(2048, {"kid": "same"}) for _ in range(2)]


@pytest.mark.parametrize(
    ("change", "signer", "admitted"),
    [
        ({}, 0, True),
        ({}, 1, False),
        ({"iss": "https://other.example"}, 0, False),
        ({"aud": "another-client"}, 0, False),
        ({"aud": "another-client", "azp": "hookboard"}, 0, False),
        ({"aud": ["hookboard", "an-api"], "azp": "hookboard"}, 0, True),
        ({"nonce": "another"}, 0, False),
        ({"exp": 1}, 0, False),
    ],
)
def test_the_id_token_is_checked(visit, who, monkeypatch, keys, change, signer, admitted):
    fetch, real_keys = DjangoOAuth2App.fetch_access_token, DjangoOAuth2App.fetch_jwk_set

    def signed_again(client, **parameters):
        token = fetch(client, **parameters)
        claims = jwt.decode(token["id_token"], KeySet.import_key_set(real_keys(client))).claims
        header = {"alg": "RS256", "kid": "same"}
        return token | {"id_token": jwt.encode(header, claims | change, keys[signer])}

    published = KeySet(keys[:1]).as_dict(private=False)
    monkeypatch.setattr(DjangoOAuth2App, "fetch_access_token", signed_again)
    monkeypatch.setattr(DjangoOAuth2App, "fetch_jwk_set", lambda *_, **__: published)
    back = visit("one", groups="admins")
    assert bool(who(back.client)) == admitted
    assert ("cannot accept" in back.text) != admitted


def test_the_request_has_pkce_and_the_public_address(provider, client, settings):
    settings.PUBLIC_URL = "https://hookboard.example.com"
    query = parse_qs(urlsplit(client.get("/oidc/start")["Location"]).query)
    assert query["redirect_uri"] == ["https://hookboard.example.com/oidc/callback"]
    assert query["code_challenge_method"] == ["S256"]
    assert query.keys() >= {"state", "nonce", "code_challenge"}
    assert "prompt" not in query


def test_a_return_works_once_and_only_in_the_browser_that_left(provider, client, who):
    provider.set_claims("one", groups="viewers")
    first, second = (client.get("/oidc/start", {"next": path})["Location"] for path in ("/a", "/b"))
    back = provider.authorize(first, "one")
    stranger = Client()
    assert "began in another browser" in stranger.get(back).text
    assert who(stranger) is None
    assert client.get(back)["Location"] == "/a"
    assert "was used already" in client.get(back).text
    assert client.get(provider.authorize(second, "one"))["Location"] == "/b"


@pytest.mark.parametrize("onward", ["//other.example", "https://other.example", "/\\other.example"])
def test_next_stays_on_this_site(visit, onward):
    assert visit("one", onward=onward, groups="viewers")["Location"] == "/"


def test_a_refusal_gives_the_providers_reason_and_keeps_next(provider, client):
    url = client.get("/oidc/start", {"next": "/specs"})["Location"]
    refusal = {"error": "access_denied", "error_description": "<b>Not assigned</b>"}
    assert "Not assigned" not in client.get("/oidc/callback", refusal).text
    page = client.get("/oidc/callback", refusal | parse_qs(urlsplit(url).query))
    assert page.status_code == 403
    assert "&lt;b&gt;Not assigned" in page.text
    assert "next=/specs" in page.text


def test_a_provider_that_is_away_takes_nothing_from_anyone(provider, visit, who, settings, client):
    browser = visit("one", groups="viewers").client
    back = provider.authorize(client.get("/oidc/start")["Location"], "one")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.OIDC = provider.config(issuer=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        for page in (client.get(back), client.get("/oidc/start")):
            assert page.status_code == 503
            assert "cannot be reached" in page.text
        with pytest.raises(doctor.CheckFailed, match="cannot be reached"):
            doctor._single_sign_on()
    assert who(browser) == ("one", "viewer")
    settings.OIDC = provider.config(issuer=f"{provider.url}/realms/misspelt")
    with pytest.raises(doctor.CheckFailed, match=r"misspelt/\.well-known/\S+ with 404"):
        doctor._single_sign_on()


def test_without_the_settings_there_is_no_trace(signed_in, client):
    pages = [client.get("/sign-in"), signed_in.get("/account"), signed_in.get("/settings/people")]
    for page in pages:
        assert not any(word in page.text.lower() for word in ("sign-on", "provider", "oidc"))
    for path in ("/oidc/start", "/oidc/callback", "/oidc/name"):
        assert client.get(path).status_code == 404
    assert signed_in.post("/account/connect").status_code == 404
