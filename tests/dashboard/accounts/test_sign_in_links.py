from datetime import timedelta

import pytest
from django.conf import settings
from django.test import Client
from django.utils import timezone

from dashboard.accounts.models import SignInLink
from dashboard.accounts.services import LINK_LIFETIME, create_sign_in_link


@pytest.fixture
def link(admin):
    return create_sign_in_link(user=admin)


def is_signed_in(client):
    return "_auth_user_id" in client.session


def test_opening_a_link_signs_in_and_goes_home(client, link):
    response = client.get(link)
    assert (response.status_code, response["Location"]) == (302, "/")
    assert is_signed_in(client)
    cookie = response.cookies[settings.SESSION_COOKIE_NAME]
    assert (cookie["httponly"], cookie["samesite"]) == (True, "Lax")


def test_a_link_works_once_and_then_says_how_to_get_another(client, link):
    Client().get(link)
    response = client.get(link)
    assert response.status_code == 403
    assert "hookboard link" in response.text
    assert not is_signed_in(client)


def test_a_spent_link_takes_someone_already_signed_in_home(client, link):
    client.get(link)
    assert client.get(link)["Location"] == "/"


def test_an_expired_link_is_refused(client, link):
    assert SignInLink.objects.get().expires_at <= timezone.now() + LINK_LIFETIME
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert client.get(link).status_code == 403


def test_a_link_of_a_deactivated_person_is_refused(client, admin, link):
    admin.is_active = False
    admin.save()
    assert client.get(link).status_code == 403


@pytest.mark.parametrize("secret", ["0" * 64, "%00", "é"])
def test_a_made_up_link_is_refused(client, link, secret):
    assert client.get(f"/sign-in/{secret}").status_code == 403


def test_the_database_does_not_hold_the_link(link):
    assert link.rpartition("/")[2] not in str(list(SignInLink.objects.values()))


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("head", {}),
        ("get", {"Sec-Purpose": "prefetch;prerender"}),
        ("get", {"User-Agent": "Slackbot-LinkExpanding 1.0"}),
        ("get", {"User-Agent": "Mozilla/5.0 (compatible; Discordbot/2.0)"}),
    ],
)
def test_a_preview_does_not_spend_the_link(client, link, method, headers):
    previewer = Client(headers=headers)
    assert getattr(previewer, method)(link).status_code == 200
    assert not is_signed_in(previewer)
    client.get(link)
    assert is_signed_in(client)


def test_a_person_taken_for_a_preview_signs_in_with_the_button(link):
    client = Client(enforce_csrf_checks=True, headers={"Sec-Purpose": "prefetch"})
    token = client.get(link).context["csrf_token"]
    client.post(link, {"csrfmiddlewaretoken": str(token)})
    assert is_signed_in(client)


def test_signing_out_takes_a_post_and_ends_the_session(signed_in):
    cookie = signed_in.cookies[settings.SESSION_COOKIE_NAME].value
    assert signed_in.get("/sign-out").status_code == 405
    assert signed_in.post("/sign-out")["Location"] == "/sign-in"
    signed_in.cookies[settings.SESSION_COOKIE_NAME] = cookie
    assert not is_signed_in(signed_in)
