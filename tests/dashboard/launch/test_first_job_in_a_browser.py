"""The first job, and the second, from the Launch page to a clone of a private repository."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.agent import call
from tests.support.stack import accepted

pytestmark = [pytest.mark.slow, pytest.mark.sandbox]


def test_a_pasted_repository_is_cloned_and_kept_for_next_time(page, stack, git_server):
    shop, blog = (git_server.seed({"a.txt": f"The {name}."}, name) for name in ("shop", "blog"))
    url, token = page.get_by_label("Repository"), page.get_by_label("Token")

    def press():
        page.get_by_role("button", name="Launch run").click()

    def read_file(prompt):
        stack.model.serve(prompt, [call("Read", file_path="a.txt"), {"say": "Read it."}])
        page.get_by_label("Prompt").fill(prompt)
        press()
        page.wait_for_url(re.compile("/runs/"))
        expect(page.locator("#entries")).to_contain_text("Read it.", timeout=90_000)
        return stack.model.results(prompt)[0]

    page.goto("/launch?spec=ready-web-research")
    url.fill(shop.url)
    token.fill(git_server.token)
    page.get_by_label("Spec", exact=True).select_option("ready-code-change")
    expect(page.locator("#plan")).to_have_attribute("data-spec", "ready-code-change")
    press()
    expect(page.locator("[data-problem]")).to_have_text("Say what the agent should do.")
    page.errors.clear()  # The refusal's status.
    assert "The shop." in read_file("Read the shop's file.")
    expect(page.get_by_text("Saved the spec shop-code-change and the token")).to_be_visible()

    page.goto("/launch")
    expect(token).to_have_attribute("placeholder", "GIT_TOKEN_SHOP is used for shop")

    workspace = {"source": "git", "url": shop.url, "other_urls": [blog.url]}
    team = {"workspace": workspace | {"credential": "GIT_TOKEN_SHOP"}, "other_models": ["haiku"]}
    accepted(stack.api.put("/specs/two-repositories", json=team))
    stack.model.serve("From a terminal.", [{"say": "Done."}])
    chosen = ["--repository", blog.url, "--model", "haiku", "--ref", "main"]
    assert f"Cloned {blog.url}" in stack.output(
        "run", "two-repositories", "From a terminal.", *chosen
    )
