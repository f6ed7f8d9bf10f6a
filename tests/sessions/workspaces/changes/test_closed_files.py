import pytest

from hooks_registry.registry.definitions import ChainedHook
from sessions.workspaces.changes.start import StartingPoint
from sessions.workspaces.changes.tracking import add_opened_files, mark_source, start_folder
from tests.support.changed import git

PROTECTED = {
    "kind": "protected_paths",
    "config": {"off_limits": ["private/"], "exceptions": ["private/README"]},
}
DENIED = {
    "kind": "permissions",
    "config": {"deny": ["Read(.env)", "Read(.envrc)", "Read(*.pem)", "Read(private/k*)"]},
}
CLOSED = [".env", "app/.envrc", "private/key", "gone.pem"]
OPEN = [".env.example", "private/README"]


def use(work, *hooks, observe=False):
    links = (ChainedHook(definition={"name": "guard", **hook}, observe=observe) for hook in hooks)
    work.run.row.attempts.update(chain_body=[link.model_dump(mode="json") for link in links])


@pytest.mark.parametrize("hook", [PROTECTED, DENIED])
def test_a_closed_file_is_in_neither_the_changes_nor_the_starting_point(work, api, hook):
    use(work, hook)
    work.start(dict.fromkeys([*CLOSED, *OPEN], "before\n") | {".gitignore": ".env\n"})
    assert StartingPoint.load(start_folder(work.run.row)).blobs.keys() == {*OPEN, ".gitignore"}

    work.write(dict.fromkeys([*CLOSED, *OPEN, "new.pem", "private/k/.venv/x"], "after\n"))
    (work.root / "gone.pem").unlink()
    changes = work.record()

    assert work.statuses() == dict.fromkeys(OPEN, "changed")
    assert (work.statuses(ignored=True), changes.left_out, changes.complete) == ({}, [], True)
    assert b"after" not in api.get(f"{work.api}/files/.env").content


def test_a_file_leaves_the_record_once_a_hook_enforces(work):
    use(work, PROTECTED, observe=True)
    work.start({".env": "before\n", "gone.pem": "before\n"})
    (work.root / "gone.pem").unlink()
    work.record({".env": "after\n"})
    assert work.statuses() == {".env": "changed", "gone.pem": "deleted"}

    use(work, PROTECTED)
    work.record()
    assert (work.statuses(), work.patch) == ({}, b"")


def test_an_edit_of_a_file_that_a_follow_up_opens_is_in_a_patch_that_applies(work, tmp_path):
    use(work, PROTECTED)
    work.write({".env.test": "before\n", "untouched.pem": "before\n"})
    work.commit()
    git(tmp_path, "clone", "-q", str(work.root), "clone")
    mark_source(work.run.row)
    work.start()

    use(work)
    add_opened_files(work.run.row)
    work.record({".env.test": "after\n"})

    assert work.statuses() == {".env.test": "changed"}
    git(tmp_path / "clone", "apply", feed=work.patch)
