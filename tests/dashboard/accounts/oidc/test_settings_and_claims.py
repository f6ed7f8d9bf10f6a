import pytest

from dashboard.accounts.oidc.claims import identity_of
from dashboard.accounts.oidc.config import read_passwords_switch
from dashboard.installation import SetupError
from tests.support.oidc import OidcProvider

config = OidcProvider("https://id.example.com/realms/staff").config


@pytest.mark.parametrize(
    ("claim", "claims", "role"),
    [
        ("groups", {"groups": ["viewers", "admins"]}, "admin"),
        ("role", {"role": "operators"}, "operator"),
        ("role", {"role": "former admins"}, None),
        ("realm_access.roles", {"realm_access": {"roles": ["viewers"]}}, "viewer"),
        ("resource_access.a.b.roles", {"resource_access": {"a.b": {"roles": ["admins"]}}}, "admin"),
        ("https://example.com/roles", {"https://example.com/roles": ["operators"]}, "operator"),
        ("urn:roles", {"urn:roles": {"admins": {"1": "example.com"}}}, "admin"),
        ("groups", {"groups": [None, ["admins"], {"admins": 1}]}, None),
        ("groups.roles", {"groups": "admins"}, None),
    ],
)
def test_claims_as_providers_send_them(claim, claims, role):
    assert identity_of({"sub": "1", **claims}, config(claim=claim)).role == role


@pytest.mark.parametrize("ending", ["/", " ", "/.well-known/openid-configuration"])
def test_the_issuer_as_people_paste_it(ending):
    assert config(issuer=config().issuer + ending) == config()


def test_values_stay_as_they_were_typed():
    roles = config(roles='{Admin: "CN=a,DC=b", viewer: [007, no, Domain Users]}').roles
    assert roles == {"admin": {"CN=a,DC=b"}, "viewer": {"007", "no", "Domain Users"}}


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"issuer": "http://id.example.com"}, "ISSUER must look like"),
        ({"client_id": ""}, "needs all of"),
        ({"roles": "admin=a"}, "ROLES must look like"),
        ({"roles": "{admin: a, b}"}, "ROLES must look like"),
        ({"roles": "{admin: [a"}, "ROLES must look like"),
        ({"roles": "{owner: a}"}, "names owner"),
        ({"groups": "{two words: a}"}, "names the group two words"),
    ],
)
def test_wrong_settings_are_named(wrong, said):
    with pytest.raises(SetupError, match=said):
        config(**wrong)


def test_passwords_cannot_be_off_without_a_provider(monkeypatch):
    monkeypatch.setenv("HOOKBOARD_PASSWORDS", "Off")
    assert read_passwords_switch(config()) is False
    with pytest.raises(SetupError, match="needs single sign-on"):
        read_passwords_switch(None)
