import html
import re
import uuid

import pytest
from django.utils.html import strip_tags

from dashboard.runs import entries
from dashboard.runs.live import PageUpdates
from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.hooks import create_hook
from sessions.record import events

MARKUP = "<script>alert(1)</script>"


def words(response):
    assert response.status_code == 200
    return " ".join(html.unescape(strip_tags(response.text)).split())


def found(attribute, response):
    return re.findall(f'{attribute}="([^"]+)"', response.text)


def step(hook, **said):
    usual = {"version": 2, "verdict": None, "reason": "", "new_input": None, "context": "", "ms": 0}
    flags = dict.fromkeys(("end_turn", "observe", "again", "fault"), False)
    return {"hook": hook, **usual, **flags, **said}


@pytest.fixture
def small_window(monkeypatch):
    monkeypatch.setattr(entries, "WINDOW", 8)


def test_a_denied_card_is_open_and_an_allowed_one_loads_on_demand(signed_in, record):
    run = record()
    run.call("Read", {"file_path": "a.md"}, result="The contents")
    run.deny("Bash", {"command": "make deploy"}, hook="no-deploys", version=3, reason="Use CI.")
    page = signed_in.get(run.url)
    assert "Denied by no-deploys v3 Use CI. make deploy" in words(page)
    assert "The contents" not in page.text
    assert "Result The contents" in words(signed_in.get(found("data-body", page)[0]))


def test_rewrites_and_observations_show(signed_in, record):
    run = record()
    call, final = run.request("Bash", {"command": "ls"}), {"command": "ls -l"}
    steps = [
        step("long", new_input=final),
        step("wary", verdict="deny", reason="No.", observe=True),
    ]
    run.decide(call, tool_input=final, first_input=call["tool_input"], steps=steps)
    page = signed_in.get(run.url)
    assert "would have denied rewritten" in words(page)
    body = signed_in.get(found("data-body", page)[0])
    assert "wary v2 only observes. It would have denied: No." in words(body)
    assert "<del>command: ls</del><ins>command: ls -l</ins>" in body.text


def test_a_card_marks_a_masked_secret_and_folds_the_workspaces_path(signed_in, record):
    run = record(workspace="/w")
    run.call("Read", {"file_path": "/w/a.md"}, result="[secret:TOKEN]")
    run.deny("Read", {"file_path": "/work/b.md"}, hook="file_scope", version=None)
    page = signed_in.get(run.url)
    assert "Read a.md masked" in words(page)
    assert "file_scope built-in Not here. File/work/b.md" in words(page)
    assert "workspace/a.md" in words(signed_in.get(found("data-body", page)[0]))


def test_a_later_refusal_supersedes_an_allow(signed_in, record):
    run = record()
    call = run.request("Bash", {"command": "ls"})
    run.decide(call)
    run.decide(call, verdict="deny", source="cli", reason="Refused.")
    page = signed_in.get(run.url)
    assert len(found("data-body", page)) == 1
    assert "Refused by the agent's CLI Refused." in words(page)


def test_a_denial_that_belongs_to_no_call_has_a_card(signed_in, record):
    run = record()
    call = {"tool_use_id": None, "tool_name": "Bash", "tool_input": {}}
    run.decide(call, verdict="deny", source="sandbox")
    page = signed_in.get(run.url)
    assert signed_in.get(found("data-body", page)[0]).text.count("the sandbox") == 1


def test_retries_notices_hook_notes_and_the_ending_show(signed_in, record):
    run = record()
    run.store.append(events.Retry(attempt=1, max_attempts=9, delay_ms=1500, cause="HTTP 429"))
    run.store.append(events.Notice(text="Summarised."))
    note = {"hook": "done", "version": 1, "event": "Stop", "observe": False}
    run.store.append(events.HookActed(what="fault", text="Timed out.", **note))
    run.end("failed", "The key is wrong.")
    assert (
        "Retry 1 of 9 in 1.5s: HTTP 429 Summarised. done v1 failed on Stop: Timed out. "
        "Failed. The key is wrong."
    ) in words(signed_in.get(run.url))


def test_all_that_an_agent_writes_stays_text(signed_in, record):
    run = record(MARKUP)
    run.say(MARKUP)
    run.deny(MARKUP, {MARKUP: MARKUP}, reason=MARKUP, agent_type=MARKUP)
    run.call("Agent", {"subagent_type": MARKUP, "prompt": MARKUP}, result=MARKUP)
    run.call("Edit", {"old_string": MARKUP, "new_string": "", "file_path": MARKUP})
    run.end("failed", MARKUP)
    for url in [run.url, "/", "/denials", *found("data-body", signed_in.get(run.url))]:
        page = signed_in.get(url)
        assert "<script>alert" not in page.text
        assert MARKUP in words(page)


def test_the_header_labels_a_scripted_or_unsandboxed_run(signed_in, record):
    scripted = words(signed_in.get(record(cost_usd=1.25).url))
    real = words(signed_in.get(record(cost_usd=1.25, scripted=False, unsandboxed=True).url))
    for label in ("$1.25", "The sandbox is off"):
        assert label in real
        assert label not in scripted
    assert "scripted" in scripted


def test_a_queued_run_says_why_and_can_be_cancelled_once(signed_in, record):
    run = record(started=False)
    assert "No worker is running" in words(signed_in.get(run.url))
    assert signed_in.post(f"{run.url}/cancel").json() == {}
    assert "Cancelled by admin" in words(signed_in.get(run.url))
    assert "already ended" in signed_in.post(f"{run.url}/cancel").json()["detail"]


