"""Two whole jobs in Chromium, with the sandbox on. Only the model is scripted."""

import pytest
from playwright.sync_api import expect

from tests.support.agent import bash, call
from tests.support.package_index import package_index
from tests.support.stack import accepted

pytestmark = pytest.mark.sandbox

PROJECT = {
    ".gitignore": ".venv\n__pycache__\n",
    "CLAUDE.md": "Commit once the tests pass.\n",
    "requirements.txt": "greeting\n",
    "shop.py": "import greeting\n\n\ndef welcome():\n    return greeting.WORD + '?'\n",
    "test_shop.py": "import shop\n\nassert shop.welcome() == 'Ahoy!'\n",
}


def wait_until_succeeded(page, times=1):
    expect(page.locator(".entry-state")).to_have_count(times, timeout=90_000)
    expect(page.locator(".entry-state").last).to_contain_text("Succeeded")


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

    page.get_by_role("link", name="Changes").first.click()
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
