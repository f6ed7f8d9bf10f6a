"""Which worker a run is for, and what is said meanwhile."""

import json
import logging
from datetime import timedelta

import pytest
from django.utils import timezone

from hooks_registry.errors import Invalid
from sessions.base import keys, log_masking, presence
from sessions.models import Run, Worker
from sessions.worker.attempt.workspace import check_workspace


def worker(name, **fields):
    return Worker.objects.create(name=name, has_credentials=True, **{"slots": 1} | fields)


def test_runs_that_must_wait_hold_up_no_others(record):
    worker("a:1", data_folder="a")
    worker("b:1", data_folder="b", busy=1)
    worker("c:1", data_folder="c", draining=True)
    places = [{"queue": "gpu"}, {"data_folder": "b"}, {"data_folder": "c"}, {}, {}]
    runs = [record(started=False, **place).row for place in places]
    assert list(presence.placeable(runs)) == [runs[3]]
    reasons = [presence.why_queued(run) for run in runs]
    assert reasons[0].endswith("hookboard worker --queue gpu")
    assert "taken on b:1, which holds its workspace" in reasons[1]
    assert "c:1. It is shutting down" in reasons[2]


def test_folders_are_checked_here_only_if_the_workers_are_here(api):
    def post(route, **body):
        return api.post(f"/api/v1/{route}", body, content_type="application/json")

    spec = {"name": "far", "script": "tour", "workspace": {"source": "in_place", "path": "/far/x/"}}
    worker("here:1")
    assert post("workspace-roots", path="/far").status_code == 422
    worker("there:1", data_folder="there", queues=["far"])
    assert post("workspace-roots", path="far").status_code == 422
    assert post("workspace-roots", path="/far").status_code == 201
    assert "There is no folder at /far/x" in post("specs", **spec).json()["detail"]
    assert post("specs", **spec, queue="far").status_code == 201
    assert post("runs", spec="far", prompt="Go.").json()["workspace"] == "/far/x"
    with pytest.raises(Invalid, match="There is no folder at /far/x"):
        check_workspace(Run.objects.get())


def test_the_page_and_the_api_show_workers_and_queues(api, signed_in, record, settings):
    keys.publish_keys()
    assert keys.key_problem() == ""
    settings.SECRET_KEY, usual = "another", settings.SECRET_KEY
    worker("a:1", key_problem=keys.key_problem())
    settings.SECRET_KEY = usual
    worker("b:1", slots=4, busy=1, queues=["gpu"])
    worker("c:1", heartbeat_at=timezone.now() - timedelta(minutes=1))
    record(started=False)
    workers, queues = (api.get(f"/api/v1/{x}").json()["items"] for x in ("workers", "queues"))
    assert [each["status"] for each in workers] == ["wrong_keys", "online", "silent"]
    found = [(each["name"], each["free_slots"], each["queued"]) for each in queues]
    assert found == [("default", 0, 1), ("gpu", 3, 0)]
    assert "differ in HOOKBOARD_SECRET_KEY," in queues[0]["queued_reason"]
    page = signed_in.get("/settings/workers").text
    assert all(text in page for text in ("Wrong keys", "1 of 4", "Silent"))


def test_a_json_line_masks_a_secret_that_escaping_would_change():
    secret = 'pä"ss\\word-4711'
    log_masking.learn({"ODD": secret})
    fault = (ValueError, ValueError(secret), None)
    record = logging.LogRecord("sessions", logging.ERROR, "", 0, "Got %s", (secret,), fault)
    line = log_masking.JsonFormatter().format(record)
    assert "4711" not in line
    assert all("ODD" in json.loads(line)[field] for field in ("message", "exception"))
