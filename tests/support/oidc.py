"""A real OpenID Connect provider on loopback: oidc-provider-mock.

    stack = start_stack(env=oidc_provider.env(groups="{data: data-team}"))
    page = new_page(stack)
    oidc_provider.sign_in(page, "ada", groups=["operators", "data-team"])

The claim values `admins`, `operators` and `viewers` give the roles.
"""

import os
import threading
from unittest import mock

import oidc_provider_mock
import pytest
from werkzeug.serving import make_server

from dashboard.accounts.oidc.config import read_oidc_config
from tests.support import web


class OidcProvider:
    def __init__(self, url):
        self.url = url

    def env(self, **more):
        """Hookboard's variables. `claim="roles"` sets HOOKBOARD_OIDC_CLAIM, and so on."""
        values = {
            "issuer": self.url,
            "client_id": "hookboard",
            "client_secret": "the-client-secret",
            "roles": "{admin: admins, operator: operators, viewer: viewers}",
            **more,
        }
        return {f"HOOKBOARD_OIDC_{name.upper()}": value for name, value in values.items()}

    def config(self, **more):
        """The same as a value for `settings.OIDC`, for a test without a stack."""
        with mock.patch.dict(os.environ, self.env(**more)):
            return read_oidc_config()

    def set_claims(self, subject, **claims):
        """The subject is the username too, unless `preferred_username` says otherwise."""
        claims = {"preferred_username": subject, **claims}
        with web.Client() as client:
            client.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()

    def authorize(self, url, subject):
        """Signs in at the address that Hookboard gave, and gives the address to return to."""
        return web.post(url, data={"sub": subject}).headers["Location"]

    def admit(self, page):
        """Lets a page of `new_page` visit the provider, whose stylesheet is on another site."""
        page.route(f"{self.url}/**", lambda route: route.continue_())
        page.route("**/pico.min.css", lambda route: route.fulfill(content_type="text/css"))

    def fill_in(self, page, subject):
        """Submits the provider's own form."""
        page.get_by_placeholder("sub").fill(subject)
        page.get_by_role("button", name="Authorize").click()
        page.wait_for_url(lambda url: not url.startswith(f"{self.url}/"))

    def sign_in(self, page, subject, path="/", **claims):
        """Opens `path` signed out, and signs in as a person would."""
        self.set_claims(subject, **claims)
        self.admit(page)
        page.goto(path)
        page.get_by_role("link", name="Use single sign-on").click()
        self.fill_in(page, subject)


@pytest.fixture(scope="session")
def oidc_provider():
    app = oidc_provider_mock.app(require_nonce=True)
    app.add_url_rule("/favicon.ico", "favicon", lambda: ("", 204))
    server = make_server("127.0.0.1", 0, app, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=[0.05], daemon=True)
    thread.start()
    # Authlib allows http for this name. It is also another site than a stack's 127.0.0.1.
    yield OidcProvider(f"http://localhost:{server.server_port}")
    server.shutdown()
    server.server_close()
