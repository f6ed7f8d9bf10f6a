import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in

pytestmark = pytest.mark.slow


def test_joining_connecting_and_losing_a_role(start_stack, new_page, oidc_provider):
    env = oidc_provider.env(groups="{data: data-team}") | {"HOOKBOARD_PASSWORDS": "off"}
    stack = start_stack(env=env)
    assert f"{stack.url}/oidc/callback" in stack.command("doctor").stdout

    page = new_page(stack)
    claims = {"groups": ["operators", "data-team"], "email": "first@example.com"}
    oidc_provider.sign_in(page, "first", "/account", **claims)
    expect(page.get_by_role("heading", level=1)).to_have_text("first operator")
    expect(page.get_by_label("Email")).to_have_value("first@example.com")
    expect(page.get_by_role("button", name="Save password")).to_have_count(0)
    assert stack.api.get("/groups/data").json()["members"] == ["first"]

    # The content security policy must let this form lead to the provider.
    owner = new_page(stack)
    sign_in(owner, stack)
    oidc_provider.admit(owner)
    oidc_provider.set_claims("owner", groups="admins")
    owner.goto("/account")
    owner.get_by_role("button", name="Connect single sign-on").click()
    oidc_provider.fill_in(owner, "owner")
    expect(owner.get_by_text("Connected. From now on")).to_be_visible()
    expect(owner.get_by_role("heading", level=1)).to_have_text("admin admin")

    elsewhere = new_page(stack)
    oidc_provider.sign_in(elsewhere, "first", groups=[])
    expect(elsewhere.get_by_role("alert")).to_contain_text("gives you no role")
    assert ["403" in error for error in elsewhere.errors] == [True]
    elsewhere.errors.clear()
    page.reload()
    expect(page.get_by_role("link", name="Use single sign-on")).to_be_visible()
    owner.goto("/settings/people")
    expect(owner.get_by_role("row", name="first")).to_contain_text("no role at the provider")
