"""The manual's examples, taken from its pages and run. Only the model is scripted."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from hooks_registry.kind import CALLBACKS, KINDS
from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.files.file import ConfigFile
from sessions.configuration.files.parsing import load_data
from sessions.options import Driver
from sessions.scripted import ScriptedModel
from sessions.specs.definition import SpecDefinition
from sessions.worker.attempt.opener import open_session
from tests.docs.manual import blocks, example
from tests.support.agent import call, converse, scripted_session
from tests.support.stack import Run, accepted, wait_for

NO_DRAFTS = example("python", "python", "async def main").partition("async def main")[0]
NEEDS_A_PACKAGE = "kind: python"
YAML = [(page, text) for page, text in blocks("yaml") if NEEDS_A_PACKAGE not in text]


def shell(script, folder, env=os.environ):
    """What the script prints, with this checkout's `hookboard` on PATH."""
    if missing := [name for name in ("curl", "jq") if name in script and not shutil.which(name)]:
        pytest.skip(f"No {missing[0]} on PATH.")
    path = f"{Path(sys.executable).parent}:{env['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        cwd=folder,
        env={**env, "PATH": path, "no_proxy": "127.0.0.1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pointed_at(stack, script):
    for address in ("http://127.0.0.1:8000", "https://hookboard.example.com"):
        script = script.replace(address, stack.url)
    return script.replace("HOOKBOARD_TOKEN=...", f"HOOKBOARD_TOKEN={stack.token}")


def run_python(text, folder):
    (folder / "project").mkdir(exist_ok=True)
    (folder / "example.py").write_text(text)
    return runpy.run_path(folder / "example.py", run_name="__main__")


def write(path, content="Hello"):
    return call("Write", file_path=path, content=content)


@pytest.mark.parametrize(("page", "text"), YAML, ids=[page for page, _ in YAML])
def test_yaml_is_a_valid_file_or_part_of_one(page, text):
    data = load_data(text.encode(), page)
    if "match" in data:
        HookDefinition.parse({"name": "part", "kind": "rule", "config": data})
    elif data.keys() <= ConfigFile.model_fields.keys():
        ConfigFile.parse(data)
    else:
        SpecDefinition.parse({"name": "part", **data})


@pytest.mark.parametrize("page", ["hooks", "tuning", "functions"])
def test_a_console_session_prints_what_is_shown(page, tmp_path):
    if page != "hooks":
        config = example(page, "yaml")
    else:
        hooks = [example("kinds", "yaml", name) for name in ("trusted-sites", "no-lockfile-edits")]
        config = (
            example("specs", "yaml", "docs-helper") + hooks[0] + hooks[1].removeprefix("hooks:\n")
        )
    (tmp_path / "hooks.yaml").write_text(config)
    lines = example(page, "console").splitlines(keepends=True)
    typed = [line.removeprefix("$ ") for line in lines if line[0] in "$ "]
    assert shell("".join(typed), tmp_path) == "".join(lines[len(typed) :])


def test_a_guarded_session(tmp_path, monkeypatch, capsys):
    steps = [write("notes/draft.md", "DRAFT"), write("notes/summary.md")]
    monkeypatch.chdir(tmp_path)
    with ScriptedModel(steps) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        run_python(example("python", "python", "async def main"), tmp_path)
    assert os.listdir("project/notes") == ["summary.md"]
    transcript = capsys.readouterr().out.partition('{"')[2]
    assert "Finish it first." in transcript


def test_a_recorded_program(stack, tmp_path, monkeypatch, capsys):
    accepted(stack.api.post("/specs", json={"name": "docs-program", "tools": ["Bash"]}))
    stack.model.serve("Summarise the docs.", [call("Bash", command="echo Hello > notes.md")])
    monkeypatch.chdir(tmp_path)
    signed_in = {"HOOKBOARD_URL": stack.url, "HOOKBOARD_TOKEN": stack.token}
    for name, value in (stack.model.env | signed_in).items():
        monkeypatch.setenv(name, value)
    run_python(example("programs", "python").replace("docs-helper", "docs-program"), tmp_path)
    [run] = stack.items("/runs", spec="docs-program")
    assert (run["driver"], run["state"], run["call_count"]) == ("sdk", "succeeded", 1)
    assert f"Recorded at {stack.url}/runs/{run['id']}" in capsys.readouterr().out
    assert Path("project/notes.md").read_text() == "Hello\n"


def test_a_rehearsal_from_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [denial] = run_python(example("scripted-model", "python"), tmp_path)["model"].results()
    assert "b.md is outside the writable scope" in denial
    assert not Path("project/b.md").exists()


async def test_the_session_opener(tmp_path, monkeypatch, settings):
    (tmp_path / "docs_opener.py").write_text(NO_DRAFTS + example("python", "python", "def opener"))
    monkeypatch.syspath_prepend(tmp_path)
    settings.SESSION_OPENER = "docs_opener.opener"
    steps = [write("a.md", "DRAFT"), write("b.md")]
    driver = Driver(opener=lambda built: open_session(None, built))
    with scripted_session(tmp_path, {}, steps, driver=driver) as session:
        await converse(session.built.options, "Go.")
    assert session.results[0] == "Finish it first."
    assert os.listdir(session.workspace) == ["b.md"]


def test_a_package_with_a_kind_and_a_callback(tmp_path):
    parts = [example("hooks", "python"), NO_DRAFTS, "only_trusted_sites = no_drafts"]
    (tmp_path / "shop_hooks.py").write_text("\n".join(parts))
    groups = tomllib.loads(example("code-hooks", "toml"))["project"]["entry-points"]
    assert set(groups) == {CALLBACKS, KINDS}
    installed = tmp_path / "shop_hooks-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: shop-hooks\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(
        "".join(f"[{g}]\n{name} = {to}\n" for g in groups for name, to in groups[g].items())
    )
    hooks = yaml.safe_load(example("code-hooks", "yaml", NEEDS_A_PACKAGE))["hooks"]
    hooks.append({"name": "small", "kind": "write_size", "config": {"characters": 5}})
    spec = {"name": "shop", "tools": ["Write", "WebFetch"], "hooks": ["trusted", "small"]}
    (tmp_path / "hooks.json").write_text(json.dumps({"hooks": hooks, "specs": [spec]}))
    calls = [
        {"tool_name": "Write", "tool_input": {"file_path": "a", "content": "Short"}},
        {"tool_name": "Write", "tool_input": {"file_path": "a", "content": "Too long"}},
        {"tool_name": "WebFetch", "tool_input": {"url": "https://127.0.0.1", "content": "DRAFT"}},
    ]
    (tmp_path / "calls").write_text("\n".join(map(json.dumps, calls)))
    script = "PYTHONPATH=$PWD hookboard check hooks.json --spec shop --workspace . <calls"
    decisions = map(json.loads, shell(script, tmp_path).splitlines())
    assert [(each["verdict"], each["hook"]) for each in decisions] == [
        ("allow", None),
        ("deny", "small"),
        ("deny", "trusted"),
    ]


