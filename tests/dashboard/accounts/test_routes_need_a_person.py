"""Walks the URL tables, so a new route is covered without anyone remembering to."""

import re
import uuid
from datetime import timedelta

import pytest
from asgiref.testing import ApplicationCommunicator
from django.conf import settings
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve
from django.utils import timezone

from dashboard.accounts.models import ApiToken
from dashboard.accounts.services import create_token, use_token
from dashboard.asgi import application
from dashboard.server.socket_routes import websocket_urlpatterns

OPEN = {"/healthz", "/sign-in", "/sign-in/1", "/join/1", "/join/1/connect"}
OPEN |= {"/oidc/start", "/oidc/callback", "/oidc/name"}
OPEN |= {f"/api/v1/terminal/logins{step}" for step in ("", "/collect", "/cancel")}


def example_paths(patterns, prefix="/"):
    for entry in patterns:
        route = re.sub(r"<uuid:\w+>", str(uuid.UUID(int=1)), str(entry.pattern))
        path = prefix + re.sub(r"<[\w:]+>", "1", route)
        if isinstance(entry, URLResolver):
            yield from example_paths(entry.url_patterns, path)
        else:
            yield path


@pytest.mark.parametrize("method", ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"])
def test_every_route_refuses_an_anonymous_visitor(client, db, method):
    paths = set(example_paths(get_resolver().url_patterns))
    assert paths >= OPEN | {"/", "/api/v1/runs"}
    for path in paths - OPEN:
        resolve(path)
        response = client.generic(method, path)
        if path.startswith("/api/") or path == "/metrics":
            assert (response.status_code, response["Content-Type"]) == (401, "application/json")
        else:
            assert response.status_code == 302, path
            assert response["Location"].startswith("/sign-in?next="), path


async def handshake(path, host):
    scope = {"type": "websocket", "path": path, "headers": [(b"host", host)]}
    visitor = ApplicationCommunicator(application, scope)
    await visitor.send_input({"type": "websocket.connect"})
    return await visitor.receive_output(10)


async def test_every_socket_refuses_an_anonymous_visitor_and_an_unknown_host(transactional_db):
    paths = list(example_paths(websocket_urlpatterns))
    assert paths
    for path in paths:
        assert await handshake(path, b"localhost") == {"type": "websocket.close", "code": 4401}
        assert await handshake(path, b"other.example") == {"type": "websocket.close", "code": 4400}


def test_the_sign_in_page_says_how_to_get_a_link(client, db):
    assert "hookboard link" in client.get("/", follow=True).text


def test_an_htmx_request_leaves_its_page_in_place(client, db):
    response = client.get("/", headers={"HX-Request": "true"})
    assert (response.status_code, response["HX-Trigger"]) == (401, "signed-out")


@pytest.mark.parametrize("form", ["Bearer {}", "bearer {}", "Bearer  {} "])
def test_a_token_opens_the_api(client, admin, form):
    headers = {"Authorization": form.format(create_token(user=admin))}
    assert client.get("/api/v1/runs", headers=headers).status_code == 200


@pytest.mark.parametrize("header", ["Bearer hb_made-up", "Bearer", "Bearer é"])
def test_a_wrong_token_is_refused_even_beside_a_good_cookie(signed_in, header):
    assert signed_in.get("/api/v1/runs", headers={"Authorization": header}).status_code == 401


def test_a_proxys_basic_header_leaves_the_cookie_in_force(signed_in):
    assert signed_in.get("/api/v1/runs", headers={"Authorization": "Basic eA=="}).status_code == 200


def test_the_database_does_not_hold_the_token(admin):
    token = create_token(user=admin)
    assert token[3:-4] not in str(list(ApiToken.objects.values()))


def test_a_token_ends_with_its_expiry_or_its_person(admin):
    expired = create_token(user=admin)
    ApiToken.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    token = create_token(user=admin)
    assert (use_token(expired), use_token(token).user) == (None, admin)
    admin.is_active = False
    admin.save()
    assert use_token(token) is None


def test_a_cookie_changes_nothing_through_the_api_without_the_csrf_token(admin):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin)

    def create(**headers):
        hook = {"name": "log", "kind": "audit_log"}
        return client.post("/api/v1/hooks", hook, "application/json", headers=headers)

    assert "X-CSRFToken" in create().json()["detail"]
    client.cookies[settings.CSRF_COOKIE_NAME] = token = "x" * 32
    assert create(**{"X-CSRFToken": token, "Origin": "http://testserver:81"}).status_code == 403
    assert client.get("/api/v1/hooks/log").status_code == 404
    assert create(**{"X-CSRFToken": token}).status_code in (200, 201)


def test_a_stale_form_sent_in_the_background_is_told_why_it_was_refused(admin):
    client = Client(enforce_csrf_checks=True, headers={"Accept": "application/json"})
    client.force_login(admin)
    refusal = client.post("/launch")
    assert (refusal.status_code, "reload" in refusal.json()["detail"]) == (403, True)


def test_pages_allow_nothing_inline_or_remote(client, db):
    policy = client.get("/sign-in")["Content-Security-Policy"]
    sources = {source for rule in policy.split(";") for source in rule.split()[1:]}
    assert sources == {"'none'", "'self'", "data:"}
    assert "default-src 'none'" in policy
