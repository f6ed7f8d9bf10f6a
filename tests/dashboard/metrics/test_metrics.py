"""What a scrape of /metrics says, as Prometheus's own parser reads it."""

from datetime import timedelta

from django.db.models import F
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from dashboard.accounts.models import User
from dashboard.accounts.services import create_token
from sessions.configuration.specs import create_spec
from sessions.models import Approval, Event, Worker
from sessions.record.events import StateChanged, Usage
from sessions.specs.definition import SpecDefinition
from sessions.upkeep.run_deletion import delete_run

ODD_NAME = 'a "b"\\\nup 1'


def scrape(client):
    """Each value by its name, and then its labels' values in the order of their names."""
    return {
        (each.name.removeprefix("hookboard_"), *dict(sorted(each.labels.items())).values()): (
            each.value
        )
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for each in family.samples
    }


def steps(*times):
    step = {"hook": "a", "version": 1, "verdict": None, "reason": "", "new_input": None}
    step |= {"context": "", **dict.fromkeys(("end_turn", "observe", "again", "fault"), False)}
    return [step | {"ms": ms} for ms in times]


def test_a_scrape_counts_each_thing_once_and_deleting_a_run_lowers_no_counter(record, api, admin):
    run = record(started=False)
    Event.objects.update(ts=F("ts") - timedelta(seconds=100))
    run.start()
    run.call("Read", {}, steps=steps(1, 3))
    run.deny("Bash", {}, hook=ODD_NAME, steps=steps(2000))
    run.store.append(StateChanged(state="waiting"), StateChanged(state="running"))
    for cost in (0.25, 0.75):
        run.store.store_usage(Usage(cost_usd=cost, input_tokens=1, output_tokens=1))
        scrape(api)
    run.end("failed")
    queued = record(started=False, queued_at=timezone.now() - timedelta(hours=1))
    Approval.objects.create(run_id=queued.id, tool_input={}, asks=[], deadline=timezone.now())
    Worker.objects.create(name="a", slots=4, busy=1, has_credentials=True)
    Worker.objects.create(name="b", slots=2, busy=1, has_credentials=True, draining=True)
    long_ago = timezone.now() - timedelta(hours=1)
    Worker.objects.create(name="gone", slots=8, has_credentials=True, heartbeat_at=long_ago)
    expected = {
        ("runs", "tidy", "queued"): 1,
        ("runs", "tidy", "running"): 0,
        ("runs_ended_total", "tidy", "failed"): 1,
        ("runs_ended_total", "tidy", "lost"): 0,
        ("decisions_total", "", "hook", "tidy", "allow"): 1,
        ("decisions_total", ODD_NAME, "hook", "tidy", "deny"): 1,
        ("queue_wait_seconds_bucket", "60.0", "tidy"): 0,
        ("queue_wait_seconds_bucket", "300.0", "tidy"): 1,
        ("queue_wait_seconds_count", "tidy"): 1,
        ("judging_seconds_bucket", "0.0025", "tidy"): 0,
        ("judging_seconds_bucket", "0.005", "tidy"): 1,
        ("judging_seconds_bucket", "+Inf", "tidy"): 2,
        ("judging_seconds_sum", "tidy"): 2.004,
        ("approvals_waiting", "tidy"): 1,
        ("cost_usd_total", "tidy"): 0.75,
        ("workers",): 2,
        ("worker_slots", "free", "a"): 3,
        ("worker_slots", "busy", "a"): 1,
        ("worker_slots", "closed", "b"): 1,
    }
    before = scrape(api)
    delete_run(run_id=run.id, author=admin)
    for found in (before, scrape(api)):
        assert {key: found.get(key) for key in expected} == expected
        assert found["oldest_queued_seconds", "tidy"] >= 3600 and ("up",) not in found


def test_a_scrape_needs_a_token_and_holds_only_the_specs_that_its_owner_sees(record, api, admin):
    hidden = {"name": "hidden", "script": "tour", "access": {"view": []}}
    create_spec(definition=SpecDefinition.parse(hidden), author=admin)
    record().end()
    token = create_token(user=User.objects.create(username="prometheus"))
    viewer = Client(headers={"Authorization": f"Bearer {token}"})
    before = scrape(viewer)
    record(spec="hidden").deny("Bash", {})
    assert scrape(viewer) == before and before["runs_ended_total", "tidy", "succeeded"] == 1
    assert scrape(api)["runs", "hidden", "running"] == 1
    assert Client().get("/metrics").status_code == 401
