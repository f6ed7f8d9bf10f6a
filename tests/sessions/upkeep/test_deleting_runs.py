import uuid

import pytest
from django.apps import apps

from sessions.models import DenialGroup, LogEntry, Push, Run, Tally, Webhook
from sessions.worker.disk_use import KINDS, DiskUpkeep
from tests.support.agent import call
from tests.support.recorded import record as record
from tests.support.stack import accepted, wait_for


def test_a_deleted_run_leaves_only_its_counts_and_a_log_entry(record, api):
    Webhook.objects.create(name="chat", format="json", events=["run.finished"])
    gone, kept = record("About plums."), record()
    gone.deny("Bash", {"command": "plums"})
    for run in gone, kept:
        run.deny("Bash", {"command": "shared"})
        run.end()
    assert [api.delete(f"/api/v1{gone.url}").status_code for _ in range(2)] == [204, 404]

    rows = {model.__name__: str([*model._default_manager.values()]) for model in apps.get_models()}
    assert [name for name, text in rows.items() if "plums" in text] == []
    assert {name for name, text in rows.items() if str(gone.id) in text} == {
        "AuditEntry",
        "DeletedRun",
        "LogEntry",
    }
    assert dict(DenialGroup.objects.values_list("shape", "count")) == {"shared": 1}
    assert LogEntry.objects.get(kind="run").action == "deleted"
    assert Tally.objects.exists()
    assert kept.row.events.exists()


@pytest.mark.parametrize("busy", ["has not ended", "push of this run"])
def test_a_run_that_is_in_use_is_not_touched(admin, record, api, signed_in, busy):
    run = record()
    if "push" in busy:
        Push.objects.create(run=run.end().row, author=admin)
    refused = api.delete(f"/api/v1{run.url}")
    assert (refused.status_code, busy in refused.json()["detail"]) == (409, True)
    assert busy in signed_in.post(f"{run.url}/delete", follow=True).text
    assert run.row.events.exists() and not run.row.workspace_removed


def test_the_page_asks_first_and_takes_a_double_click(record, signed_in):
    run = record().end()
    assert f"{run.url}/delete" in signed_in.get(run.url).text
    assert "removed for good" in signed_in.get(f"{run.url}/delete").text
    assert Run.objects.exists()
    assert [signed_in.post(f"{run.url}/delete").url for _ in range(2)] == ["/", "/"]
    assert not Run.objects.exists()


def test_a_worker_removes_a_deleted_runs_folders_and_no_others(record, api, settings, tmp_path):
    settings.DATA_DIR, upkeep = tmp_path, DiskUpkeep()
    first, second, unknown = record().end(), record().end(), uuid.uuid4()
    for kind in KINDS:
        for name in first.id, second.id, unknown:
            (tmp_path / kind / str(name)).mkdir(parents=True)
    for run, left in (first, {second.id, unknown}), (second, {unknown}):
        api.delete(f"/api/v1{run.url}")
        upkeep.round()
        assert {uuid.UUID(path.name) for path in tmp_path.glob("*/*")} == left


def test_no_file_of_the_installation_keeps_a_masked_value_or_a_deleted_runs_words(stack):
    # Search shares a word's start with its neighbour's, so the ends are what is looked for.
    value, words = uuid.uuid4().hex, uuid.uuid4().hex
    spec = {"tools": ["Write"], "workspace": {"source": "empty"}}
    masked = stack.launch([{"say": f"It is {value}."}])
    deleted = stack.launch([call("Write", file_path="notes", content=words * 300)], spec)
    for run in masked, deleted:
        run.wait("succeeded")
    assert stack.items("/search", q=value, limit=9)

    def holders(text):
        paths = [*stack.data_dir.glob("hookboard.db*"), *stack.data_dir.glob(f"*/{deleted.id}/*")]
        return [path for path in paths if text[8:].encode() in _content(path)]

    assert holders(value) and holders(words)
    accepted(stack.api.put("/secrets/STORED_LATE", json={"value": value}))
    accepted(stack.api.delete(f"/runs/{deleted.id}"))
    wait_for(lambda: not holders(value) + holders(words), lambda: holders(value) + holders(words))
    assert masked.events("text")[0]["data"]["text"] == "It is [secret:STORED_LATE]."
    assert stack.items("/search", q="is secret:STORED_LATE", limit=9)


def _content(path):
    try:
        return path.read_bytes() if path.is_file() else b""
    except OSError:
        return b""
