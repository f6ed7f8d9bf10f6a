import re

import pytest
from django.conf import settings
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support import web
from tests.support.stack import accepted


@pytest.fixture(scope="module")
def run(stack):
    return stack.launch([{"say": "Hello."}])


@pytest.fixture
def opens(stack, run, session_cookies):
    cookie = "; ".join(f"{each['name']}={each['value']}" for each in session_cookies)

    def attempt(*, with_cookie=False, token=None, origin=None, path=f"/ws/runs/{run.id}"):
        headers = {"Cookie": cookie} if with_cookie else {}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        url = stack.url.replace("http", "ws") + path
        try:
            with web.connect(url, additional_headers=headers, origin=origin) as socket:
                return bool(socket.recv(30))
        except InvalidStatus as refusal:
            assert refusal.response.status_code == 403
            return False

    return attempt


def test_a_cookie_from_the_same_origin_opens_a_socket(stack, opens):
    assert opens(with_cookie=True, origin=stack.url)


def test_a_token_opens_a_socket(stack, opens):
    assert opens(token=stack.token)


def test_a_socket_refuses_no_credentials_and_wrong_ones(stack, opens):
    assert not opens(origin=stack.url)
    assert not opens(token="hb_made-up")


@pytest.mark.parametrize(
    "origin",
    [
        "http://other.example",
        "http://127.0.0.1:{other_port}",
        "http://127.0.0.1",
        "https://127.0.0.1:{port}",
        "http://localhost:{port}",
        "http://127.0.0.1:{port}.other.example",
        "null",
    ],
)
def test_a_socket_refuses_another_origin(stack, opens, origin):
    origin = origin.format(port=stack.port, other_port=stack.port + 1)
    assert not opens(with_cookie=True, origin=origin)


def test_an_unknown_socket_is_refused_without_a_fault(stack, opens):
    assert not opens(token=stack.token, path="/ws/nothing")


def test_removing_a_person_closes_their_socket(stack, run):
    link = accepted(stack.api.post("/people", json={"username": "leaver"})).json()["link"]
    with web.Client() as browser:
        [proof] = re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(link).text)
        twice = dict.fromkeys(["password", "again"], "plum orbit ladder")
        browser.post(link, data={"csrfmiddlewaretoken": proof, **twice})
        cookie = "; ".join(f"{name}={value}" for name, value in browser.cookies.items())
    url = f"{stack.url.replace('http', 'ws')}/ws/runs/{run.id}"
    with web.connect(url, additional_headers={"Cookie": cookie}) as socket:
        assert socket.recv(30)
        accepted(stack.api.delete("/people/leaver"))
        with pytest.raises(ConnectionClosed) as closed:
            while True:
                socket.recv(30)
    assert closed.value.rcvd.code == 4401


def test_two_installations_do_not_share_cookie_names(session_cookies):
    names = {cookie["name"] for cookie in session_cookies}
    assert len(names) == 2
    assert not names & {settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME}
