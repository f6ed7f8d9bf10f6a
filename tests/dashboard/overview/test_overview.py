"""The Overview's sums and charts."""

import html
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.overview.charts import Layer, ceiling, chart
from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.hooks import create_hook
from sessions.models import Approval, Event
from sessions.record import events
from sessions.runs.approvals.lifecycle import close_approval
from sessions.runs.conversation import NewMessage, send_message


@pytest.fixture
def overview(api):
    return lambda **period: api.get("/api/v1/overview", period).json()


def totals(series):
    return {each["name"]: each["total"] for each in series if each["total"]}


def spend(run, cost):
    run.store.append(events.Usage(cost_usd=cost, input_tokens=1, output_tokens=1))


def test_totals_follow_the_period_the_spec_and_scripted(record, overview, signed_in):
    old = record(spec="old", scripted=False).end("failed")
    Event.objects.filter(run=old.id).update(ts=timezone.now() - timedelta(days=7))
    run = record(scripted=False)
    run.deny("Bash", {"command": "ls"})
    run.deny("Bash", {"command": "ls"}, hook=None, source="otherwise")
    run.end()
    record().end("stopped")
    assert totals(overview(days=7)["runs"]) == {"succeeded": 1}
    assert overview(days=8)["runs"][1]["values"] == [1, 0, 0, 0, 0, 0, 0, 0]
    assert totals(overview(days=364, spec="old")["runs"]) == {"failed": 1}
    assert totals(overview(days=1, scripted=True)["runs"]) == {"succeeded": 1, "stopped": 1}
    assert totals(overview()["denials"]) == {"no-way": 1, "@otherwise": 1}
    page = signed_in.get("/overview").text
    assert "1 scripted run is left out" in page and "/denials?hook=no-way" in page
    assert signed_in.get("/overview?days=0").status_code == 400


def test_a_legend_links_to_as_many_as_it_counts(record, signed_in):
    long_ago = timezone.now() - timedelta(days=100)
    old = record(scripted=False, created_at=long_ago).end("failed")
    Event.objects.filter(run=old.id).update(ts=long_ago)
    for run in (record(scripted=False), record()):
        run.deny("Bash", {"command": "ls"})
        run.end("failed")
    for query, count in {"days=7": 1, "days=7&scripted=true": 2}.items():
        page = signed_in.get(f"/overview?{query}").text
        links = dict(re.findall(r'href="([^"]+)">(Failed|no-way)</a>', page))
        lists = [signed_in.get(html.unescape(link)).text for link in links]
        assert [len(re.findall('"(run|denial)-row"', each)) for each in lists] == [count, count]


def test_a_follow_up_replaces_the_ending_and_adds_only_its_own_cost(record, overview, admin):
    run = record(session_id="kept")
    spend(run, 0.25)
    run.end("failed")
    assert totals(overview(scripted=True)["runs"]) == {"failed": 1}
    send_message(run_id=run.id, message=NewMessage(text="Again."), author=admin)
    run.start()
    spend(run, 0.75)
    run.end()
    found = overview(scripted=True)
    assert (totals(found["runs"]), found["cost_usd"]["total"]) == ({"succeeded": 1}, 0.75)


def test_waits_count_answers_and_expiries_but_not_withdrawals(record, overview):
    run, now = record(scripted=False), timezone.now()
    asked = {"run_id": run.id, "tool_input": {}, "asks": [], "deadline": now}
    waits = {"approved": 20, "rejected": 400, "expired": 900, "withdrawn": 5}
    for status, seconds in waits.items():
        approval = Approval.objects.create(created_at=now - timedelta(seconds=seconds), **asked)
        close_approval(approval, Approval.Status(status), answered_at=now)
    found = overview()
    assert totals(found["waits"]) == {"Under 1 min": 1, "Over 5 min": 1, "Expired": 1}
    assert found["mean_wait_seconds"] == 210


def test_a_hook_is_quiet_if_attached_and_it_never_said_anything(record, overview, admin):
    attached = ["quiet", "observes", "rewrites", "acts"]
    for name in [*attached, "unused"]:
        create_hook(
            definition=HookDefinition.parse({"name": name, "kind": "audit_log"}), author=admin
        )
    run = record(hooks=attached, scripted=False)
    silent = {
        "version": 1,
        "verdict": None,
        "reason": "",
        "new_input": None,
        "context": "",
        "ms": 0,
    }
    silent |= dict.fromkeys(["end_turn", "observe", "again", "fault"], False)
    said = {"quiet": {}, "observes": {"verdict": "deny", "observe": True}}
    said["rewrites"] = {"new_input": {"command": "ls -l"}}
    run.call("Bash", {"command": "ls"}, steps=[silent | s | {"hook": h} for h, s in said.items()])
    run.store.append(
        events.HookActed(what="audit", hook="acts", version=1, event="x", observe=False)
    )
    assert overview()["quiet_hooks"] == [{"name": "quiet", "kind": "audit_log", "attempts": 1}]


def test_a_scale_ends_on_a_round_number_above_its_highest_bar():
    assert [ceiling(highest, 1) for highest in (1, 3, 11, 21, 200, 201)] == [2, 4, 12, 30, 200, 300]
    assert ceiling(0.001, 0.01) == 0.02


def test_a_charts_names_and_figures_stay_text():
    layers = [Layer("<b>", 'a"', [0.001]), Layer("none", "b", [0])]
    [column] = chart([timezone.now().date()], layers, lambda amount: "<$0.01")["columns"]
    assert column["says"] == "&#10;&lt;b&gt;: &lt;$0.01"
    assert column["cells"] == "<td>&lt;$0.01</td>"
    assert column["bars"].startswith('<rect class="tone-a&quot;" ')
