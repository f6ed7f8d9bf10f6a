import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_a_visitor_is_sent_to_sign_in_and_a_link_lets_them_in(stack, new_page):
    page = new_page(stack)
    page.goto("/")
    expect(page.get_by_text("hookboard link")).to_be_visible()
    page.goto(stack.sign_in_link())
    expect(page).to_have_url(f"{stack.url}/")

    other_tab = page.context.new_page()
    frames = []

    def note(frame):
        frames.append(frame)

    other_tab.on("websocket", lambda socket: socket.on("framereceived", note))
    other_tab.goto("/")
    while not frames:
        other_tab.wait_for_timeout(20)
    expect(other_tab.get_by_text("You are signed out")).to_be_hidden()
    page.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url(f"{stack.url}/sign-in")
    expect(other_tab.get_by_text("You are signed out")).to_be_visible(timeout=30_000)
