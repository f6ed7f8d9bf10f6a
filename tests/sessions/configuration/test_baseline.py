"""The baseline holds for every attempt, whoever starts it and whatever its spec says."""

import json

import pytest
import yaml

from dashboard.cli.commands import without_server
from hooks_registry.errors import HookboardError
from sessions.configuration.files.check import check_calls
from sessions.models import Baseline, State
from sessions.runs.endings import Ending
from sessions.runs.launching import add_message
from tests.support.chain import rule
from tests.support.judged import judged_run, replayed, store_spec
from tests.support.recorded import Recorded

JSON = "application/json"
LOCKS = rule("locks", "deny", "Write", "file_path", "glob", "*.lock")
NOTES = rule("notes", "allow", "Write", "file_path", "glob", "*.md")
TWO = {"name": "two", "kind": "limits", "config": {"calls": 2}}
SCRIPT = {"name": "script", "kind": "command", "config": {"command": "./check.sh"}}
UNSANDBOXED = {"script": "tour", "tools": ["Bash"], "sandbox": {"enabled": False}}


def write(path):
    return "Write", {"file_path": path, "content": ""}


def chain(run):
    return [(h.definition.name, h.version, h.origin) for h in run.row.latest_attempt().chain]


@pytest.fixture
def put(api):
    def save(path, **body):
        response = api.put(f"/api/v1/{path}", body, JSON)
        assert response.status_code < 300, response.text
        return response.json()

    return save


@pytest.fixture
def baseline(put):
    def save(*hooks, **more):
        for hook in hooks:
            put(f"hooks/{hook['name']}", **hook)
        return put("baseline", **{"hooks": [hook["name"] for hook in hooks]} | more)

    return save


@pytest.fixture
def judged(admin, tmp_path):
    (workspace := tmp_path.resolve() / "work").mkdir()

    def run(*calls, spec="work"):
        decisions = judged_run(admin, workspace, calls, spec=spec).decisions.order_by("seq")
        return [(decision.verdict, decision.hook) for decision in decisions]

    return run


def follow_up(api, run):
    return api.post(f"/api/v1/runs/{run.id}/messages", {"text": "More."}, JSON)


def test_it_comes_between_the_built_ins_and_the_spec(admin, api, put, baseline):
    baseline(LOCKS)
    put("hooks/two", **TWO)
    store_spec(admin, [NOTES])
    launch = {"spec": "work", "prompt": "Go", "hooks": ["two", "locks"]}
    links = api.post("/api/v1/runs", launch, JSON).json()["chain"][6:]
    assert [(link["builtin"], link["origin"]) for link in links] == [
        (True, None),
        *((False, origin) for origin in ("baseline", "spec", "launch")),
    ]
    tour = api.post("/api/v1/tour").json()
    assert tour["chain"][7]["name"] == "locks"


def test_its_allows_and_questions_open_nothing_unless_the_spec_lists_it(
    admin, put, baseline, judged
):
    asks = rule("asks", "ask", "Write", "file_path", "glob", "*.txt")
    baseline(NOTES, asks)
    store_spec(admin, [], otherwise="deny")
    assert judged(write("a.md"), write("a.txt")) == [("deny", None)] * 2
    put("specs/work", script="tour", otherwise="deny", hooks=["notes"])
    assert judged(write("a.md")) == [("allow", "notes")]


def test_its_rewrite_is_kept_and_judged_by_the_spec(admin, baseline, judged):
    moves = {"file_path": "b.lock"}
    baseline(rule("moves", "rewrite", "Write", "file_path", "glob", "*.txt", set=moves))
    store_spec(admin, [LOCKS])
    assert judged(write("a.txt")) == [("deny", "locks")]


@pytest.mark.parametrize("observe", [True, False])
def test_a_spec_that_lists_its_hook_gets_it_once_and_enforced(put, baseline, judged, observe):
    baseline(TWO)
    put("specs/work", script="tour", hooks=[{"name": "two", "observe": observe}])
    assert judged(*map(write, "abc")) == [("allow", None), ("allow", None), ("deny", "two")]


