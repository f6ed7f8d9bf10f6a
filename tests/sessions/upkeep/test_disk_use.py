import os
import shutil
from datetime import timedelta

import pytest
from django.utils import timezone

from sessions.models import LogEntry, Run, Worker
from sessions.runs.attempt_folders import kept_folder
from sessions.worker.disk_use import DiskUpkeep
from sessions.workspaces.changes import contents
from sessions.workspaces.changes.git_store import blob_id
from sessions.workspaces.changes.tracking import start_folder
from tests.support.changed import Changed, git

LARGE = os.urandom(1_000_000)


@pytest.fixture
def started(admin, settings, tmp_path):
    settings.DATA_DIR = tmp_path / "data"

    def start(name, files):
        work = Changed(admin, tmp_path.resolve() / name)
        work.start(files)
        return work

    return start


def measured(api):
    upkeep = DiskUpkeep()
    upkeep.round()
    Worker.objects.update_or_create(slots=1, has_credentials=True, defaults={"disk": upkeep.sizes})
    return api.get("/api/v1/disk").json()["items"][0]


def test_runs_share_contents_until_the_last_of_them_is_freed(started, api):
    def free(days):
        return api.post("/api/v1/disk/free", {"older_than_days": days}, "application/json").json()

    old = started("old", {"large": LARGE, "own": "only in the old run\n"})
    new = started("new", {"renamed": LARGE})
    kept_folder(old.run.id).mkdir(parents=True)
    (kept_folder(old.run.id) / "download").write_bytes(LARGE)
    old.record({"own": "edited\n"})
    old.run.end()
    Run.objects.filter(id=old.run.id).update(ended_at=timezone.now() - timedelta(8))
    use = measured(api)
    assert (use["starting_points"] // len(LARGE), use["temporary"] // len(LARGE)) == (1, 1)

    assert [free(9), free(0), free(0)] == [{"runs": 0}, {"runs": 1}, {"runs": 0}]
    assert measured(api)["temporary"] == 0
    assert contents.stored(blob_id(b"only in the old run\n")) is None
    assert b"-only in the old run" in old.patch
    assert new.record({"renamed": "small\n"}).problem == ""
    assert new.statuses() == {"renamed": "changed"}

    new.run.end()
    free(0)
    assert measured(api)["starting_points"] == 0
    assert (new.root / "renamed").exists()


def test_nothing_is_swept_while_a_starting_point_is_being_taken(started):
    with contents.adding():
        blob = contents.keep(b"not named yet")
        contents.request_sweep()
        contents.sweep()
        assert contents.stored(blob)
    contents.sweep()
    assert contents.stored(blob) is None


def test_a_damaged_content_is_reported_and_the_next_run_mends_it(started):
    first = started("first", {"a": "before\n"})
    next(contents.contents_folder().glob("??/*")).write_bytes(b"")
    assert first.record({"a": "after\n"}).problem == "The run's starting point is damaged."
    started("second", {"a": "before\n"})
    assert first.record().problem == ""


def test_a_starting_point_with_a_git_store_of_its_own_still_opens(started):
    work = started("work", {"a": "before\n"})
    shutil.rmtree(contents.contents_folder())
    store = start_folder(work.run.row) / "git"
    git(work.root, "init", "-q", "--bare", str(store))
    git(store, "fast-import", "--quiet", feed=b"blob\ndata 7\nbefore\n\n")
    work.record({"a": "after\n"})
    assert work.patch.endswith(b"-before\n+after\n")


def test_the_page_asks_before_it_frees_and_keeps_a_wrong_entry(record, signed_in):
    run = record().end()
    for days in ("soon", "-1", "3"):
        refused = signed_in.get("/settings/disk/free", {"days": days})
        assert (refused.status_code, f'value="{days}"' in refused.text) == (422, True)
    assert "Delete the folders of 1 run?" in signed_in.get("/settings/disk/free?days=0").text
    assert not run.row.workspace_removed

    signed_in.post("/settings/disk/free?days=0")
    assert "to free space" in signed_in.get(run.url).text
    assert LogEntry.objects.filter(kind="workspaces").get().name == "of 1 run"
