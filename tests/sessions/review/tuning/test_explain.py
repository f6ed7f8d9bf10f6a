"""Explain, over decisions that the live chain's code made."""

import asyncio
import re
from pathlib import Path

import pytest

from hooks_registry.calls import Call
from hooks_registry.decisions import Reply
from hooks_registry.record.records import DecisionRecord
from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from hooks_registry.registry.examples import Trial
from hooks_registry.secrecy.masking import Masker
from sessions.agent.offline import offline_guard
from sessions.configuration.bench import Bench
from sessions.configuration.hooks import create_hook, update_hook
from sessions.review.tuning.passes import passes_of
from sessions.review.tuning.rules import rule_like
from sessions.specs.definition import SpecDefinition
from tests.support.forms import entries_of
from tests.support.recorded import Recorded


def rule(name, **config):
    return HookDefinition.parse({"name": name, "kind": "rule", "config": config})


def of_file(value):
    return [{"field": "file_path", "op": "glob", "value": value}]


@pytest.fixture
def judged(admin, tmp_path):
    def judge(hooks, tool, tool_input, observing=(), otherwise="allow"):
        for hook in hooks:
            create_hook(definition=hook, author=admin)
        uses = [{"name": hook.name, "observe": hook.name in observing} for hook in hooks]
        run = Recorded(admin, hooks=uses, workspace=str(tmp_path))
        spec = SpecDefinition(name="tidy", otherwise=otherwise, tools=[tool])
        guard = offline_guard(spec, run.row.latest_attempt().chain, tmp_path, {}, ())
        decision = asyncio.run(guard.decide(Call(tool, tool_input, str(tmp_path), tool_use_id="t")))
        run.store.store_decision(DecisionRecord.of(decision, Masker({})))
        return run.row.decisions.get()

    return judge


def test_a_rewrite_shows_with_the_second_pass_that_denied_it(judged, api, signed_in, tmp_path):
    hooks = [
        rule("no-locks", match=of_file("*.lock"), reason="<b>No</b> locks."),
        rule("watcher"),
        rule("mover", action="rewrite", set={"file_path": "uv.lock"}),
    ]
    row = judged(hooks, "Write", {"file_path": f"{tmp_path}/a.md"}, observing=["watcher"])

    first, second = api.get(f"/api/v1/decisions/{row.pk}").json()["passes"]
    assert [stage["hook"] for stage in first["stages"]][-3:] == ["no-locks", "watcher", "mover"]
    assert first["stages"][-1]["given"] == {"file_path": f"{tmp_path}/a.md"}
    assert (second["after"], second["stages"][-1]["said"]["verdict"]) == ("rewrite", "deny")
    page = signed_in.get(f"/decisions/{row.pk}").text
    for shown in ("would have denied", "Second pass", "<ins>file_path: uv.lock", "&lt;b&gt;No"):
        assert shown in page
    assert "cannot overturn" in page and "action=allow" not in page
    assert f'href="/decisions/{row.pk}"' in signed_in.get(f"/runs/{row.run_id}").text

    def carried_to(path):
        return entries_of(signed_in.get(f"{path}?call={row.pk}").text)["call.file_path"]

    assert carried_to("/hooks/no-locks") == ["uv.lock"]
    assert carried_to("/specs/tidy") == ["/workspace/a.md"]


def test_hooks_after_a_denial_are_not_reached(judged, api):
    log = HookDefinition.parse({"name": "log", "kind": "audit_log"})
    row = judged([log, rule("first"), rule("second")], "Read", {"file_path": "a"})
    (only,) = api.get(f"/api/v1/decisions/{row.pk}").json()["passes"]
    parts = [stage["part"] for stage in only["stages"][-3:]]
    assert parts == ["does_not_judge", "judged", "not_reached"]
    assert api.get(f"/api/v1/decisions/{10**30}").status_code == 404


