"""A command hook finds its project's script on the bench."""

import html
import re
import shutil

import pytest

from sessions.configuration.roots import add_root
from tests.support.forms import entries_of
from tests.support.judged import store_spec
from tests.support.recorded import Recorded

CONFIG = {"command": 'sh "$CLAUDE_PROJECT_DIR/guard.sh"', "where": "host"}


@pytest.mark.parametrize("source", ["copy", "in_place"])
def test_it_runs_in_a_fresh_copy_of_the_calls_project(admin, signed_in, tmp_path, source):
    add_root(path=str(tmp_path), author=admin)
    for name, hooks in {
        "first": [{"name": "guard", "kind": "command", "config": CONFIG}],
        "second": [],
    }.items():
        (project := tmp_path / name).mkdir()
        (project / "guard.sh").write_text(f"echo > mark; echo No from {name}. >&2; exit 2")
        store_spec(admin, hooks, name=name, workspace={"source": source, "path": str(project)})
    run = Recorded(admin, spec="second")
    run.deny("Bash", {"command": "ls"}, hook="guard")
    call = run.row.decisions.get().pk

    def tried(path):
        page = signed_in.get(path).text
        address = html.unescape(re.search(r'data-bench="(.*?)"', page)[1])
        more = {"run_code": "", "call.tool": "Bash", "call.command": "ls"}
        return signed_in.post(address, entries_of(page) | more).text

    assert "No from second." in tried(f"/hooks/guard?call={call}")
    assert "No from first." in tried("/hooks/guard")
    assert "No from first." in tried("/specs/first")
    assert not list(tmp_path.glob("*/mark"))
    shutil.rmtree(tmp_path / "first")
    assert "There is no folder at" in tried("/hooks/guard")
