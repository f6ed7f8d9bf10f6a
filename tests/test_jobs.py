"""Whole jobs in Chromium. Only the model is scripted.

Turning a false denial into a mended hook is in dashboard/tuning/test_the_loop_in_a_browser.py.
"""

import json
import sqlite3
from contextlib import closing

import pytest
import trustme
from playwright.sync_api import expect

from sessions.models import Decision, DenialTally, HistoryEntry
from tests.support.agent import bash, call
from tests.support.package_index import package_index
from tests.support.sites import site
from tests.support.stack import accepted

PROJECT = {
    ".gitignore": ".venv\n__pycache__\n",
    "CLAUDE.md": "Commit once the tests pass.\n",
    "requirements.txt": "greeting\n",
    "shop.py": "import greeting\n\n\ndef welcome():\n    return greeting.WORD + '?'\n",
    "test_shop.py": "import shop\n\nassert shop.welcome() == 'Ahoy!'\n",
}


def click(page, *names):
    for name in names:
        named = {"name": name, "exact": True}
        page.get_by_role("link", **named).or_(page.get_by_role("button", **named)).first.click()


def wait_until_succeeded(page, times=1):
    expect(page.locator(".entry-state")).to_have_count(times, timeout=90_000)
    expect(page.locator(".entry-state").last).to_contain_text("Succeeded")


@pytest.mark.sandbox
@pytest.mark.slow
def test_a_developer_has_a_test_fixed_reviews_the_diff_and_pushes_a_branch(stack, page, git_server):
    repository = git_server.seed({"README.md": "The shop.\n"})
    start = repository.commit(PROJECT, to="refs/heads/next")
    before = repository.branches()
    accepted(stack.api.put("/secrets/SHOP_GIT_TOKEN", json={"value": git_server.token}))
    prompt = "Fix the failing welcome test."
    test = ".venv/bin/python -B test_shop.py"
    steps = [
        bash(test),
        call("Read", file_path="shop.py"),
        call("Edit", file_path="shop.py", old_string="'?'", new_string="'!'"),
        bash("git add -A && git commit -qm 'Fix the welcome' && git show --name-only --format="),
        bash("env; cat .git/config"),
        {"say": "The test passes."},
    ]
    stack.model.serve(prompt, steps)

    with package_index() as variables:
        page.goto("/specs/-/new")
        page.locator("#field-name").fill("shop")
        page.locator("[name='workspace.source'][value=git]").check()
        page.get_by_label("Repository URL").fill(repository.url)
        page.locator("[name='workspace.credential']").fill("SHOP_GIT_TOKEN")
        page.locator("[name=tools][value=Bash]").check()
        page.locator("[name=claude_md][type=checkbox]").check()
        page.get_by_label("Hosts that Bash may reach").fill("127.0.0.1")
        exports = "".join(f"export {name}={value}\n" for name, value in variables.items())
        install = "python3 -m venv .venv\n.venv/bin/pip install -r requirements.txt"
        page.locator("#field-setup").fill(exports + install)
        page.locator("#field-verify").fill(test)
        page.get_by_role("button", name="Create spec").click()

        page.goto("/launch?spec=shop")
        page.get_by_label("Branch, tag or commit").fill("next")
        page.get_by_label("Prompt").fill(prompt)
        page.get_by_role("button", name="Launch run").click()
        wait_until_succeeded(page)

    setup, verify = page.locator(".entry-phase details").all()
    setup.locator("summary").click()
    expect(setup).to_contain_text("Successfully installed greeting-1.0")
    expect(verify).to_contain_text("passed")
    failing, _, _, committed, _ = stack.model.results(prompt)
    assert ("AssertionError" in failing, committed) == (True, "shop.py")
    assert git_server.token not in stack.model.told(prompt)

    page.get_by_role("link", name="Review the diff").click()
    expect(page.get_by_role("heading", name="1 file changed")).to_be_visible()
    expect(page.locator(".file-diff")).to_contain_text("greeting.WORD + '!'")
    page.get_by_role("button", name="Push branch").click()
    page.get_by_label("Branch", exact=True).fill("fix-welcome")
    page.get_by_role("button", name="Push", exact=True).click()
    expect(page.locator(".push-result")).to_contain_text("fix-welcome", timeout=60_000)
    assert before.items() < repository.branches().items()
    assert repository.git("rev-parse", "fix-welcome^") == start
    assert repository.git("diff", "--name-only", "next", "fix-welcome") == "shop.py"
    assert repository.git("show", "fix-welcome:shop.py").endswith("'!'")


