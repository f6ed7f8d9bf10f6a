import pytest
from django.test import Client


@pytest.fixture
def provider(oidc_provider, settings, admin):
    settings.OIDC = oidc_provider.config(groups="{data: [data-team, analysts], web: web-team}")
    return oidc_provider


@pytest.fixture
def visit(provider):
    """visit(subject, **claims): signs in at the provider, and gives the callback's response.

    `leaving` is a response that leads to the provider, in a browser that has begun already.
    """

    def visit(subject, leaving=None, onward="/runs", **claims):
        provider.set_claims(subject, **claims)
        leaving = leaving or Client().get("/oidc/start", {"next": onward}, SERVER_NAME="localhost")
        url = leaving.get("Location") or leaving["Refresh"].removeprefix("0; url=")
        return leaving.client.get(provider.authorize(url, subject), SERVER_NAME="localhost")

    return visit


@pytest.fixture
def who():
    """who(client): its username and role, or None if it is not let in."""

    def who(client):
        me = client.get("/api/v1/me")
        return (me.json()["username"], me.json()["role"]) if me.status_code == 200 else None

    return who
