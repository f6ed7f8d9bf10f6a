import html
import re
from datetime import UTC, datetime

import pytest

from dashboard.denials import views
from sessions.models import Decision, Run
from tests.dashboard.runs.test_lists import walk


def test_denials_are_filtered_and_paged(signed_in, record, monkeypatch):
    monkeypatch.setattr(views, "PAGE_SIZE", 2)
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
