"""Days are the reader's own."""

import html
import re
from datetime import date, datetime, timedelta
from unittest.mock import patch

import pytest
from playwright.sync_api import expect

from dashboard.server.middleware import COOKIE
from sessions.base.days import Days
from tests.support.forms import entries_of

# Sunday in UTC. In Kathmandu, the first is on Sunday and the second on Monday.
BEFORE_MIDNIGHT = datetime.fromisoformat("2026-03-15T18:14Z")
AFTER_MIDNIGHT = datetime.fromisoformat("2026-03-15T18:16Z")


@pytest.fixture
def reader(signed_in, record):
    for moment in (BEFORE_MIDNIGHT, AFTER_MIDNIGHT):
        # Models' defaults hold `timezone.now` itself.
        with patch("django.utils.timezone.datetime", **{"now.return_value": moment}):
            run = record(scripted=False, created_at=moment)
            run.deny("Bash", {"command": "ls"})
            run.end()
    signed_in.cookies[COOKIE] = "Asia/Kathmandu"
    with patch("django.utils.timezone.now", return_value=AFTER_MIDNIGHT):
        yield signed_in


def test_last_week_ends_at_the_readers_midnight(reader):
    [link] = re.findall(r'href="([^"]+)"[^>]*>Last week', reader.get("/").text)
    week = html.unescape(link)
    assert week == "/?since=2026-03-09&until=2026-03-15"
    page = reader.get(week).text
    assert page.count('"run-row"') == 1 and "Asia/Kathmandu" in page
    assert len(reader.get(f"/api/v1/denials{week[1:]}").json()["items"]) == 1
    [group] = reader.get(f"/api/v1/denial-groups{week[1:]}").json()["items"]
    assert group["count"] == 1


def test_charts_count_by_the_readers_days_and_a_program_keeps_utc(reader, api):
    def counts(client, **zone):
        [group] = client.get("/api/v1/denial-groups", zone).json()["items"]
        overview = client.get("/api/v1/overview", {"days": 2, **zone}).json()
        assert overview["runs"][0]["values"] == overview["denials"][0]["values"]
        assert overview["runs"][0]["values"] == group["trend"][-2:]
        return overview["starts"][-1], group["trend"][-2:]

    assert counts(reader) == counts(api, time_zone="asia/kathmandu") == ("2026-03-16", [1, 1])
    assert counts(api) == ("2026-03-15", [0, 2])
    assert api.get("/api/v1/overview?time_zone=Mars").status_code == 422


@pytest.mark.parametrize(("sent", "zone"), [("Europe/Berlin",) * 2, ("../etc/passwd", "UTC")])
def test_a_new_schedule_starts_in_the_readers_zone(signed_in, sent, zone):
    signed_in.cookies[COOKIE] = sent
    assert entries_of(signed_in.get("/schedules/-/new").text)["time_zone"] == [zone]


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Berlin", "2027-03-28", 23),
        ("America/Santiago", "2026-04-04", 25),
        ("Pacific/Auckland", date.min, 24),
        ("America/Denver", date.max, 24),
    ],
)
def test_a_day_is_as_long_as_its_clocks_make_it(zone, day, hours):
    first, last = Days(since=day, until=day, time_zone=zone).moments("at").values()
    assert last + timedelta.resolution - first == timedelta(hours=hours)


@pytest.mark.slow
def test_the_first_page_that_a_browser_opens_is_in_its_zone(new_page, stack, session_cookies):
    page = new_page(stack, timezone_id="America/Los_Angeles")
    page.context.add_cookies(session_cookies)
    page.goto("/schedules/-/new")
    expect(page.get_by_label("Time zone")).to_have_value("America/Los_Angeles")
