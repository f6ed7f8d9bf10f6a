import json
import uuid

import pytest
from asgiref.sync import async_to_sync

from sessions.models import Decision, Event, Run


def decide(run, verdict, hook="file_scope", tool="Write", **fields):
    return Decision.objects.create(
        run=run,
        attempt=run.latest_attempt(),
        seq=run.decisions.count() + 10,
        verdict=verdict,
        hook=hook,
        reason="Not there.",
        source="hook",
        tool_name=tool,
        mode="guided",
        masked=False,
        **{"steps": [], "disk": {}, "tool_input": {"file_path": "/a"}, **fields},
    )


@async_to_sync
async def chunks_of(response):
    return [chunk async for chunk in response.streaming_content]


def test_a_launched_run_shows_its_frozen_chain_and_why_it_waits(send):
    for name in ("own", "added"):
        send("PUT", f"/hooks/{name}", {"kind": "audit_log"}, expect=201)
    send("PUT", "/specs/demo", {"script": [], "hooks": ["own"]}, expect=201)
    run = send("POST", "/runs", {"spec": "demo", "prompt": "Go.", "hooks": ["added"]}, expect=201)
    send("PUT", "/hooks/own", {"kind": "audit_log", "description": "Later"})

    assert send("GET", f"/runs/{run['id']}") == run
    shown = [run[key] for key in ("state", "error", "cost_usd", "scripted", "denial_count")]
    assert shown == ["queued", None, None, True, 0]
    assert "hookboard worker" in run["queued_reason"]
    assert [entry["builtin"] for entry in run["chain"]] == [True] * 7 + [False] * 2
    assert [entry["name"] for entry in run["chain"][:2]] == ["transcript", "file_scope"]
    hooks = [(entry["name"], entry["version"], entry["tighten_only"]) for entry in run["chain"][7:]]
    assert hooks == [("own", 1, False), ("added", 1, True)]


def test_a_launch_names_what_is_wrong(send, wrong_fields):
    send("PUT", "/specs/demo", {"script": []}, expect=201)
    assert "spec" in wrong_fields("POST", "/runs", {"spec": "none", "prompt": "Go."})
    assert "prompt" in wrong_fields("POST", "/runs", {"spec": "demo", "prompt": " "})
    assert "hooks" in wrong_fields("POST", "/runs", {"spec": "demo", "prompt": "a", "hooks": ["x"]})
    assert send("GET", "/runs")["items"] == []


def test_the_tour_is_a_scripted_run(send):
    run = send("POST", "/tour", expect=201)
    assert (run["spec"], run["scripted"]) == ("tour", True)


def test_a_run_is_cancelled_once(send, launch):
    run = launch()
    assert send("POST", f"/runs/{run.id}/cancel")["state"] == "cancelled"
    send("POST", f"/runs/{run.id}/cancel", expect=409)


def test_runs_are_filtered(send, launch, wrong_fields):
    old, new = launch("one", "Mend 100% of it"), launch("two", "Mend 100 things")
    Run.objects.filter(id=old.id).update(state="failed", denial_count=2, scripted=False)

    def found(**query):
        return [uuid.UUID(run["id"]) for run in send("GET", "/runs", **query)["items"]]

    assert found() == found(state=["failed", "queued"]) == [new.id, old.id]
    for query in ({"state": "failed"}, {"spec": "one"}, {"q": "100%"}, {"denied": "true"}):
        assert found(**query) == [old.id]
    assert found(denied="false") == found(scripted="true") == [new.id]
    assert "state.0" in wrong_fields("GET", "/runs", state="done")


def test_events_follow_the_number_given(send, launch):
    run = launch()
    events = send("GET", f"/runs/{run.id}/events")["items"]
    assert events == [event.frame() for event in run.events.order_by("seq")]
    assert [event["seq"] for event in events] == [1, 2]
    assert send("GET", f"/runs/{run.id}/events", after=1)["items"] == events[1:]


def test_denials_are_listed_per_run_and_across_runs(send, launch):
    one, two = launch("one"), launch("two")
    decide(one, "allow")
    denied = decide(one, "deny")
    stopped = decide(one, "stop", "halt", "Bash", version=3, agent_id="a1", agent_type="tester")
    other = decide(two, "deny")

    def found(path, **query):
        return [denial["id"] for denial in send("GET", path, **query)["items"]]

    assert found(f"/runs/{one.id}/denials") == [denied.id, stopped.id]
    assert found("/denials") == [other.id, stopped.id, denied.id]
    assert found("/denials", spec="two") == [other.id]
    assert found("/denials", tool="Bash") == [stopped.id]
    [shown] = send("GET", "/denials", hook="halt")["items"]
    expected = {"verdict": "stop", "version": 3, "run_id": str(one.id), "agent_type": "tester"}
    assert shown.items() >= {**expected, "tool_input": {"file_path": "/a"}}.items()


def test_the_transcript_is_an_attachment_sent_in_pieces(api, launch):
    run = launch()
    for _ in range(3):
        decide(run, "allow", tool_input={"content": "é" * 70_000})
    response = api.get(f"/api/v1/runs/{run.id}/transcript.jsonl")
    assert response["Content-Disposition"] == 'attachment; filename="transcript.jsonl"'
    assert response["X-Content-Type-Options"] == "nosniff"
    lines = [json.loads(chunk) for chunk in chunks_of(response)]
    assert [line["input"] for line in lines] == [{"content": "é" * 70_000}] * 3


def test_only_a_run_with_an_audit_hook_has_an_audit_log(api, send, launch):
    assert "audit_log" in send("GET", f"/runs/{launch().id}/audit.log", expect=404)["detail"]
    send("PUT", "/hooks/log", {"kind": "audit_log"}, expect=201)
    run = launch("audited", hooks=["log"])
    note = {"what": "audit", "hook": "log", "version": 1, "event": "PostToolUse", "observe": False}
    Event.objects.create(run=run, seq=3, type="hook", data={**note, "tool_name": "Grep"})
    [text] = chunks_of(api.get(f"/api/v1/runs/{run.id}/audit.log"))
    assert b"Grep" in text
    Run.objects.update(transcript_removed=True)
    assert "retention" in send("GET", f"/runs/{run.id}/audit.log", expect=404)["detail"]


@pytest.mark.parametrize("run_id", [uuid.UUID(int=1), "latest", "%00"])
def test_an_unknown_run_is_not_found(send, run_id):
    for part in ("", "/events", "/denials", "/transcript.jsonl", "/audit.log"):
        assert "no run" in send("GET", f"/runs/{run_id}{part}", expect=404)["detail"]
    send("POST", f"/runs/{run_id}/cancel", expect=404)
