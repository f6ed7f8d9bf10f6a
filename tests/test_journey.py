"""The main job, from the browser, on the real stack."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.stack import wait_for

SCRIPT = "<script>document.title = 'ran'</script>"
REASON = "This spec only reads."


def slowly(opening):
    return {"say": f"{opening} {'and so on ' * 12}".strip(), "pace": 0.1}


@pytest.fixture
def other_site():
    """Gives its address, and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


class Line:
    """Stands between a page and its socket, and can be cut."""

    def __init__(self, page):
        self.is_cut = False
        self._page, self._ends = page, ()
        page.on("framenavigated", lambda _: setattr(self, "_ends", ()))
        page.route_web_socket(re.compile("/ws/runs/"), self._connect)

    def _connect(self, socket):
        if self.is_cut:
            self._ends = (socket,)
        else:
            self._ends = (socket, socket.connect_to_server())

    def cut(self):
        while not self._ends:
            self._page.wait_for_timeout(20)
        self.is_cut = True
        self._hang_up()

    def mend(self):
        self.is_cut = False
        self._hang_up()

    def _hang_up(self):
        ends, self._ends = self._ends, ()
        for end in ends:
            end.close()


def launch(page, stack, prompt, steps):
    stack.model.serve(prompt, steps)
    page.get_by_role("link", name="Launch", exact=True).click()
    page.get_by_label("Spec", exact=True).select_option("journey")
    expect(page.locator("#plan")).to_have_attribute("data-spec", "journey")
    page.get_by_label("Prompt", exact=True).fill(prompt)
    page.get_by_role("button", name="Launch run").click()
    page.wait_for_url(re.compile("/runs/"))
    return page.url.rsplit("/", 1)[1]


def outline(page):
    """Each entry's place, look and words. A time such as "now" changes by itself."""
    return page.locator("#entries li[id]:not(.entry-user_message)").evaluate_all(
        """entries => entries.map(entry =>
            [entry.parentElement.parentElement.id, entry.id, entry.className, entry.innerText])"""
    )


def test_from_a_new_hook_to_a_reviewed_denial(page, stack, other_site):
    address, asked = other_site
    page.context.unroute_all()  # Only the product may keep the image from loading.
    line = Line(page)

    page.goto("/hooks/-/new/rule")
    page.locator('[id="field-name"]').fill("journey-reads-only")
    page.locator('[id="field-config.tools"]').fill("Write")
    page.locator('[id="field-config.reason"]').fill(REASON)
    page.get_by_role("button", name="Create hook").click()
    page.wait_for_url(lambda url: "/new" not in url)

    page.goto("/specs/-/new")
    page.locator('[id="field-name"]').fill("journey")
    page.locator("[data-hook=journey-reads-only] [data-tick]").check()
    page.get_by_role("button", name="Create spec").click()
    page.wait_for_url(lambda url: "/new" not in url)

    write = {"tool": "Write", "input": {"file_path": "page.html", "content": SCRIPT}}
    steps = [
        {**slowly("First I look"), "calls": [{"tool": "Glob", "input": {"pattern": "*.md"}}]},
        {**slowly("Then I write"), "calls": [write]},
        {"say": f"**Finished** {SCRIPT} ![chart]({address}/a.png) <img src='{address}/b.png'>"},
    ]
    run_id = launch(page, stack, "Take the journey.", steps)

    expect(page.locator(".draft")).to_contain_text("and so on")
    expect(page.locator(".call.allowed")).to_contain_text("*.md")
    page.reload()
    expect(page.locator(".call.allowed")).to_have_count(1)

    line.cut()
    expect(page.get_by_text("Connection lost")).to_be_visible()
    wait_for(lambda: stack.items(f"/runs/{run_id}/denials"), "the denial")
    line.mend()
    expect(page.get_by_text("Connection lost")).to_be_hidden()
    expect(page.get_by_role("status")).to_have_text("succeeded")

    expect(page.locator(".entry-text")).to_have_text(
        [steps[0]["say"], steps[1]["say"], re.compile(f"Finished {re.escape(SCRIPT)}")]
    )
    expect(page.locator(".draft, #entries img, #entries script")).to_have_count(0)
    expect(page.locator(".call.denied .verdict")).to_have_text(
        f"Denied by journey-reads-only v1 {REASON}"
    )
    expect(page.locator(".call.denied .lines")).to_have_text(SCRIPT)
    expect(page.get_by_role("tabpanel")).to_contain_text(REASON)
    watched = outline(page)
    page.reload()
    assert outline(page) == watched

    page.locator(".call.allowed summary").press("Enter")
    expect(page.locator(".call.allowed .output")).to_contain_text("No files found")

    page.get_by_role("navigation").get_by_role("link", name="Denials").click()
    page.get_by_role("link", name="Every denial").click()
    page.get_by_label("Hook", exact=True).select_option("journey-reads-only")
    page.get_by_role("button", name="Filter").click()
    page.wait_for_url(re.compile("hook=journey-reads-only"))
    expect(page.locator(".denial-row")).to_contain_text(REASON)
    page.get_by_role("link", name="page.html").click()
    expect(page.locator(".call.denied:target")).to_be_in_viewport()

    with page.expect_download() as download:
        page.get_by_role("link", name="Download transcript").click()
    lines = map(json.loads, Path(download.value.path()).read_text().splitlines())
    assert [(each["event"], each["tool"]) for each in lines] == [
        ("pre_tool_use", "Glob"),
        ("post_tool_use", "Glob"),
        ("pre_tool_use", "Write"),
    ]
    assert page.title().startswith("Take the journey.")
    assert asked == []

    launch(page, stack, "Talk until cancelled.", [{"say": "more " * 3000, "pace": 0.1}])
    expect(page.locator(".draft")).to_contain_text("more")
    page.get_by_role("button", name="Cancel run").click()
    expect(page.locator(".entry-state")).to_contain_text("Cancelled by admin")
    expect(page.get_by_role("button", name="Cancel run")).to_be_hidden()
