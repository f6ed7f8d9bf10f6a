"""What keeps pages quick as the record grows. tests/benchmarks times them."""

import secrets

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.accounts.models import User
from dashboard.runs import entries
from sessions.models import Passage
from sessions.review.denials.services import DenialFilter, find_denials
from sessions.review.digest.digesting import digest
from sessions.review.search.index import newest_matching

PAGES = [
    "/",
    "/?spec=tidy&state=succeeded",
    "/denials",
    "/denials?tool=Bash&spec=tidy&since=2020-01-01",
    "/denials/groups",
    "/denials/groups?agent=main&sort=count",
    "/overview?scripted=true",
    "/overview?scripted=true&days=364&spec=tidy",
    "/search?q=heron",
    "/search?q=heron&spec=tidy&kind=input&days=7",
    "/api/v1/denial-groups?spec=tidy",
]


def test_more_runs_and_denials_take_no_more_queries(signed_in, api, record):
    def add(number, spec):
        run = record("Heron", spec=spec)
        run.deny("Bash", {"command": "heron"}, hook=f"hook-{number}")
        run.end()

    def count(address):
        with CaptureQueriesContext(connection) as queries:
            assert (api if "/api/" in address else signed_in).get(address).status_code == 200
        return len(queries)

    def counts():
        digest(1000)
        return {address: count(address) for address in PAGES}

    add(0, "tidy")
    counts()  # A token's first use is written down.
    few = counts()
    for number, spec in enumerate(["tidy", "tidy", "other"], 1):
        add(number, spec)
    assert counts() == few


def test_a_longer_run_opens_with_no_more_queries_or_cards(signed_in, record, monkeypatch):
    monkeypatch.setattr(entries, "WINDOW", 12)
    run = record()

    def after(calls):
        for _ in range(calls):
            run.call("Read", {"file_path": "notes"})
        with CaptureQueriesContext(connection) as queries:
            page = signed_in.get(run.url).text
        return len(queries), page.count('class="call allowed"')

    queries, cards = after(5)
    assert cards == 2
    assert after(10) == (queries, cards)


@pytest.mark.parametrize(
    ("filters", "index"), [({}, "denials"), ({"tool": "Bash"}, "denials_of_a_tool")]
)
def test_listing_denials_reads_no_allowed_call(db, filters, index):
    if connection.vendor == "postgresql":  # Its planner sees that the table is empty.
        connection.cursor().execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off")
    plan = (
        find_denials(query=DenialFilter(**filters), viewer=User(role="admin"))
        .order_by("-id")
        .explain()
    )
    assert index in plan.split()


def test_search_finds_old_passages_behind_many_that_do_not_match(record):
    event = record().row.events.earliest("seq")
    rows = Passage.objects.bulk_create(
        Passage(event=event, ts=event.ts, facets="", words=f" {word} ")
        for word in ["heron", "heron", *["stork"] * 2000, "heron"]
    )
    found = [newest_matching([("heron",)], among=range(2**62), limit=n) for n in (1, 2, 9)]
    first, second, *_, last = (row.pk for row in rows)
    assert found == [[last], [last, second], [last, second, first]]


def test_a_made_up_tool_of_any_length_is_denied_on_record_and_found(record):
    run, name = record(), secrets.token_hex(5000)
    for ending in "ab":
        run.deny(name + ending, {})
    found = find_denials(query=DenialFilter(tool=f"{name}b"), viewer=User(role="admin"))
    assert [denial.tool_name for denial in found] == [f"{name}b"]