def test_a_scripted_spec(stack):
    [spec] = yaml.safe_load(example("scripted-model", "yaml"))["specs"]
    accepted(stack.api.post("/specs", json=spec))
    launched = accepted(stack.api.post("/runs", json={"spec": spec["name"], "prompt": "Go."}))
    run = Run(stack, launched.json()["id"], spec["name"], None, None, None)
    assert run.wait("succeeded")["call_count"] == 4
    assert [Path(each["tool_input"]["file_path"]).name for each in run.denials()] == ["b.md"]


def test_the_api_from_a_shell_then_a_replay_a_schedule_and_a_terminal(stack, tmp_path):
    stack.model.serve("Summarise the docs in notes.md.", [write("notes.md"), write(".git/config")])
    script = example("api", "sh") + example("running", "sh", "curl")
    printed = shell(pointed_at(stack, script), tmp_path, stack.env)
    [launched] = stack.items("/runs", spec="docs-helper")
    assert launched["id"] in printed and (tmp_path / "transcript.jsonl").exists()
    Run(stack, launched["id"], None, None, None, None).wait("succeeded")

    request, body = example("replay", "http").splitlines()
    method, path = request.split()
    replay = accepted(stack.api.request(method, stack.url + path, content=body)).json()
    replayed = f"/replays/{replay['id']}"
    wait_for(lambda: stack.api.get(replayed).json()["calls"] == 2, "the replay")

    schedule = json.loads(example("unattended", "json", "cron"))
    accepted(stack.api.post("/schedules", json=schedule))
    accepted(stack.api.delete(f"/schedules/{schedule['name']}"))

    script = pointed_at(stack, example("unattended", "sh", "hookboard run"))
    shell(script, tmp_path, {**stack.env, "BUILD_ID": "build-7"})
    assert len(stack.items("/runs", spec="docs-helper", state="succeeded")) == 3


def test_pushing_a_branch_and_applying_the_patch(stack, git_server, tmp_path):
    repository = git_server.seed({"README.md": "A parser.\n"})
    workspace = yaml.safe_load(example("repositories", "yaml", "source: git"))["workspace"]
    accepted(stack.api.put(f"/secrets/{workspace['credential']}", json={"value": git_server.token}))
    run = stack.launch([write("parser.py")], {"workspace": {**workspace, "url": repository.url}})
    run.wait("succeeded")
    [function] = [line for line in example("api", "sh").splitlines() if line.startswith("api()")]
    script = [
        function,
        example("pushing", "sh"),
        'api "/runs/$RUN/diff" -o run-1a2b3c4d.patch',
        example("changes", "sh", "git apply"),
    ]
    checkout = repository.clone(tmp_path / "checkout")
    env = {**stack.env, "TOKEN": stack.token, "RUN": run.id}
    shell(pointed_at(stack, "\n".join(script)), checkout, env)
    assert (checkout / "parser.py").read_text() == "Hello"
    wait_for(lambda: "fix-the-parser" in repository.branches(), "the branch")
    assert repository.git("show", "fix-the-parser:parser.py") == "Hello"
