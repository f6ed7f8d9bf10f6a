import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.runs import views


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
    monkeypatch.setattr(views, "PAGE_SIZE", 1)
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
    monkeypatch.setattr(views, "PAGE_SIZE", 2)
    for number in range(7):
        record(f"job-{number}", spec=f"s{number % 2}").end("failed" if number else "succeeded")
    assert walk(signed_in, "/?spec=s0", r"job-(\d)") == [["6", "4"], ["2", "0"]]
    assert walk(signed_in, "/?spec=s0&state=failed", r"job-(\d)") == [["6", "4"], ["2"]]
    assert "No run matches" in signed_in.get("/?spec=gone").text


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
