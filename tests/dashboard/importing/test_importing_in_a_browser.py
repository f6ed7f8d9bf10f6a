import json

import pytest
from playwright.sync_api import expect

from tests.support.looks import assert_sound
from tests.support.plugins import write_plugin

pytestmark = pytest.mark.slow


def test_chosen_files_outlive_an_error_and_the_preview_is_applied(page):
    settings = {
        "permissions": {"allow": ["Bash(npm test:*)"], "defaultMode": "bypassPermissions"},
        "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "./guard.sh"}]}]},
    }
    upload = {"name": "s.json", "mimeType": "text/plain", "buffer": json.dumps(settings).encode()}
    page.goto("/import/claude-code")
    page.get_by_label(".claude/settings.json").set_input_files(upload)
    page.get_by_label("Spec name").fill("not a name")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("Nothing was imported")
    page.get_by_label("Spec name").fill("imported-shop")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("exits 1")
    assert_sound(page)
    page.get_by_role("button", name="Apply import").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("imported-shop")


def test_a_plugin_is_imported_from_its_folder(page, stack):
    plugin = write_plugin(stack.root / "browsed-plugin")
    page.goto("/import/claude-code")
    page.get_by_label("Plugins").fill(f"{plugin}/hooks")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("is no plugin")
    page.get_by_label("Plugins").fill(f" {plugin}/ \n")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("words-pre-tool-use")
    assert_sound(page)
    page.get_by_role("button", name="Apply import").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("words")
