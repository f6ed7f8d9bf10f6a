"""Each command stays small and ends by itself, so none needs its cap."""

import os
import sys

import pytest

from tests.support.agent import workspace_in
from tests.support.boxes import run_scripts

pytestmark = [pytest.mark.sandbox, pytest.mark.skipif(sys.platform != "linux", reason="No box.")]

HOLD = "python3 -c 'import time; a = b\"x\" * (200 << 20); time.sleep({})'"
USES = {
    "memory_mb": (128, HOLD),
    "processes": (20, "for _ in $(seq 40); do sleep {} & done; wait"),
    "disk_mb": (16, "head -c 40M /dev/zero > /tmp/large; sync /tmp/large; sleep {}"),
}


@pytest.mark.parametrize("limit", USES)
async def test_a_breach_ends_the_command_with_its_cause_and_the_next_one_runs(tmp_path, limit):
    value, script = USES[limit]
    scripts = [f"{script.format(30)}; echo finished", "rm -f /tmp/large; echo next"]

    run = await run_scripts(tmp_path, scripts, {"limits": {limit: value}})

    assert f"more than {value} " in run.results[0]
    assert f"(limits.{limit})" in run.results[0]
    assert "finished" not in run.results[0]
    assert run.results[1] == "next"


async def test_the_same_commands_fit_the_default_caps(tmp_path):
    scripts = [f"{script.format(0.3)}; echo finished" for _, script in USES.values()]

    assert (await run_scripts(tmp_path, scripts)).results == ["finished"] * 3


async def test_memory_that_processes_share_counts_once(tmp_path):
    forking = HOLD.replace("import time", "import os, time").replace(
        "time.sleep({})", "os.fork(); os.fork(); time.sleep(0.5)"
    )

    run = await run_scripts(tmp_path, [f"{forking}; echo ok"], {"limits": {"memory_mb": 400}})

    assert run.results == ["ok"]


async def test_the_disk_cap_counts_what_earlier_boxes_wrote(tmp_path):
    scripts, spec = ["head -c 12M /dev/zero >> /tmp/a; sync /tmp/a"], {"limits": {"disk_mb": 30}}

    runs = [await run_scripts(tmp_path, scripts, spec) for _ in range(3)]

    assert ["limits.disk_mb" in run.results[0] for run in runs] == [False, False, True]


async def test_a_breach_in_the_background_is_told_but_fails_no_later_command(tmp_path):
    pipe = workspace_in(tmp_path) / "pipe"
    os.mkfifo(pipe)
    threads = "import threading as t; [t.Timer(5, print).start() for _ in range(200)]"
    scripts = [f"python3 -c '{threads}' > pipe &", "echo ok"]
    # Reading lets the program start, and lasts until it has ended.
    let_it_breach = pipe.read_text

    run = await run_scripts(
        tmp_path, scripts, {"limits": {"processes": 10}}, between={1: let_it_breach}
    )

    assert run.results[1].startswith("ok\n")
    assert "threads (limits.processes)" in run.results[1]
