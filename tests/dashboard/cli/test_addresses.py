import json
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from dashboard.cli.launcher import listening
from sessions.base.site import base_url
from tests.support.stack import environment


def bound_to(host, port=8123):
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return SimpleNamespace(getsockname=lambda: (host, port), family=family)


@pytest.mark.parametrize(
    ("bound", "url"),
    [
        ("127.0.0.1", "http://127.0.0.1:8123"),
        ("0.0.0.0", "http://127.0.0.1:8123"),
        ("::", "http://[::1]:8123"),
    ],
)
def test_links_use_an_address_that_a_browser_can_open(settings, tmp_path, bound, url):
    settings.DATA_DIR = tmp_path
    listening.record_url(bound_to(bound))
    assert base_url() == url


def test_listening_everywhere_answers_to_this_machines_names_only():
    names = listening.host_names("0.0.0.0", bound_to("0.0.0.0"))
    assert {socket.gethostname(), "127.0.0.1"} <= set(names)
    assert "*" not in names


def test_a_public_url_sets_host_origin_and_secure_cookies(tmp_path):
    program = (
        "import json; from dashboard.settings import *; "
        "print(json.dumps([ALLOWED_HOSTS[-1], CSRF_TRUSTED_ORIGINS, SESSION_COOKIE_SECURE]))"
    )
    env = environment(tmp_path, HOOKBOARD_URL="https://Hooks.example.com:8443/")
    found = json.loads(subprocess.check_output([sys.executable, "-c", program], env=env))
    assert found == ["hooks.example.com", ["https://hooks.example.com:8443"], True]
