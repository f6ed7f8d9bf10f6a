"""Replaying the runs that the last release recorded."""

import json
import lzma

import pytest

from tests.support.stack import accepted, wait_for
from tests.upgrade import earlier


@pytest.mark.slow
def test_an_unchanged_spec_changes_none_of_them(start_module_stack, tmp_path):
    database = tmp_path / "hookboard.db"
    database.write_bytes(lzma.decompress(earlier.DATABASE.read_bytes()))
    key = json.loads(earlier.NOTES.read_text())["encryption_key"]
    env = {"DATABASE_URL": f"sqlite:///{database}", "HOOKBOARD_ENCRYPTION_KEY": key}
    stack = start_module_stack(env=env)

    def replayed(spec):
        started = accepted(stack.api.post("/replays", json={"spec": spec})).json()
        path = f"/replays/{started['id']}"
        wait_for(lambda: stack.api.get(path).json()["state"] == "succeeded", "the replay")
        return stack.api.get(path).json()

    with_runs = {run["spec"] for run in stack.items("/runs")}
    replays = [replayed(one["name"]) for one in stack.items("/specs") if one["name"] in with_runs]
    assert sum(replay["unchanged"] for replay in replays) > 0
    for change in ("newly_allowed", "newly_asked", "newly_denied", "rewritten"):
        assert sum(replay[change] for replay in replays) == 0
