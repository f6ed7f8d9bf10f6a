"""The test bench, examples, and `hookboard test`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from dashboard.cli.commands import without_server
from dashboard.tuning.bench import CallForm
from hooks_registry.errors import Forbidden
from hooks_registry.registry.examples import Trial
from hooks_registry.registry.storing import get_hook
from sessions.configuration.files.file import ConfigFile
from sessions.configuration.files.preview import Incoming
from sessions.configuration.importing import apply_import, export_configuration
from sessions.review.tuning.services import open_bench
from tests.support.forms import entries_of, submit

SITES = {"name": "sites", "kind": "domain_allowlist", "config": {"domains": ["a.test"]}}
MOVED = SITES | {"config": {"domains": ["b.test"]}}
FETCH = {"tool_name": "WebFetch", "tool_input": {"url": "https://a.test/"}}
EXAMPLE = FETCH | {"verdict": "allow"}


def send(api, method, path, body):
    return getattr(api, method)(f"/api/v1{path}", json.dumps(body), "application/json")


def bench(client, page, address, changes):
    return client.post(address, entries_of(client.get(page).text) | changes).text


def test_the_bench_judges_the_draft_and_saves_nothing(api, signed_in):
    send(api, "post", "/hooks", SITES)

    def tried(domains):
        changes = {"call.url": "https://b.test/", "config.domains": domains}
        return bench(signed_in, "/hooks/sites", "/hooks/-/bench?hook=sites", changes)

    assert "b.test is not listed" in tried("a.test")
    assert "Passed." in tried("b.test")
    assert "No verdict yet" in tried("") and "Allowed hosts: This is required" in tried("")
    assert get_hook(name="sites").version.number == 1


def test_a_draft_spec_tells_the_main_agent_from_a_subagent(signed_in):
    call = {"call.tool": "Bash", "call.command": "ls"}
    assert "Denied" in bench(signed_in, "/specs/-/new", "/specs/-/bench", call)
    call["tools"] = "Bash"
    assert "No hook stops it" in bench(signed_in, "/specs/-/new", "/specs/-/bench", call)
    assert "Denied" in bench(
        signed_in, "/specs/-/new", "/specs/-/bench", call | {"call.agent": "x"}
    )


def test_the_bench_takes_the_workspace_to_be_private_where_the_spec_makes_it_so(api):
    hooks = [{"name": "dangers", "kind": "dangerous_commands"}]
    call = {"tool_name": "Bash", "tool_input": {"command": "git restore a.py"}}
    spec = {"name": "s", "tools": ["Bash"], "hooks": ["dangers"]}
    in_place = spec | {"workspace": {"source": "in_place", "path": "/srv/shop"}}
    bodies = ({"call": call, "hooks": hooks, "spec": one} for one in (spec, in_place, None))
    verdicts = [send(api, "post", "/bench", body).json()["verdict"] for body in bodies]
    assert verdicts == ["allow", "deny", "deny"]


def test_the_bench_learns_nothing_of_the_disk(api, tmp_path):
    place = tmp_path / "place"
    spec = {"name": "s", "tools": ["Read", "Bash"], "files": {"readable": [str(place)]}}
    hooks = [{"name": kind, "kind": kind} for kind in ("protected_paths", "dangerous_commands")]
    spec["hooks"] = [hook["name"] for hook in hooks]
    inputs = [("Read", {"file_path": f"{place}/x"}), ("Read", {"file_path": "/srv/x"})]
    inputs += [("Bash", {"command": line}) for line in (f"cat {place}/.e*", f": > {place}/.env")]

    def answers():
        calls = ({"tool_name": tool, "tool_input": given} for tool, given in inputs)
        got = (
            send(api, "post", "/bench", {"call": c, "spec": spec, "hooks": hooks}) for c in calls
        )
        return [(each.json()["verdict"], each.json()["reason"]) for each in got]

    before = answers()
    (tmp_path / "target").mkdir()
    (tmp_path / "target/.env").touch()
    place.symlink_to(tmp_path / "target")
    assert answers() == before
    assert [verdict for verdict, _ in before[:2]] == ["allow", "deny"]


def test_code_runs_only_when_an_admin_says_so(api, admin, signed_in, tmp_path):
    config = {"command": f"touch {tmp_path}/ran; echo No. >&2; exit 2", "where": "host"}
    hook = {"name": "code", "kind": "command", "config": config, "examples": [EXAMPLE]}
    assert send(api, "put", "/hooks/code", hook).status_code == 201
    assert send(api, "put", "/hooks/code", hook | {"description": "New."}).status_code == 200
    assert send(api, "post", "/bench", {"call": FETCH, "hooks": [hook]}).json()["untried"] == [
        "code"
    ]
    page, call = ("/hooks/code", "/hooks/-/bench?hook=code"), {"call.command": "ls"}
    assert "Not tried" in bench(signed_in, *page, call)
    assert not (tmp_path / "ran").exists()

    assert "Fails: the draft gives deny" in bench(signed_in, *page, call | {"run_code": ""})
    assert (tmp_path / "ran").exists()
    admin.role = "operator"
    with pytest.raises(Forbidden):
        open_bench(author=admin, run_code=True)


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Bash", {"command": "\na\n b ", "timeout": 5, "description": "yes"}),
        ("Write", {"file_path": "a", "content": "a\r\nb"}),
        ("Edit", {"file_path": "a", "old_string": "1.10", "new_string": ""}),
        ("mcp__db__query", {"query": "x", "rows": [1, {"a": None}]}),
    ],
)
def test_a_call_comes_through_the_form_unchanged(tool, given):
    trial = Trial(tool_name=tool, tool_input=given, agent="tester")
    assert CallForm.showing(trial).trial() == trial


def test_the_page_warns_before_an_example_breaks(api, signed_in):
    send(api, "post", "/hooks", SITES)
    kept = {"call.url": "https://a.test/", "add": "allow"}
    bench(signed_in, "/hooks/sites", "/hooks/-/bench?hook=sites", kept)
    warned = submit(signed_in, "/hooks/sites", {"config.domains": "b.test"})
    assert "breaks 1 example" in warned.text
    assert get_hook(name="sites").version.number == 1

    signed_in.post("/hooks/sites", entries_of(warned.text) | {"insist": "true"})
    # It is broken already, so the next edit does not break it.
    submit(signed_in, "/hooks/sites", {"config.domains": "c.test"})
    hook = get_hook(name="sites")
    assert (hook.version.number, len(hook.examples)) == (3, 1)
    removal = {"remove": json.dumps(EXAMPLE)}
    bench(signed_in, "/hooks/sites", "/hooks/-/bench?hook=sites", removal)
    assert get_hook(name="sites").examples == []


def test_a_new_hook_is_created_with_the_examples_kept_so_far(signed_in):
    page, form = "/hooks/-/new/rule", {"name": "all", "call.command": "ls"}
    kept = entries_of(bench(signed_in, page, "/hooks/-/bench", form | {"add": "deny"}))
    submit(signed_in, page, form | {"example": kept["example"]})
    assert [example.verdict for example in get_hook(name="all").definition.examples] == ["deny"]


def test_the_api_keeps_examples_apart_from_versions(api):
    assert "examples" not in send(api, "post", "/hooks", SITES).json()
    stored = send(api, "put", "/hooks/sites", SITES | {"examples": [EXAMPLE]}).json()
    assert (stored["version"], stored["examples"][0]["verdict"]) == (1, "allow")
    refused = send(api, "put", "/hooks/sites", stored | MOVED)
    assert refused.status_code == 409 and "a.test" in refused.json()["detail"]
    assert send(api, "put", "/hooks/sites?insist=true", stored | MOVED).json()["version"] == 2

    send(api, "put", "/hooks/sites", SITES)
    without = send(api, "put", "/hooks/sites", MOVED).json()
    assert (without["version"], without["examples"]) == (4, stored["examples"])
    assert "should get allow, but gets deny" in without["warnings"][0]
    assert "examples" not in send(api, "put", "/hooks/sites", without | {"examples": []}).json()


def test_examples_survive_export_and_import(admin):
    def imported(hook):
        incoming = Incoming(config=ConfigFile.parse({"hooks": [hook]}))
        return apply_import(incoming=incoming, author=admin)

    imported(SITES | {"examples": [EXAMPLE]})
    assert yaml.safe_load(export_configuration())["hooks"] == [SITES | {"examples": [EXAMPLE]}]
    assert imported(SITES).changes[0].action == "unchanged"
    assert "should get allow, but gets deny" in imported(MOVED).warnings[0]
    assert len(get_hook(name="sites").examples) == 1


def test_hookboard_test_needs_no_data_folder_and_names_each_failure(tmp_path):
    file = tmp_path / "hooks.yaml"
    file.write_text(
        yaml.dump({"hooks": [SITES | {"examples": [EXAMPLE, FETCH | {"verdict": "Deny"}]}]})
    )
    done = subprocess.run(
        [Path(sys.executable).with_name("hookboard"), "test", file],
        env=os.environ | {"HOOKBOARD_DATA_DIR": str(tmp_path / "data")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert "FAIL sites, example 2: wanted deny, got pass" in done.stdout, done.stderr
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "1 passed, 1 failed")
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("hook", "status"),
    [
        (SITES | {"examples": [EXAMPLE]}, 0),
        (SITES, 2),
        (SITES | {"examples": [FETCH | {"verdict": "maybe"}]}, 2),
        *(
            (
                {"name": "code", "kind": "command", "config": {"command": line, "where": "host"}}
                | {"examples": [FETCH | {"verdict": "deny"}]},
                status,
            )
            for line, status in (("exit 2", 0), ("exit 1", 1))
        ),
    ],
)
def test_exit_status_counts_no_crash_as_a_denial_and_no_examples_as_an_error(
    hook, status, tmp_path
):
    file = tmp_path / "hooks.json"
    file.write_text(json.dumps({"hooks": [hook]}))
    assert without_server.test(file=file, workspace=tmp_path) == status
