import pytest
from asgiref.testing import ApplicationCommunicator

from dashboard.asgi import application
from tests.support import web


def test_an_unknown_host_is_told_how_to_allow_it(stack):
    response = stack.api.get("/runs", headers={"Host": "other.example"})
    assert response.status_code == 400
    assert "HOOKBOARD_ALLOWED_HOSTS" in response.json()["detail"]


def test_a_nul_byte_in_an_address_reaches_no_query(stack):
    response = stack.api.get(f"{stack.url}/hooks/a%00b")
    assert (response.status_code, response.text) == (404, "No address holds a NUL byte.\n")


def test_health_and_static_files_need_no_sign_in(stack):
    with web.Client(base_url=stack.url) as visitor:
        assert visitor.get("/healthz").json() == {"database": "ok", "redis": "ok"}
        assert visitor.get("/static/django_htmx/django-htmx.js").status_code == 200


def test_a_static_file_is_revalidated_and_nothing_beside_it_is_served(stack):
    with web.Client(base_url=stack.url) as visitor:
        first = visitor.get("/static/ui/theme.js")
        again = visitor.get("/static/ui/theme.js", headers={"If-None-Match": first.headers["ETag"]})
        assert (again.status_code, first.headers["X-Content-Type-Options"]) == (304, "nosniff")
        assert "max-age=0" in first.headers["Cache-Control"]
        assert not visitor.get("/static/%2e%2e/settings.py").is_success


def test_health_says_which_part_is_down(client, db, settings, tmp_path):
    settings.REDIS_URL = f"unix://{tmp_path}/absent.sock"
    response = client.get("/healthz")
    assert (response.status_code, response.json()) == (503, {"database": "ok", "redis": "down"})


@pytest.mark.parametrize("declared", [True, False])
async def test_an_oversized_body_is_refused_before_its_end(declared):
    headers = [(b"host", b"localhost")]
    if declared:
        headers.append((b"content-length", b"%d" % (11 * 2**20)))
    scope = {"type": "http", "method": "POST", "path": "/api/v1/specs", "headers": headers}
    request = ApplicationCommunicator(application, scope)
    for _ in range(0 if declared else 11):
        await request.send_input({"type": "http.request", "body": bytes(2**20), "more_body": True})
    assert (await request.receive_output(10))["status"] == 413
    assert b"10 MiB" in (await request.receive_output(10))["body"]
