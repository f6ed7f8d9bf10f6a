import shutil

import pytest

from tests.support.agent import call
from tests.support.chain import rule
from tests.support.stack import accepted, wait_for

pytestmark = pytest.mark.slow


def test_a_draft_is_replayed_by_a_worker_then_saved(stack, page):
    files = dict.fromkeys(["a.md", "b.md", "c.txt", "d.py"], "text")
    steps = [call("Read", file_path=f"{{workspace}}/{name}") for name in files]
    old = rule("old", "deny", "Read", "file_path", "glob", "*.txt")
    run = stack.launch(steps, hooks=[old], files=files)
    run.wait("succeeded")
    shutil.rmtree(run.workspace)
    draft = rule(run.hook("old"), "deny", "Read", "file_path", "glob", "*.md")

    started = accepted(stack.api.post("/replays", json={"spec": run.spec, "hooks": [draft]}))
    path = f"/replays/{started.json()['id']}"
    page.goto(path)
    wait_for(lambda: stack.api.get(path).json()["ended_at"], "the replay's end")

    result = stack.api.get(path).json()
    counts = [result[name] for name in ("state", "calls", "newly_denied", "newly_allowed")]
    assert counts == ["succeeded", 4, 2, 1]
    group = stack.items(f"{path}/groups")[0]
    assert (group["shape"], group["count"]) == ("*.md", 2)
    assert [c["run"] for c in stack.items(f"{path}/calls", group=group["id"])] == [run.id] * 2
    page.get_by_text("might have acted differently").wait_for()
    page.get_by_role("button", name="Save and observe").click()
    page.wait_for_url("**/hooks/*")
    uses = stack.api.get(f"/specs/{run.spec}").json()["hooks"]
    assert uses == [{"name": draft["name"], "observe": True}]
