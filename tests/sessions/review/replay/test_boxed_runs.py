"""A run with a box, its replay, `hookboard check` and the bench all give the same verdicts."""

import json
import os
import shutil
import sys
from dataclasses import replace

import pytest

from hooks_registry.registry.examples import Trial
from sessions import options
from sessions.agent.session_config import session_scope
from sessions.configuration.bench import Bench
from sessions.configuration.files.check import check_calls
from sessions.isolation.folders import Folders
from sessions.isolation.view import box_view
from sessions.models import Decision
from tests.support.judged import judged_run, replayed, store_spec

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has the box.")

CALLS = [
    ("Read", {"file_path": "/usr/lib/os-release"}),
    ("Write", {"file_path": "/tmp/notes.txt"}),
    ("Write", {"file_path": "/usr/lib/os-release"}),
    ("Read", {"file_path": "/sys/kernel/notes"}),
    ("Grep", {"path": "/tmp"}),
]
VERDICTS = ["allow", "allow", "deny", "deny", "deny"]


def test_they_agree(admin, tmp_path, monkeypatch):
    (workspace := tmp_path / "work").mkdir()

    def with_a_link_in_tmp(config, run_dir, spec):
        scope, folders = session_scope(config, run_dir, spec), Folders(run_dir)
        folders.tmp.mkdir(exist_ok=True)
        (folders.tmp / "link").symlink_to(workspace / ".env")
        return replace(scope, box=box_view(scope, folders, os.environ))

    monkeypatch.setattr(options, "session_scope", with_a_link_in_tmp)
    store_spec(admin, [{"name": "paths", "kind": "protected_paths"}], sandbox={"enabled": True})
    run = judged_run(admin, workspace, [*CALLS, ("Read", {"file_path": "/tmp/link"})])
    assert [row.verdict for row in Decision.objects.order_by("seq")] == [*VERDICTS, "deny"]

    shutil.rmtree(tmp_path / str(run.id))
    replay = replayed(admin)
    assert (replay.unchanged, replay.guessed) == (len(CALLS) + 1, 0)

    spec = run.latest_attempt().spec
    calls = [{"tool_name": tool, "tool_input": given} for tool, given in CALLS]
    assert [Bench().judge(Trial.parse(call), [], spec).verdict for call in calls] == VERDICTS
    file = tmp_path / "specs.json"
    file.write_text(json.dumps({"specs": [{"name": "work", "tools": spec.tools}]}))
    checked = check_calls(file, "work", workspace, map(json.dumps, calls))
    assert [decision["verdict"] for decision in checked] == VERDICTS
