"""A client's run on a real installation, as a page shows it live."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from playwright.sync_api import expect

from sessions.agent.remote import wire
from sessions.agent.remote.client import Refused, Server
from tests.sessions.terminal.conftest import FOLDER, NO_PUSH, Terminal
from tests.support.stack import accepted

pytestmark = pytest.mark.slow


def test_a_session_shows_live_and_is_cancelled_from_its_page(stack, page):
    name = f"own-{uuid.uuid4().hex[:8]}"
    accepted(stack.api.post("/hooks", json=NO_PUSH | {"name": name}))
    accepted(stack.api.post("/specs", json={"name": name, "tools": ["Bash"], "hooks": [name]}))
    where = {"driver": "terminal", "machine": "ann-laptop", "folder": FOLDER}
    # Playwright has this thread's event loop, so the guard needs another.
    with closing(Server(stack.url, stack.token)) as server, ThreadPoolExecutor(1) as laptop:
        terminal = Terminal(server.open(wire.Opening(id=uuid.uuid4(), spec=name, **where)))
        page.goto(f"{stack.url}/?driver=terminal&spec={name}")
        expect(page.locator(".run-row")).to_contain_text(f"on ann-laptop in {FOLDER}")
        page.locator(".row-title").click()

        terminal.session.queue(wire.Prompted(text="Ship it."))
        laptop.submit(terminal.call, "git push origin topic").result()
        expect(page.locator(".call.denied")).to_contain_text("git push origin topic")
        expect(page.locator("h1")).to_have_text("Ship it.")
        expect(page).to_have_title("Ship it. · Hookboard")
        expect(page.locator("#slot-denials")).to_contain_text(name)

        page.locator("#cancel button").click()
        expect(page.locator("#slot-state")).to_have_text("cancelled")
        with pytest.raises(Refused, match="cancelled this run"):
            laptop.submit(terminal.call, "ls").result()
        expect(page.locator(".call.denied")).to_have_count(2)
