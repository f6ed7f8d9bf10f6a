from datetime import datetime, timedelta
from itertools import islice

import pytest

from sessions.automation.schedules.firing import fire_due
from sessions.models import Delivery, LogEntry, Run, Schedule, Spec, Webhook, cron
from sessions.runs.budgets import add_spending

HOUR = timedelta(hours=1)


@pytest.fixture
def due(post, spec):
    """The first time of an hourly schedule."""
    assert post("/schedules", name="hourly", spec="nightly", cron="@hourly").status_code == 201
    return Schedule.objects.get().next_at


def past(api):
    return api.get("/api/v1/schedules/hourly/times").json()["items"][::-1]


@pytest.mark.parametrize(
    ("expression", "after", "wanted"),
    [
        ("30 2 * * *", "2027-03-27T12:00Z", ["28 01:00", "29 00:30"]),
        ("30 2 * * *", "2027-10-30T12:00Z", ["31 00:30", "01 01:30"]),
        ("30 2 * * *", "2027-10-31T01:10Z", ["01 01:30", "02 01:30"]),
        ("30 * * * *", "2027-10-31T00:10Z", ["31 00:30", "31 01:30"]),
    ],
)
def test_a_clock_change_neither_drops_nor_doubles_a_time(expression, after, wanted):
    times = cron.times(expression, "Europe/Berlin", datetime.fromisoformat(after))
    assert [f"{time:%d %H:%M}" for time in islice(times, 2)] == wanted


def test_the_change_log_tells_disabling_from_enabling(signed_in, due):
    for enabled, detail in (("false", "disabled"), ("true", "enabled")):
        signed_in.post("/schedules/hourly/switch", {"enabled": enabled})
        assert LogEntry.objects.latest("id").detail == detail


def test_a_time_fires_once_and_not_over_a_live_run(api, post, due):
    for now in (due - timedelta(seconds=1), due, due, due + HOUR):
        fire_due(now)
    run = Run.objects.get()
    assert (run.prompt, str(run.author)) == ("Look.", "admin")
    post(f"/runs/{run.id}/cancel")
    fire_due(due + 2 * HOUR + timedelta(minutes=4))
    assert [time["skipped"] for time in past(api)] == [None, "overlap", None]
    assert str(run.id) in past(api)[1]["reason"]


@pytest.mark.parametrize(("minutes", "more", "runs"), [(1, 2, 1), (30, 3, 0)])
def test_times_missed_while_down_are_reported_and_not_made_up(api, due, minutes, more, runs):
    fire_due(due + 3 * HOUR + timedelta(minutes=minutes))
    assert past(api)[0]["skipped"] == "down" and f"the {more} after it" in past(api)[0]["reason"]
    assert Run.objects.count() == runs
    assert Schedule.objects.get().next_at == due + 4 * HOUR


def test_a_schedule_follows_its_specs_new_name_and_is_named_before_a_delete(signed_in, api, due):
    body = api.get("/api/v1/specs/nightly").json() | {"name": "daily"}
    assert api.put("/api/v1/specs/nightly", body, "application/json").status_code == 200
    fire_due(due)
    assert Run.objects.get().spec.name == "daily"
    assert 'href="/schedules/hourly"' in signed_in.get("/specs/daily/delete").text


def test_a_schedule_can_be_put_back_as_it_was_read(api, due):
    read = api.get("/api/v1/schedules/hourly").json() | {"prompt": "Look again."}
    saved = api.put("/api/v1/schedules/hourly", read, "application/json").json()
    assert saved == read | {"revision": saved["revision"]}


def test_each_other_skip_gives_its_reason(api, signed_in, admin, spec, due):
    Webhook.objects.create(name="ops", events=["schedule.skipped"])
    people = type(admin).objects
    add_spending(spec.pk, 1)
    fire_due(due)
    Spec.objects.update(archived_at=due)
    fire_due(due + HOUR)
    people.update(role="viewer")
    fire_due(due + 2 * HOUR)
    people.update(role="admin", is_active=False)
    fire_due(due + 3 * HOUR)
    people.update(is_active=True)
    assert [time["skipped"] for time in past(api)] == ["budget", "refused", "author", "author"]
    assert (Run.objects.count(), Delivery.objects.count()) == (0, 4)
    for path in ("/schedules", "/schedules/hourly"):
        assert "admin, was removed" in signed_in.get(path).text
    assert api.post("/api/v1/schedules/hourly/disable").status_code == 200


def test_a_disabled_schedule_neither_fires_nor_reports(api, post, due):
    assert post("/schedules/hourly/disable").json()["next_times"] == []
    fire_due(due + HOUR)
    assert past(api) == []
    assert len(post("/schedules/hourly/enable").json()["next_times"]) == 5


def test_timing_is_taken_as_typed_or_refused_by_field(post, spec):
    body = {"name": "a", "spec": "nightly", "cron": ' "0  9 * * mon-fri"\n'}
    made = post("/schedules", **body, time_zone=" america/new york").json()
    assert (made["cron"], made["time_zone"]) == ("0 9 * * mon-fri", "America/New_York")
    assert post("/schedules", **body).status_code == 409
    crons = ("* * * * * *", "61 * * * *", "0 0 31 2 *", "*/0 * * * *", "² * * * *", "")
    wrong = [("time_zone", "../etc"), ("spec", "gone"), *(("cron", text) for text in crons)]
    for field, value in wrong:
        refused = post("/schedules", **body | {"name": "b", field: value})
        assert [error["field"] for error in refused.json()["errors"]] == [field]


def test_the_form_keeps_what_was_typed(signed_in, spec):
    form = {"name": "a", "spec": "nightly", "prompt": "<b>Mine", "cron": "9am", "enabled": "true"}
    refused = signed_in.post("/schedules/-/new", form)
    assert refused.status_code == 422 and "&lt;b&gt;Mine" in refused.text
    made = signed_in.post("/schedules/-/new", form | {"cron": "0 9 * * *"}, follow=True)
    assert "09:00 UTC" in made.text
    signed_in.post("/schedules/a/delete")
    assert not Schedule.objects.exists()