def test_an_allow_is_offered_where_otherwise_denied(judged, signed_in):
    row = judged([], "Read", {"file_path": "docs/a.md"}, otherwise="deny")
    link = re.search(r'href="([^"]*action=allow)"', signed_in.get(f"/decisions/{row.pk}").text)[1]
    form = entries_of(signed_in.get(link.replace("&amp;", "&")).text)
    assert (form["config.action"], form["config.match.0.value"]) == (["allow"], ["docs/*.md"])


def test_an_edit_and_the_recheck_are_passes_of_their_own():
    chain, edit = [ChainedHook(definition=rule("asker", action="ask"))], {"file_path": "b"}
    guard = offline_guard(SpecDefinition(name="s"), chain, Path("/workspace"), {}, ())

    async def approve(question):
        return Reply("approve", by="admin", new_input=edit)

    guard.ask = approve
    decision = asyncio.run(guard.decide(Call("Read", {"file_path": "a"}, "/workspace")))
    steps = DecisionRecord.of(decision, Masker({})).steps
    passes = passes_of(steps, chain, {"file_path": "a"}, [edit])
    assert [each.after for each in passes] == ["call", "edit", "approval"]
    assert (passes[1].before_edit, passes[1].edit) == ({"file_path": "a"}, edit)


@pytest.mark.parametrize("action", ["allow", "deny"])
@pytest.mark.parametrize(
    ("tool", "field", "seen", "alike", "unlike"),
    [
        ("Bash", "command", "git push origin", "git push -f", "git log push"),
        ("Bash", "command", "make a && rm b", "make a && rm b", "make a"),
        ("WebFetch", "url", "https://a.test/x", "https://a.test/y", "https://a.test.b.test/"),
        ("Write", "file_path", "/workspace/src/a.py", "src/b.py", "src/b.md"),
        ("Write", "file_path", "a.py", "b.py", "src/b.py"),
        ("Write", "file_path", "/workspace/Makefile", "Makefile", "src/b.py"),
        ("Bash", "command", "git --version", "git --version", "git push"),
    ],
)
def test_a_started_rule_decides_calls_like_its_own(action, tool, field, seen, alike, unlike):
    trials = [Trial(tool_name=tool, tool_input={field: text}) for text in (seen, alike, unlike)]
    chain = [ChainedHook(definition=HookDefinition.parse(rule_like(trials[0], action)))]
    decisions = [Bench().judge(trial, chain) for trial in trials]
    assert [each.hook and each.verdict for each in decisions] == [action, action, None]


@pytest.mark.parametrize(
    ("tool", "field", "text"),
    [
        ("Write", "file_path", "/workspace/R/model.R"),
        ("Grep", "path", "/workspace/R"),
        ("Bash", "command", "git -C /workspace status"),
    ],
)
def test_a_started_rule_holds_in_a_real_workspace(judged, tmp_path, tool, field, text):
    draft = HookDefinition.parse(rule_like(Trial(tool_name=tool, tool_input={field: text}), "deny"))
    row = judged([draft], tool, {field: text.replace("/workspace", str(tmp_path))})
    assert (row.verdict, row.hook) == ("deny", draft.name)


def test_a_version_shows_its_diff_and_its_runs(judged, admin, api, signed_in):
    row = judged([rule("guard", reason="Old.")], "Read", {"file_path": "a"})
    update_hook(name="guard", definition=rule("guard", reason="New."), author=admin)
    versions = api.get("/api/v1/hooks/guard/versions").json()["items"]
    assert [(each["version"], each["run_count"]) for each in versions] == [(2, 0), (1, 1)]
    (run,) = api.get("/api/v1/hooks/guard/versions/1/runs").json()["items"]
    assert run["id"] in signed_in.get("/hooks/guard/versions/1").text
    second = signed_in.get("/hooks/guard/versions/2").text
    assert "<del>  reason: Old.</del><ins>  reason: New.</ins>" in second
    assert str(row.run_id) not in second
    assert signed_in.get("/hooks/guard/versions/3").status_code == 404
