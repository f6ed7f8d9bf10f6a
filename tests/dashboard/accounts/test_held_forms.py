"""A form that is sent after its sign-in has ended is not lost."""

import pytest
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from dashboard.accounts.models import User
from dashboard.accounts.services import create_sign_in_link
from sessions.configuration.secrets import secret_values
from tests.support.forms import entries_of

PASSWORD, VALUE = "a long enough phrase", 'first "line"\r\nsecond <line>'


@pytest.fixture
def visitor(admin):
    admin.set_password(PASSWORD)
    admin.save()
    return Client(enforce_csrf_checks=True, headers={"Origin": "http://testserver"})


def send(visitor, page, path, **more):
    token = {"csrfmiddlewaretoken": page.context["csrf_token"]}
    return visitor.post(path, entries_of(page.text) | token | more)


@pytest.fixture
def asked(admin, visitor):
    """The answer to a secret that is saved after the session has ended."""
    visitor.force_login(admin)
    page = visitor.get("/settings")
    Session.objects.all().delete()
    form = {"csrfmiddlewaretoken": page.context["csrf_token"], "name": "KEY", "value": VALUE}
    return visitor.post("/settings/secrets", form)


def sent_again(visitor, page):
    assert secret_values() == {}
    form = dict(page.context["fields"], csrfmiddlewaretoken=page.context["csrf_token"])
    visitor.post(page.context["action"], form)
    return secret_values()["KEY"].splitlines()


def test_it_is_sent_after_the_password(visitor, asked):
    assert "second" not in asked.text
    wrong = send(visitor, asked, "/sign-in", username="admin", password="wrong")
    page = send(visitor, wrong, "/sign-in", password=PASSWORD)
    assert page.context["at_once"]
    assert sent_again(visitor, page) == VALUE.splitlines()


def test_it_asks_for_its_files_again(admin, visitor):
    token = visitor.get("/sign-in").context["csrf_token"]
    form = {"csrfmiddlewaretoken": token, "attachments": SimpleUploadedFile("a.csv", b"a")}
    page = send(
        visitor, visitor.post("/launch", form), "/sign-in", username="admin", password=PASSWORD
    )
    assert not page.context["at_once"]
    assert "Choose a.csv again" in page.text
    assert 'type="file" id="field-attachments" name="attachments" required' in page.text


def test_it_waits_for_a_click_after_a_link_in_another_tab(admin, visitor, asked):
    visitor.get(create_sign_in_link(user=admin))
    page = send(visitor, asked, "/sign-in", elsewhere="")
    assert not page.context["at_once"]
    assert sent_again(visitor, page) == VALUE.splitlines()


def test_someone_who_may_not_send_it_does_not_see_it(visitor, asked):
    visitor.force_login(User.objects.create(username="vera", role="viewer"))
    page = send(visitor, asked, "/sign-in", elsewhere="")
    assert (page.status_code, "second" in page.text) == (403, False)


def test_the_form_of_another_site_is_not_held(admin, visitor):
    form, foreign = {"csrfmiddlewaretoken": "x", "name": "KEY"}, {"Origin": "http://other.test"}
    assert visitor.post("/settings/secrets", form, headers=foreign).url == "/sign-in?next=/"
    visitor.force_login(admin)
    assert "another site" in visitor.post("/settings/secrets", form, headers=foreign).text


def test_a_form_that_is_not_held_leads_back_to_its_page(visitor):
    form = {"csrfmiddlewaretoken": "x", "password": PASSWORD}
    sent = visitor.post("/account/password", form, headers={"Referer": "http://testserver/account"})
    assert sent.url == "/sign-in?next=/account"


def test_the_address_of_a_form_explains_itself(signed_in):
    page = signed_in.get("/settings/secrets")
    assert (page.status_code, "only takes a form" in page.text) == (405, True)
