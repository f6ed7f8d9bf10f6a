import html
import re
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.runs import lists
from sessions.models import Decision, Run


def walk(client, url, pattern):
    """What matches on each page, following the Older links."""
    page = client.get(url).text
    older = re.search(r'id="older" href="([^"]+)"', page)
    rest = walk(client, url.split("?")[0] + html.unescape(older[1]), pattern) if older else []
    return [list(dict.fromkeys(re.findall(pattern, page))), *rest]


def test_a_new_installation_offers_the_tour_and_it_stays_reachable(signed_in, record):
    page = signed_in.get("/").text
    assert "needs no API key" in page
    assert re.search(r'<form method="post" action="[^"]*tour', page)
    record()
    assert "Take the tour" in signed_in.get("/").text


def test_what_needs_you_comes_first_then_live_runs(signed_in, record):
    record("job-waiting", state="waiting")
    record("job-running")
    record("job-ended").end()
    assert walk(signed_in, "/", r"job-(\w+)") == [["waiting", "running", "ended"]]


def test_a_follow_up_brings_its_run_to_the_top(signed_in, record, monkeypatch):
    monkeypatch.setattr(lists, "PAGE_SIZE", 1)
    first = record("job-first").end()
    record("job-second").end()
    assert "followed up" not in signed_in.get("/").text
    signed_in.post(f"{first.url}/messages", {"text": "Go on."})
    signed_in.post(f"{first.url}/cancel")
    assert walk(signed_in, "/", r"job-(\w+)") == [["first"], ["second"]]
    assert "followed up" in signed_in.get("/").text


def test_the_list_refreshes_faster_while_a_run_is_live(signed_in, record):
    run = record()
    assert "data-live" in signed_in.get("/").text
    run.end()
    assert "data-live" not in signed_in.get("/").text


def test_runs_are_filtered_and_paged(signed_in, record, monkeypatch):
    monkeypatch.setattr(lists, "PAGE_SIZE", 2)
    for number in range(7):
        record(f"job-{number}", spec=f"s{number % 2}").end("failed" if number else "succeeded")
    assert walk(signed_in, "/?spec=s0", r"job-(\d)") == [["6", "4"], ["2", "0"]]
    assert walk(signed_in, "/?spec=s0&state=failed", r"job-(\d)") == [["6", "4"], ["2"]]
    assert "No run matches" in signed_in.get("/?spec=gone").text


def test_denials_are_filtered_and_paged(signed_in, record, monkeypatch):
    monkeypatch.setattr(lists, "PAGE_SIZE", 2)
    first, second = record(), record(spec="other")
    first.call("Read", {"file_path": "file-0"})
    for number in (1, 2, 3):
        first.deny("Read", {"file_path": f"file-{number}"})
    second.deny("Write", {"file_path": "file-4"}, hook="locks")
    assert walk(signed_in, "/denials", r"file-(\d)") == [["4", "3"], ["2", "1"]]
    assert walk(signed_in, "/denials?tool=Read", r"file-(\d)") == [["3", "2"], ["1"]]
    for query in ("hook=locks", "tool=Write", "spec=other", f"run={second.id}"):
        assert walk(signed_in, f"/denials?{query}", r"file-(\d)") == [["4"]]


@pytest.mark.parametrize("today", [datetime(2024, 3, 4), datetime(2024, 3, 10, 23, 59)])
def test_last_week_is_monday_to_sunday(signed_in, api, record, monkeypatch, today):
    moments = ["02-25T23:59", "02-26T00:00", "03-03T23:59", "03-04T00:00"]
    for number, moment in enumerate(moments):
        run = record(f"job-{number}")
        run.deny("Read", {"file_path": f"file-{number}"})
        Decision.objects.filter(run=run.id).update(ts=f"2024-{moment}Z")
        Run.objects.filter(id=run.id).update(created_at=f"2024-{moment}Z")
    monkeypatch.setattr("django.utils.timezone.now", lambda: today.replace(tzinfo=UTC))

    def follow(url, label):
        return html.unescape(re.search(f'href="([^"]+)"[^>]*>{label}<', signed_in.get(url).text)[1])

    days = "since=2024-02-26&until=2024-03-03"
    every = follow(follow("/denials/groups?tool=Read", "Last week"), "Every denial")
    assert walk(signed_in, every, r"file-(\d)") == [["2", "1"]]
    assert follow(every, "Who approved what") == f"/approvals/history?{days}"
    assert walk(signed_in, follow("/", "Last week"), r"job-(\d)") == [["2", "1"]]
    assert walk(signed_in, follow(every, "This week"), r"file-(\d)") == [["3"]]
    listed = api.get(f"/api/v1/denials?{days}").json()["items"]
    assert [each["tool_input"]["file_path"] for each in listed] == ["file-2", "file-1"]


def test_a_denial_links_to_its_card(signed_in, record):
    run = record()
    run.deny("Bash", {"command": "make deploy"}, version=7, reason="Use CI.")
    page = signed_in.get("/denials").text
    for part in ("no-way", "v7", "Use CI.", "make deploy", ">scripted<"):
        assert part in page
    address, card = re.search(rf'href="({run.url}\?at=\d+)#([^"]+)"', page).groups()
    assert f'class="call denied" id="{card}"' in signed_in.get(address).text


@pytest.mark.parametrize(
    "url", ["/?state=odd", "/?before=x", "/?spec=%00", "/denials?before=x", "/denials?run=1"]
)
def test_a_bad_filter_is_named(signed_in, record, url):
    record()
    response = signed_in.get(url)
    name = re.search(r"\?(\w+)", url)[1]
    assert response.status_code == 400
    assert f"<strong>{name}</strong> in the address" in response.text


def test_more_rows_take_no_more_queries(signed_in, record):
    def counts(run):
        for url in ("/", "/denials", run.url):
            with CaptureQueriesContext(connection) as queries:
                assert signed_in.get(url).status_code == 200
            yield len(queries)

    run = record()
    run.deny("Read", {})
    few = list(counts(run))
    for number in range(5):
        run.deny("Read", {})
        other = record(spec=f"s{number}")
        other.deny("Read", {})
        other.end()
    assert list(counts(run)) == few
