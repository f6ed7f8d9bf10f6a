"""The chain alone, beside one no-op SDK callback: python -m tests.benchmarks.chain [CALLS.jsonl]

A line is a call as `hookboard check` reads it, or just {"command": ...}.
"""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from hooks_registry.analysis.shell.syntax import parse_outline
from hooks_registry.calls import Call
from hooks_registry.chain import judge
from hooks_registry.registry.definitions import HookDefinition
from sessions.agent.guard_builder import chained_hooks
from sessions.configuration.files.check import offline_guard
from sessions.specs.definition import SpecDefinition
from tests.benchmarks.hooks import TWENTY
from tests.benchmarks.report import heading, median_and_range, row
from tests.benchmarks.rig import rig

CASES = Path(__file__).parents[1] / "hooks_registry/analysis/shell/blind_cases.jsonl"
TOOLS = ["Bash", "Read", "Write", "Edit", "Glob", "Grep", "WebFetch", "WebSearch"]
ROUNDS = 5


async def one_round(cases, workspace):
    """Milliseconds for each call, with nothing cached from an earlier round."""
    parse_outline.cache_clear()
    names = [hook["name"] for hook in TWENTY]
    spec = SpecDefinition.parse({"name": "bench", "tools": TOOLS, "hooks": names})
    chain = chained_hooks(spec, list(map(HookDefinition.parse, TWENTY)))
    links, times = offline_guard(spec, chain, workspace, {}, ()).links, []
    for case in cases:
        tool_input = case.get("tool_input") or {"command": case["command"]}
        call = Call(case.get("tool_name", "Bash"), tool_input, str(workspace))
        began = time.perf_counter()
        decision = await judge(links, call)
        times.append(((time.perf_counter() - began) * 1000, decision.verdict == "allow"))
    return times


def callback_costs():
    """What one callback adds to the median call of a bare session, in each round."""

    def median_call(both, callback):
        prompt = both.prompt(60)
        both.bare([prompt], callback=callback)
        return statistics.median(b - a for a, b in pairwise(both.asked(prompt, 60))) * 1000

    with rig("--no-worker") as both:
        return [median_call(both, True) - median_call(both, False) for _ in range(ROUNDS)]


def main(file):
    cases = [json.loads(line) for line in file.read_text().splitlines()]
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(asyncio.run(one_round(cases, Path(folder).resolve())))
    baseline = median_and_range(callback_costs(), "ms", 1)
    heading("The chain alone", "Calls", "20 hooks", "One no-op callback")
    allowed = [[entry for entry in times if entry[1]] for times in rounds]
    for name, chosen in (("All", rounds), ("Allowed", allowed)):
        medians = [statistics.median(ms for ms, _ in times) for times in chosen]
        row(f"{name} {len(chosen[0])}", median_and_range(medians, "ms", 2), baseline)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else CASES)
