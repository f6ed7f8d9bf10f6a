from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from sessions.models import DenialGroup, Passage, Run
from sessions.review.digest import digesting
from sessions.upkeep import retention
from sessions.worker.disk_use import KINDS, remove_old_folders


@pytest.fixture
def aged(record):
    def make(days, word, **fields):
        run = record(**fields)
        run.say(f"About {word}.")
        run.deny("Bash", {"command": word})
        run.end()
        Run.objects.filter(id=run.id).update(ended_at=timezone.now() - timedelta(days=days))
        return run

    return make


def test_decisions_outlive_transcripts_and_pages_say_so(aged, record, settings, api, signed_in):
    recent, old, ancient, live = aged(1, "ant"), aged(40, "bee"), aged(400, "cat"), record()
    digesting.catch_up()
    retention.remove_old()
    assert ancient.row.events.exists(), "off by default"

    uncounted = aged(40, "dog")
    settings.KEEP_TRANSCRIPTS, settings.KEEP_DECISIONS = timedelta(30), timedelta(365)
    retention.remove_old()
    runs = [run.row for run in (recent, old, ancient, live, uncounted)]
    assert [run.events.exists() for run in runs] == [True, False, False, True, True]
    assert [run.messages.exists() for run in runs] == [True, False, False, True, True]
    assert [run.decisions.count() for run in runs] == [1, 1, 0, 0, 1]
    assert not Passage.objects.filter(words__contains="bee").exists()
    assert sorted(DenialGroup.objects.values_list("shape", flat=True)) == ["ant", "bee", "dog"]

    explanation = reverse("explain", args=[old.row.decisions.get().pk])
    page = signed_in.get(old.url).text
    assert "Its decisions are kept" in page
    assert explanation in page
    page = signed_in.get(ancient.url).text
    assert "only its summary is left" in page and "Its denials were removed" in page
    assert "transcript.jsonl" not in page
    downloads = (api.get(f"/api/v1{run.url}/transcript.jsonl") for run in (old, ancient))
    assert [download.status_code for download in downloads] == [200, 404]
    assert "were removed" in signed_in.get(f"{old.url}/changes").text
    group = DenialGroup.objects.get(shape="bee")
    for path in (f"{old.url}/files", "/denials", f"/denials/groups/{group.pk}", explanation, "/"):
        assert signed_in.get(path, follow=True).status_code == 200, path
    assert api.get(f"/api/v1/runs/{old.id}/denials").json()["items"][0]["tool_name"] == "Bash"
    refused = api.post(f"/api/v1{old.url}/messages", {"text": "Go."}, "application/json")
    assert (refused.status_code, "retention" in refused.json()["detail"]) == (409, True)


def test_a_group_counts_only_the_denials_that_are_left(aged, settings, api):
    aged(40, "ant", spec="old")
    aged(40, "ant")
    path = f"/denial-groups/{DenialGroup.objects.get().pk}"
    api.put(f"/api/v1{path}/review", {"review": "right"}, "application/json")
    kept = aged(1, "ant", scripted=False).row.decisions.get()
    digesting.catch_up()
    settings.KEEP_TRANSCRIPTS = settings.KEEP_DECISIONS = timedelta(30)
    retention.remove_old()

    group = DenialGroup.objects.get()
    assert group.since_review == 1
    for totals in (group, group.tallies.get()):
        assert (totals.count, totals.scripted, totals.gave_up, totals.first_at) == (
            1,
            0,
            1,
            kept.ts,
        )
    assert api.get("/api/v1/denial-groups?spec=old").json()["items"] == []


def test_a_worker_removes_only_its_own_folders_of_old_runs(aged, settings, tmp_path):
    settings.DATA_DIR, settings.KEEP_WORKSPACES = tmp_path / "data", timedelta(7)
    project = tmp_path / "project"
    project.mkdir(0o755)
    (project / "kept.txt").touch()
    recent, old = aged(1, "ant"), aged(8, "bee", in_place=True, workspace=str(project))
    linked = aged(8, "cat")
    for kind in KINDS:
        for run in (recent, old):
            inner = settings.DATA_DIR / kind / str(run.id) / "inner"
            inner.mkdir(parents=True)
            (inner / "link").symlink_to(project)
            inner.chmod(0o500 if run is old else 0o700)
        (settings.DATA_DIR / kind / str(linked.id)).symlink_to(project)
    retention.remove_old()
    remove_old_folders()
    assert [path.name for path in settings.DATA_DIR.glob("*/*")] == [str(recent.id)] * len(KINDS)
    assert (project / "kept.txt").exists()
    assert project.stat().st_mode & 0o777 == 0o755
    assert old.row.events.exists()
