"""A follow-up of a run whose workspace is gone, or was never filled."""

import pytest
from django.conf import settings

from sessions.models import Run, Worker
from sessions.runs.attempt_folders import own_workspace

HERE = {"data_folder": settings.DATA_FOLDER_ID, "origin": {"description": "Started"}}


def follow_up(api, run):
    return api.post(f"/api/v1{run.url}/messages", {"text": "Go on."}, "application/json")


@pytest.mark.parametrize("where", ["here", "in place", "elsewhere"])
def test_a_restored_run_resumes_only_once_its_workspace_is_back(
    record, api, settings, tmp_path, where
):
    settings.WORKSPACE_ROOTS = [tmp_path.resolve()]
    run = record(restored=True, in_place=where == "in place", **HERE).end()
    folder = tmp_path.resolve() / "work" if where == "in place" else own_workspace(run.id)
    Run.objects.update(workspace=str(folder))
    if where == "elsewhere":
        Run.objects.update(data_folder="far")

    refused = follow_up(api, run)
    assert (refused.status_code, run.row.state, run.row.attempts.count()) == (409, "succeeded", 1)

    folder.mkdir(parents=True)
    Worker.objects.create(name="far:1", slots=1, has_credentials=True, data_folder="far")
    follow_up(api, run)
    assert run.row.state == "queued"