def test_set_up_shows_the_frozen_chain_and_the_audit_log_is_offered(signed_in, record, admin):
    create_hook(definition=HookDefinition(name="log", kind="audit_log"), author=admin)
    page = words(signed_in.get(record(hooks=["log"]).url))
    assert "file_scope" in page
    assert "logv1" in page.replace(" ", "")
    assert "Audit log" in page
    assert "Audit log" not in words(signed_in.get(record(spec="plain").url))


def test_gaps_hold_exactly_what_the_page_leaves_out(signed_in, record, small_window):
    run = record()
    for number in range(40):
        run.say(f"line-{number}")
    for query in ("", "?at=15"):
        pages, shown = [signed_in.get(run.url + query)], []
        assert "line-0<" not in pages[0].text
        for page in pages:
            shown += map(int, re.findall(r"line-(\d+)", page.text))
            pages += map(signed_in.get, found("data-fill", page))
        assert sorted(shown) == list(range(40))


def test_a_permalink_opens_a_nested_card_far_from_the_end(signed_in, record, small_window):
    run = record()
    agent = run.request("Agent", {"description": "Review"})
    for _ in range(10):
        run.say("Looking.", parent=agent["tool_use_id"])
    run.call("Read", {"file_path": "a.md"}, result="Found it", parent=agent["tool_use_id"])
    at = run.row.last_seq - 2
    for _ in range(20):
        run.say("Later.")
    run.finish(agent)
    [agent_card] = [e for e in entries.opening(run.row, at) if e.kind == "card"]
    assert (agent_card.tool, agent_card.status) == ("Agent", "allowed")
    assert agent_card.children[-1].tool == "Read"
    assert "Found it" in words(signed_in.get(run.url, {"at": at}))
    assert "Found it" in words(signed_in.get(f"{run.url}/cards/{at}"))


def test_a_live_frame_holds_whole_cards_and_the_new_denial(record):
    run = record()
    updates = PageUpdates(run.id, run.author)
    assert "No call has been denied" in updates.frame((0, 0))["slots"]["denials"]
    run.deny("WebFetch", {"url": "https://a.test/"})
    frame = updates.frame((run.row.last_seq - 1, run.row.last_seq))
    assert "https://a.test/" in frame["entries"]
    assert "no-way" in frame["slots"]["denials"]


def test_a_frame_leaves_out_the_controls_only_for_the_agents_routine_work(record):
    run = record()
    updates = PageUpdates(run.id, run.author)

    def slots_after(work, *arguments):
        after = run.row.last_seq
        work(*arguments)
        return updates.frame((after, run.row.last_seq))["slots"]

    assert "mode" in slots_after(run.say, "The first frame is whole.")
    assert list(slots_after(run.call, "Read", {"file_path": "a"})) == ["facts"]
    todos = {"todos": [{"content": "Sweep up", "status": "pending"}]}
    assert "Sweep up" in slots_after(run.call, "TodoWrite", todos)["tasks"]
    assert "succeeded" in slots_after(run.end)["state"]


def test_a_run_opens_whole_until_it_passes_the_window(signed_in, record, small_window):
    run = record()
    while run.row.last_seq < entries.WINDOW:
        run.say("More.")
    assert found("data-fill", signed_in.get(run.url)) == []
    run.say("One too many.")
    assert found("data-fill", signed_in.get(run.url)) == [f"{run.url}/gaps/0/5"]


def test_a_subagent_that_began_in_a_gap_is_marked_as_partial(signed_in, record, small_window):
    run = record()
    task = run.request("Agent", {"description": "Look"})["tool_use_id"]
    run.call("Read", {"file_path": "a"}, parent=task)
    assert "data-partial" not in signed_in.get(run.url).text
    run.call("Read", {"file_path": "b"}, parent=task)
    assert signed_in.get(run.url).text.count("data-partial") == 1


def test_a_call_that_was_decided_early_stands_after_the_text_before_it(record):
    run = record()
    run.decide({"tool_use_id": "toolu_1", "tool_name": "Read", "tool_input": {}})
    run.say("I will read it.")
    run.request("Read", {})
    shown = entries.entries(run.row, [(3, run.row.last_seq)])
    assert [entry.kind for entry in shown] == ["text", "card"]


@pytest.mark.parametrize("at", ["", "x", "-1", "9" * 30])
def test_a_broken_permalink_still_opens_the_run(signed_in, record, at):
    assert "Tidy up." in words(signed_in.get(record().url, {"at": at}))


@pytest.mark.parametrize(
    "part", ["cards/0", "cards/1", "cards/" + "9" * 30, "gaps/2/1", "gaps/0/99"]
)
def test_a_part_that_does_not_exist_is_not_found(signed_in, record, part):
    assert signed_in.get(f"{record().url}/{part}").status_code == 404


def test_an_unknown_run_is_not_found(signed_in):
    assert signed_in.get(f"/runs/{uuid.uuid4()}").status_code == 404


def test_output_is_shown_without_its_terminal_codes(signed_in, record):
    run, coloured = record(), "\x1b[2K\x1b[1;31m{} failed\x1b(B\x1b[m."
    run.call("Bash", {"command": "pytest"}, coloured.format(1))
    verify = {"name": "verify", "status": "failed", "command": "pytest"}
    run.store.append(events.Phase(**verify, output=coloured.format(2)))
    at = run.row.events.get(type="tool_call").seq
    page = signed_in.get(f"{run.url}/cards/{at}").text + signed_in.get(run.url).text
    assert re.findall(r">(\d) failed\.</pre>", page) == ["1", "2"]
