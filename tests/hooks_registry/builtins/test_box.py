"""The chain of a run whose Bash is in a box. No call here is run."""

from dataclasses import replace
from pathlib import Path

import pytest

from hooks_registry.calls import Call
from hooks_registry.facts.box_view import BoxView
from hooks_registry.facts.disk import Disk
from sessions.agent.guard_builder import build_guard, file_scope
from sessions.specs.definition import SpecDefinition
from tests.support.agent import write_files
from tests.support.chain import decide, hook

FILES = """
opt/work/.env opt/work/src/a.py opt/work/private.txt opt/tool/a.py opt/tool/secret opt/data/db
opt/data/home/notes opt/data/home/.npmrc opt/data/home/vault/a opt/data/tmp/keys/.env
opt/data/tmp/repo/.git/HEAD outside/a
"""


@pytest.fixture
def root(tmp_path):
    write_files(tmp_path, dict.fromkeys(FILES.split(), "ref: refs/heads/main\n"))
    links = {
        "opt/data/tmp/env": tmp_path / "opt/work/.env",
        "opt/data/tmp/private": tmp_path / "opt/work/private.txt",
        "opt/data/tmp/out": tmp_path / "outside",
        "opt/data/tmp/loop": "/tmp/loop",
        "opt/data/tmp/again": "/tmp/env",
        "opt/data/home/db": "../db",
        "opt/work/src/scratch": "/tmp",
    }
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    return tmp_path


@pytest.fixture
def box(root):
    data, shared = root / "opt/data", ("machines", root.parts[2])
    return BoxView((f"{root}/opt", "/sys", "/dev"), f"{data}/home", f"{data}/tmp", shared)


def denier(root, box, tool, given, agent=None, readable=(".",)):
    spec = SpecDefinition.parse(
        {
            "name": "boxed",
            "tools": ["Read", "Write", "Grep", "Glob", "Bash"],
            "subagents": {"reader": {"tools": ["Read"]}, "worker": {}},
            "files": {"readable": readable, "denied": ["private.txt", f"{root}/opt/tool/secret"]},
        }
    )
    work, data = root / "opt/work", root / "opt/data"
    scope = replace(file_scope(spec, work, [data, data / "home/vault"]), box=box)
    hooks = [hook(kind, work, kind) for kind in ("protected_paths", "dangerous_commands")]
    field = {"Bash": "command", "Grep": "path", "Glob": "pattern"}.get(tool, "file_path")
    call = Call(tool, {field: given.format(root)}, str(work), agent_id=agent, agent_type=agent)
    decision = decide(build_guard(spec, scope, hooks).links, call)
    assert not any(step.answer.fault for step in decision.steps)
    return decision.hook


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Read", "{}/opt/tool/a.py"),
        ("Grep", "{}/opt/tool"),
        ("Read", "{}/opt/data/home/notes"),
        ("Read", "/tmp/log"),
        ("Write", "/tmp/new/a.py"),
        ("Write", "src/scratch/a.py"),
        ("Glob", "/tmp/repo/*.py"),
    ],
)
def test_the_box_opens_what_bash_sees(root, box, tool, given):
    assert denier(root, box, tool, given) is None
    assert denier(root, None, tool, given) == "file_scope"


@pytest.mark.parametrize(
    ("tool", "given", "by"),
    [
        ("Write", "{}/opt/tool/a.py", "file_scope"),
        ("Write", "{}/opt/data/home/notes", "file_scope"),
        ("Read", "{}/opt/tool/secret", "file_scope"),
        ("Read", "{}/opt/data/db", "file_scope"),
        ("Read", "{}/opt/data/home/db", "file_scope"),
        ("Read", "{}/opt/data/home/vault/a", "file_scope"),
        ("Read", "{}/opt/data/home/.npmrc", "protected_paths"),
        ("Read", "/sys/kernel/notes", "file_scope"),
        ("Read", "/dev/zero", "file_scope"),
        ("Read", "/tmp/machines/a", "file_scope"),
        ("Write", "/tmp/a/../machines/a", "file_scope"),
        ("Grep", "/tmp", "file_scope"),
        ("Read", "/tmp/private", "file_scope"),
        ("Write", "/tmp/out/a", "file_scope"),
        ("Read", "/tmp/env", "protected_paths"),
        ("Write", "src/scratch/again", "protected_paths"),
        ("Bash", "cat /tmp/ag*", "protected_paths"),
        ("Bash", "cd src/scratch && tar ch env", "protected_paths"),
        ("Bash", "git -C /tmp/repo push --force-with-lease origin HEAD", "dangerous_commands"),
    ],
)
def test_what_is_closed_stays_closed(root, box, tool, given, by):
    assert denier(root, box, tool, given) == by


def test_only_an_agent_with_bash_reads_system_folders(root, box):
    assert denier(root, box, "Read", "{}/opt/tool/a.py", "worker") is None
    assert denier(root, box, "Read", "{}/opt/tool/a.py", "reader") == "file_scope"
    assert denier(root, box, "Read", "/tmp/log", "reader") is None


def test_a_system_folder_does_not_open_the_workspace_in_it(root, box):
    assert denier(root, box, "Read", "README.md", readable=["src"]) == "file_scope"


def test_all_of_the_runs_own_tmp_may_be_removed(root):
    def judged(tmp):
        call = Call("Bash", {"command": "rm -rf /tmp/$NAME /tmp/*"}, "/work", home="/home/agent")
        call.disk.box = BoxView((), "/home/agent", tmp)
        return decide([hook("dangerous_commands", Path("/work"))], call).verdict

    assert judged(f"{root}/opt/data/tmp") == "allow"
    assert judged("") == "deny"


def test_the_disk_is_read_as_the_box_shows_it(root, box):
    disk = Disk()
    disk.box = box
    assert disk.glob("/tmp/k*/") == ["/tmp/keys"]
    assert disk.glob(f"{root}/opt/work/src/scratch/o*/*") == [f"{root}/opt/work/src/scratch/out/a"]
    assert disk.exists("/tmp/loop")
    assert not disk.is_folder("/tmp/loop")
    assert disk.branch("/tmp/repo/src") == "main"
    disk.box = replace(box, tmp="")
    assert not disk.exists("/tmp/keys/.env")