@pytest.mark.sandbox
@pytest.mark.slow
def test_an_analyst_uploads_documents_and_downloads_the_report(stack, page):
    spec = {"name": "analyst", "tools": ["Read", "Write", "Bash"], "verify": "test -s report.md"}
    accepted(stack.api.post("/specs", json=spec))
    prompt = "Add up the quarter's sales."
    report = (
        """awk -F, '{sum += $2} END {print "# Sales\\n\\nTotal: " sum}' inputs/*.csv >report.md"""
    )
    stack.model.serve(prompt, [bash(report), {"say": "It is in report.md."}, bash(report)])

    def attach(name, content):
        file = {"name": name, "mimeType": "text/csv", "buffer": content}
        page.get_by_label("Attachments").set_input_files(file)

    page.goto("/launch?spec=analyst")
    attach("Süd [final].csv", b"south,12\n")
    attach("wrong.csv", b"wrong,1000\n")
    attach("north.csv", b"north,30\n")
    page.get_by_role("button", name="Remove wrong.csv").click()
    page.get_by_role("button", name="Launch run").click()
    expect(page.locator("[data-problem]")).to_have_text("Say what the agent should do.")
    page.errors.clear()  # The refusal's status.
    page.get_by_label("Prompt").fill(prompt)
    page.get_by_role("button", name="Launch run").click()
    wait_until_succeeded(page)
    assert "inputs/Süd [final].csv" in stack.model.told(prompt)

    attach("west.csv", b"west,8\n")
    page.locator("#message").fill("Add the west.")
    page.get_by_role("button", name="Send follow-up").click()
    wait_until_succeeded(page, 2)
    expect(page.get_by_role("button", name="Remove west.csv")).to_have_count(0)

    page.get_by_role("link", name="Files").first.click()
    expect(page.get_by_role("heading", name="1 file")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download", exact=True).click()
    assert download.value.path().read_text() == "# Sales\n\nTotal: 50\n"


@pytest.fixture
def authority(tmp_path):
    made = trustme.CA()
    made.cert_pem.write_to_path(tmp_path / "authority.pem")
    return made


@pytest.fixture
def sites(authority):
    with (
        site("127.0.0.1", b"<p>Tea is 4.</p>", authority) as first,
        site("127.0.0.2", b"<p>Tea is 5.</p>", authority) as second,
        site("127.0.0.3", b"<p>Tea is 6.</p>", authority) as unlisted,
    ):
        yield first, second, unlisted


def let_a_week_pass(stack):
    with (
        closing(sqlite3.connect(stack.data_dir / "hookboard.db", timeout=30)) as database,
        database,
    ):
        for model in (Decision, HistoryEntry):
            database.execute(f"UPDATE {model._meta.db_table} SET ts = datetime(ts, '-7 days')")
        database.execute(f"UPDATE {DenialTally._meta.db_table} SET quarter = quarter - 7 * 96")


@pytest.mark.slow
def test_a_newcomer_researches_two_sites_and_a_week_later_sees_what_was_denied_and_approved(
    start_stack, new_page, sites, tmp_path
):
    stack = start_stack(env={"NODE_EXTRA_CA_CERTS": tmp_path / "authority.pem"})
    page = new_page(stack)
    page.goto(stack.printed_link)

    def add_hook(kind, name, fill_in):
        click(page, "Hooks", "New hook")
        page.locator(f"a[href$='/new/{kind}']").click()
        page.get_by_label("Name", exact=True).fill(name)
        fill_in()
        click(page, "Create hook")
        page.get_by_label("Spec to add it to").select_option("ready-web-research")
        click(page, "Add to spec")
        expect(page.get_by_text(f"{name} guards ready-web-research")).to_be_visible()

    def ask_about_writes():
        page.locator("[name='config.tools']").fill("Write")
        page.locator("[name='config.action']").select_option("ask")

    allowed = f"{sites[0].url}, {sites[1].url}"
    add_hook(
        "domain_allowlist", "two-sites", lambda: page.get_by_label("Allowed hosts").fill(allowed)
    )
    add_hook("rule", "ask-first", ask_about_writes)

    # In the spec itself: for any other model, the CLI checks a fetched host with Anthropic.
    report = "# Tea\n\nFrom 4 to 5.\n"
    steps = [
        call("Read", file_path="{workspace}/inputs/brief.md"),
        *(call("WebFetch", url=f"{each.url}/tea", prompt="The price?") for each in sites),
        call("Write", file_path="{workspace}/notes/report.md", content=report),
    ]
    page.get_by_role("radio", name="Own steps").check()
    page.get_by_label("Steps", exact=True).fill(json.dumps(steps))
    with page.expect_navigation():
        click(page, "Save")
    click(page, "Launch this spec")
    page.wait_for_load_state()
    page.get_by_label("Prompt").fill("Compare the prices of tea.")
    brief = {"name": "brief.md", "mimeType": "text/markdown", "buffer": b"Green tea only."}
    page.get_by_label("Attachments").set_input_files(brief)
    click(page, "Launch run")
    page.get_by_role("button", name="Approve", exact=True).click(timeout=90_000)
    wait_until_succeeded(page)
    assert [each.asked for each in sites] == [["/tea"], ["/tea"], []]
    page.locator(".call.allowed summary").first.click()
    expect(page.locator(".call.allowed").first).to_contain_text("Green tea only.")
    click(page, "Get the files")
    with page.expect_download() as download:
        click(page, "Download")
    assert download.value.path().read_text() == report

    click(page, "Denials")
    expect(page.locator(".groups")).to_contain_text("127.0.0.3")
    let_a_week_pass(stack)
    click(page, "This week")
    expect(page.get_by_text("No group matches")).to_be_visible()
    click(page, "Last week")
    expect(page.locator(".groups")).to_contain_text("127.0.0.3")
    click(page, "Every denial")
    expect(page.locator(".denial-row")).to_contain_text("Denied by two-sites")
    with page.expect_download() as download:
        click(page, "CSV")
    assert sites[2].url in download.value.path().read_text()
    click(page, "Who approved what")
    expect(page.get_by_role("main")).to_contain_text("Approved by admin")
    expect(page.get_by_role("main")).to_contain_text("notes/report.md")
    expect(page.get_by_role("link", name="Last week")).to_have_attribute("aria-current", "true")
