"""Chromium, driven by Playwright."""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import web

expect.set_options(timeout=30_000)


# Not for the session: while Playwright is open it holds the event loop that async tests need.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-gpu", "--disable-quic", "--disable-background-networking"],
        )


def _cookies(stack):
    response = web.get(stack.sign_in_link())
    return [
        {"name": name, "value": value, "url": stack.url} for name, value in response.cookies.items()
    ]


def sign_in(page, stack):
    page.context.add_cookies(_cookies(stack))


@pytest.fixture(scope="session")
def session_cookies(_shared_stack):
    return _cookies(_shared_stack)


@pytest.fixture
def new_page(browser):
    """new_page(stack, **context_options): a page that is not signed in.

    The test fails if `page.errors` holds anything at its end: console errors, uncaught exceptions
    and requests to other sites, which are also blocked. Clear those that a test expects.
    """
    errors = []
    with ExitStack() as cleanup:

        def block(route):
            errors.append(f"A request left the site: {route.request.url}")
            route.abort()

        def note(message):
            if message.type == "error":
                errors.append(f"{message.text} ({message.location['url']})")

        def open_page(stack, **options):
            context = cleanup.enter_context(browser.new_context(base_url=stack.url, **options))
            context.set_default_timeout(30_000)
            context.route(lambda url: not url.startswith(f"{stack.url}/"), block)
            page = context.new_page()
            page.on("console", note)
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.errors = errors
            return page

        yield open_page
        seen = list(errors)
    assert seen == []


@pytest.fixture
def page(new_page, stack, session_cookies):
    """A signed-in page on `stack`, which takes paths: page.goto("/runs")."""
    page = new_page(stack)
    page.context.add_cookies(session_cookies)
    return page
