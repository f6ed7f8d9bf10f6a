import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_a_visitor_is_sent_to_sign_in_and_a_link_lets_them_in(stack, new_page):
    page = new_page(stack)
    page.goto("/")
    expect(page.get_by_text("hookboard link")).to_be_visible()
    page.goto(stack.sign_in_link())
    expect(page).to_have_url(f"{stack.url}/")


def test_what_was_typed_can_be_sent_after_signing_in_again(stack, new_page):
    run = stack.launch([{"say": "Hello."}])
    run.wait("succeeded")
    page = new_page(stack)
    page.goto(stack.sign_in_link())
    other_tab, frames = page.context.new_page(), []

    def note(frame):
        frames.append(frame)

    other_tab.on("websocket", lambda socket: socket.on("framereceived", note))
    other_tab.goto(f"/runs/{run.id}")
    other_tab.get_by_label("Follow up").fill("Still here.")
    while not any(frame.startswith("[") for frame in frames):
        other_tab.wait_for_timeout(20)
    banner = other_tab.get_by_text("You are signed out")
    expect(banner).to_be_hidden()
    page.get_by_role("button", name="Sign out").click()
    expect(banner).to_be_in_viewport()
    expect(other_tab.locator("#connection")).not_to_have_attribute("hidden", "")
    expect(other_tab.get_by_text("Connection lost")).to_be_hidden()

    page.goto(stack.sign_in_link())
    expect(banner).to_be_hidden()
    other_tab.get_by_role("button", name="Send follow-up").click()
    expect(other_tab.locator(".entry-user_message").last).to_contain_text("Still here.")
    other_tab.get_by_role("button", name="Sign out").click()
    expect(other_tab).to_have_url(f"{stack.url}/sign-in")
