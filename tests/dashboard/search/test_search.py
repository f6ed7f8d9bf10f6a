"""Searching all transcripts, and finding inside a run."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from sessions.models import Event, Passage
from sessions.review.digest import digesting
from sessions.review.search.index import newest_matching


@pytest.fixture
def search(api):
    def ask(q, **filters):
        response = api.get("/api/v1/search", {"q": q, **filters})
        assert response.status_code == 200, response.content
        return response.json()["items"]

    return ask


def marked(hit):
    return [piece["text"] for piece in hit["snippet"] if piece["match"]]


def test_each_part_of_a_transcript_is_found_once_and_links_to_its_card(record, search, signed_in):
    run = record("Feed the heron.")
    run.say("The heron is hungry.")
    run.call("Bash", {"command": "feed heron"}, "One\x1b[1G\x1b[01;31m\x1b[Kheron\x1b(B\x1b[m fed.")
    run.deny("Bash", {"command": "ls"}, reason="Not near the heron.")
    hits = search("heron")
    assert [hit["kind"] for hit in hits] == ["reason", "result", "input", "text", "prompt"]
    for hit in hits:
        address, _, card = hit["url"].partition("#")
        assert f'id="{card}"' in signed_in.get(address).text
        assert marked(hit) == ["heron"]


def test_an_input_is_found_as_it_was_rewritten(record, search):
    run = record()
    call = run.request("Bash", {"command": "npm install"})
    run.decide(call, first_input=call["tool_input"], tool_input={"command": "pnpm install"})
    assert [len(search(q)) for q in ("npm", "pnpm")] == [1, 1]


def test_a_spec_is_searched_under_its_present_name(record, search, api):
    def runs(spec):
        return [hit["snippet"][-1]["text"].strip() for hit in search("heron", spec=spec)]

    record("Heron one", spec="old").end()
    assert runs("old") == ["one"]
    record("Heron two", spec="gone").end()
    assert api.delete("/api/v1/specs/gone").status_code == 204
    renamed = api.put("/api/v1/specs/old", {"name": "gone"}, content_type="application/json")
    assert renamed.status_code == 200
    assert (runs("gone"), runs("old")) == (["two", "one"], [])
    record("Heron three", spec="old")
    assert runs("old") == ["three"]


def test_what_is_typed_is_text_and_never_syntax(record, search):
    run = record()
    run.say("Run rm -rf /srv/app_data NOT now; it's Crème Straße, ПРИВЕТ 東京都の天気 हिन्दी 🚀")
    run.say("Acme™ in Łódź, søren, ılık, CO₂")
    run.say("filler " * 20_000 + "late/path " + "z" * 3000)
    found = {
        '"rm -rf': ["rm", "rf"],
        "“/srv/app_data”": ["srv/app_data"],
        "NOT now*": ["NOT", "now"],
        "it’s \\ & ( %": ["it's"],
        "creme STRASSE": ["Crème", "Straße"],
        "cre\u0300me\xa0": ["Crème"],
        "acme lodz soren ILIK co2": ["Acme", "Łódź", "søren", "ılık", "CO₂"],
        "Acme™ łódź": ["Acme™", "Łódź"],
        "привет": ["ПРИВЕТ"],
        "京都": ["京都"],
        "हिन्दी 🚀": ["हिन्दी", "🚀"],
        "late/path": ["late/path"],
        "z" * 400: ["z" * 3000],
    }
    assert {q: [marked(hit) for hit in search(q)] for q in found} == {
        q: [marks] for q, marks in found.items()
    }
    absent = ["rm OR absent", "app/srv", "words:rm", "sr*", "都京", '"', "-", "' | '", ""]
    assert [q for q in absent if search(q)] == []


def test_passages_that_were_folded_otherwise_are_found_after_the_upgrade(record, search):
    run = record()
    stored = {"Łódź": " łodz ", "\x1b[Kneedle": " kneedle ", "plain lodz": " plain lodz "}
    for text in stored:
        run.say(text)
    digesting.catch_up()
    for passage in Passage.objects.filter(kind="text"):
        Passage.objects.filter(id=passage.pk).delete()
        passage.words = stored[passage.event.data["text"]]
        passage.save(force_insert=True)
    queries = ("łódź", "needle", "kneedle")
    assert [len(search(q)) for q in queries] == [1, 0, 1]

    migration = import_module("sessions.review.search.migrations.0002_fold_again")
    migration.fold_again(apps, connection.schema_editor())
    assert [len(search(q)) for q in queries] == [2, 1, 0]
    assert [marked(hit) for hit in search("lodz")] == [["lodz"], ["Łódź"]]


def test_runs_are_found_by_their_prompt_in_any_case(record, api):
    record("Überprüfe (alles)")
    wanted = [{"q": "überprüfe (A"}, {"q": " alles) "}, {"spec": "tidy "}, {"q": "Über.*"}]
    assert [len(api.get("/api/v1/runs", each).json()["items"]) for each in wanted] == [1, 1, 1, 0]


def test_a_snippet_is_escaped(record, signed_in):
    record().say("<script>alert(1)</script> \u202e")
    page = signed_in.get("/search", {"q": "<script>"}).text
    assert "&lt;<mark>script</mark>&gt;alert(1)" in page
    assert "<script>alert" not in page and "U+202E" in page


def test_filters_narrow_and_pages_do_not_overlap(record, search, api):
    old, new = record("Heron", spec="old"), record("Heron", spec="new")
    Event.objects.filter(run=old.id).update(ts=timezone.now() - timedelta(days=9))
    new.call("Read", {"file_path": "heron"}, "heron")
    filters = [{"spec": "old"}, {"days": 7}, {"tool": "Read"}, {"kind": "result"}, {"run": old.id}]
    assert [len(search("heron", **each)) for each in filters] == [1, 3, 2, 1, 1]
    first = api.get("/api/v1/search", {"q": "heron", "limit": 3}).json()
    assert first["items"] + search("heron", cursor=first["next"]) == search("heron")


def test_a_bad_filter_is_named_and_the_search_is_kept(record, signed_in, api):
    record("Heron")
    for bad in ({"days": "soon"}, {"cursor": "9" * 30}, {"spec": "\0"}):
        page = signed_in.get("/search", {"q": "heron", **bad})
        assert page.status_code == 400
        assert f"<strong>{next(iter(bad))}</strong>" in page.text and "<mark>Heron" in page.text
        assert api.get("/api/v1/search", {"q": "heron", **bad}).status_code in (400, 422)


def test_deleted_events_leave_the_index(record, search):
    record("Heron").say("Another heron")
    assert len(search("heron")) == 2
    Event.objects.filter(type="text").delete()
    assert len(newest_matching([("heron",)], among=range(2**60), limit=9)) == 1


def test_a_call_indexes_nothing_and_a_backlog_is_admitted(record, api, monkeypatch):
    record().call("Bash", {"command": "ls"})
    assert not Passage.objects.exists()
    monkeypatch.setattr(digesting, "BATCH", 1)
    assert [api.get("/api/v1/search?q=ls").json()["complete"] for _ in range(2)] == [False, True]


def test_the_number_of_queries_does_not_grow(record, signed_in):
    def count(path):
        digesting.catch_up()
        with CaptureQueriesContext(connection) as queries:
            signed_in.get(path)
        return len(queries)

    record("Heron").end()
    few = [count("/search?q=heron"), count("/overview?scripted=true")]
    for number in range(3):
        record("Heron", spec=f"spec-{number}").deny("Bash", {"command": "heron"})
    assert [count("/search?q=heron"), count("/overview?scripted=true")] == few


def test_inside_a_run_parts_of_words_match_and_a_call_is_one_hit(record, signed_in):
    run = record("Migrate.")
    record("Migrate another.")
    run.call("Bash", {"command": "make migrations"}, "No migrations.")
    hits = signed_in.get(f"{run.url}/find", {"find": "MIGRAT"}).json()["hits"]
    assert [hit["id"].partition("-")[0] for hit in hits] == ["event", "call"]
    run.deny("Bash", {"command": "ls"}, hook="no-listing")
    for text, count in [("no-list", 1), ("none", 0)]:
        assert len(signed_in.get(f"{run.url}/find", {"find": text}).json()["hits"]) == count


def test_the_events_of_a_call_are_found_by_an_index(record):
    run = record().row
    Event.objects.bulk_create(
        Event(run=run, seq=seq, tool_use_id=f"toolu_{seq}", data={}) for seq in range(10, 1000)
    )
    wanted = run.events.filter(tool_use_id__in=["toolu_1", "toolu_2"])
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE agent_sessions_event")
    assert "events_of_a_call" in wanted.explain()