def test_a_hook_that_it_only_observes_is_still_enforced_by_a_spec(admin, put, judged):
    store_spec(admin, [LOCKS])
    put("specs/other", script="tour")
    put("baseline", hooks=[{"name": "locks", "observe": True}])
    assert judged(write("a.lock")) == [("deny", "locks")]
    assert judged(write("a.lock"), spec="other") == [("allow", None)]


def test_a_frozen_follow_up_takes_it_as_it_now_is(admin, api, put, baseline):
    put("hooks/locks", **LOCKS)
    run = Recorded(admin, hooks=["locks"]).end()
    baseline(TWO, LOCKS | {"description": "A second version."})
    assert follow_up(api, run).status_code < 300
    assert chain(run) == [("two", 1, "baseline"), ("locks", 2, "baseline")]

    run.start()
    run.end()
    baseline()
    assert api.delete("/api/v1/hooks/two").status_code == 204
    assert follow_up(api, run).status_code < 300
    assert chain(run) == [("locks", 1, "spec")]
    assert [version.number for version in run.row.latest_attempt().hook_versions.all()] == [1]


def test_a_queued_attempt_takes_it_when_it_starts(admin, put, baseline):
    put("specs/open", **UNSANDBOXED)
    run, unsandboxed = Recorded(admin), Recorded(admin, spec="open")
    baseline(LOCKS, require_sandbox=True)
    run.claim.take_baseline()
    assert chain(run) == [("locks", 1, "baseline")]
    with pytest.raises(HookboardError, match="requires the sandbox"):
        unsandboxed.claim.take_baseline()


def test_a_new_command_hook_is_not_given_the_agents_scripts_unasked(admin, api, baseline):
    late, queued = Recorded(admin), Recorded(admin).end()
    follow_up(api, queued)
    baseline(SCRIPT)
    queued.start()
    with pytest.raises(HookboardError, match="new to this run"):
        queued.claim.take_baseline()

    add_message(late.row, "Sent in the last moment.", admin, [])
    late.claim.end(Ending(State.SUCCEEDED, ""))
    assert late.row.attempts.count() == 1


def test_no_road_leads_round_the_required_sandbox(admin, api, put, baseline):
    put("hooks/script", **SCRIPT)
    off = {"script": "tour", "sandbox": {"enabled": False}}
    specs = {"bash": UNSANDBOXED, "setup": off | {"setup": "true"}, "reads": off}
    specs["subagent"] = off | {"subagents": {"helper": {"tools": ["Bash"]}}}
    for name, spec in specs.items():
        put(f"specs/{name}", **spec)
    earlier = Recorded(admin, spec="bash").end()
    assert len(baseline(require_sandbox=True)["warnings"]) == 3

    def launch(spec, **more):
        return api.post("/api/v1/runs", {"spec": spec, "prompt": "Go", **more}, JSON)

    assert [launch(name).status_code for name in specs] == [422, 422, 201, 422]
    assert "requires the sandbox" in launch("reads", hooks=["script"]).text
    put("specs/bash", script="tour")
    assert "requires the sandbox" in follow_up(api, earlier).text
    assert earlier.row.attempts.count() == 1


def test_a_secret_that_it_needs_must_be_stored(admin, api, put, baseline):
    earlier = Recorded(admin).end()
    saved = baseline(SCRIPT | {"config": {"command": "true", "secrets": ["POLICY"]}})
    assert "POLICY" in saved["warnings"][0]
    assert "POLICY" in api.post("/api/v1/runs", {"spec": "tidy", "prompt": "Go"}, JSON).text
    assert follow_up(api, earlier).status_code == 422
    put("secrets/POLICY", value="a-long-secret-value")
    assert follow_up(api, earlier).status_code < 300


def test_it_is_saved_with_a_conflict_check_and_its_hooks_stay(api, put, baseline):
    assert api.get("/api/v1/baseline").json()["hooks"] == []
    first = baseline(LOCKS)
    assert put("baseline", **first)["revision"] == 1
    assert api.delete("/api/v1/hooks/locks").status_code == 409
    assert api.put("/api/v1/hooks/locks", LOCKS | {"name": "other"}, JSON).status_code == 422
    assert api.put("/api/v1/baseline", {"hooks": ["nothing"]}, JSON).status_code == 422
    put("baseline", **first | {"require_sandbox": True})
    assert api.put("/api/v1/baseline", first, JSON).status_code == 409
    logged = api.get("/api/v1/change-log?kind=baseline").json()["items"]
    assert [entry["detail"] for entry in logged] == [
        "require_sandbox: off → on",
        "hooks: none → locks",
    ]


