"""One function hook on one call, beside a command hook: python -m tests.benchmarks.functions"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

from hooks_registry.calls import Call
from hooks_registry.kind import Surroundings
from hooks_registry.registry.definitions import ChainedHook
from hooks_registry.registry.starting_points import starting_points
from tests.benchmarks.report import heading, median_and_range, row
from tests.support.chain import hook

ROUNDS, CALLS = 5, 200
TARGET_MS = 1
COUNTING = """
async def counting(input_data, tool_use_id, context):
    context["state"]["calls"] = context["state"].get("calls", 0) + 1
    if "--force" in input_data["tool_input"]["command"]:
        return {"decision": "block", "reason": "Do not force."}
    return {}
"""
PROGRAM = "import json, sys; sys.exit(2 * ('--force' in json.load(sys.stdin)['tool_input']))"


def bash(number):
    return "Bash", {"command": f"cd web{number} && npm install react"}


def fetch(number):
    return "WebFetch", {"url": f"https://docs.python.org/{number}"}


def write(number):
    return "Write", {"file_path": f"{number}.md", "content": "A line of a note.\n" * 100}


async def median_ms(link, make, workspace, first, count):
    times = []
    for number in range(first, first + count):  # No two are alike, so no parse is cached.
        call = Call(*make(number), str(workspace), tool_use_id=f"toolu_{number}")
        began = time.perf_counter()
        answer = await link.consult(call)
        times.append((time.perf_counter() - began) * 1000)
        assert answer.verdict is None, answer.reason
    return statistics.median(times)


async def main(workspace):
    def started(name):
        return ChainedHook(definition=starting_points()[name].hook).link(Surroundings(workspace))

    async def measured(name, link, make, count=CALLS):
        medians = [await median_ms(link, make, workspace, n * count, count) for n in range(ROUNDS)]
        row(name, median_and_range(medians, "ms", 2))
        return statistics.median(medians)

    heading("One hook on one call", "Hook", "Median")
    plain = await measured(
        "A function with state", hook("function", workspace, code=COUNTING), bash
    )
    await measured("only-these-sites", started("only-these-sites"), fetch)
    await measured("no-personal-data", started("no-personal-data"), write)
    for name in ("audit-line", "only-these-packages", "no-outbound-after-reading"):
        await measured(name, started(name), bash)
    command = hook("command", workspace, command=f'{sys.executable} -c "{PROGRAM}"', where="host")
    await measured("A command hook in Python", command, bash, count=5)
    if plain >= TARGET_MS:
        sys.exit(f"A function hook took {plain:.2f} ms. It should take under {TARGET_MS} ms.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder).resolve()))