def test_it_is_exported_and_imported_with_a_preview(admin, api, baseline):
    def imported(content, **more):
        return api.post("/api/v1/import", {"content": content, **more}, JSON).json()

    store_spec(admin, [NOTES])
    assert "baseline" not in api.get("/api/v1/export").text
    baseline(LOCKS, require_sandbox=True)
    whole, alone = api.get("/api/v1/export").text, api.get("/api/v1/export?baseline=true").text
    assert [hook["name"] for hook in yaml.safe_load(alone)["hooks"]] == ["locks"]
    assert "baseline" not in api.get("/api/v1/export?spec=work").text
    assert {change["action"] for change in imported(whole)["changes"]} == {"unchanged"}

    imported("specs: [{name: more}]")
    preview = imported("baseline: {hooks: []}", dry_run=True)
    assert preview["warnings"] == [
        "The baseline no longer enforces locks.",
        "The baseline no longer requires the sandbox.",
        "The baseline now allows sessions that people start themselves.",
    ]
    assert Baseline.objects.count() == 1
    assert "line 2" in json.dumps(imported("baseline:\n  hooks: [nothing]"))
    imported("baseline: {hooks: []}", digest=preview["digest"])
    assert api.get("/api/v1/baseline").json()["hooks"] == []
    imported(alone)
    assert api.get("/api/v1/export?baseline=true").text == alone


def test_replay_and_the_bench_have_it(admin, api, signed_in, put, baseline, judged):
    store_spec(admin, [])
    put("specs/other", script="tour")
    put("hooks/locks", **LOCKS)
    judged(write("a.lock"), write("a.md"))
    judged(write("b.lock"), spec="other")
    draft = replayed(admin, spec=None, baseline={"hooks": ["locks"], "require_sandbox": True})
    assert (draft.calls, draft.newly_denied) == (3, 2)
    assert "the spec work turns it off" in signed_in.get(f"/replays/{draft.id}").text
    baseline(TWO)
    assert "while you were editing" in signed_in.post(f"/replays/{draft.id}/save").text
    draft = replayed(admin, spec=None, baseline={"hooks": ["locks"]})
    assert signed_in.post(f"/replays/{draft.id}/save").url == "/baseline"

    assert judged(write("c.lock")) == [("deny", "locks")]
    assert replayed(admin).changed == 1
    wider = replayed(admin, hooks=[rule("locks", "deny", "Write", "file_path", "glob", "*")])
    assert (wider.spec_names, wider.newly_denied) == (["work", "other"], 3)
    assert "Save for every spec" in signed_in.get(f"/replays/{wider.id}").text
    assert replayed(admin, baseline={}).newly_allowed == 1

    call = {"tool_name": "Write", "tool_input": {"file_path": "a.lock"}}
    tried = api.post("/api/v1/bench", {"spec": {"name": "new"}, "call": call}, JSON).json()
    last = tried["passes"][0]["stages"][-1]
    assert (tried["verdict"], last["hook"], last["origin"]) == ("deny", "locks", "baseline")


def test_check_and_test_honour_a_files_baseline(tmp_path, capsys):
    file, tool, given = tmp_path / "hooks.json", *write("a.lock")
    lines = [json.dumps({"tool_name": tool, "tool_input": given})]
    specs = [{"name": "plain"}, {"name": "open", **UNSANDBOXED}]
    shared = {"hooks": ["locks"], "require_sandbox": True}
    file.write_text(json.dumps({"hooks": [LOCKS], "specs": specs, "baseline": shared}))
    assert [said["hook"] for said in check_calls(file, "plain", tmp_path, lines)] == ["locks"]
    with pytest.raises(HookboardError, match="requires the sandbox"):
        list(check_calls(file, "open", tmp_path, lines))
    assert without_server.test(file=file, workspace=tmp_path) == 1
    assert "the spec open turns it off" in capsys.readouterr().out

    file.write_text(json.dumps({"specs": specs, "baseline": shared}))
    with pytest.raises(HookboardError, match="uses locks, which is no hook"):
        list(check_calls(file, "plain", tmp_path, lines))
