"""Time per Bash call, and from launch to the first request: python -m tests.benchmarks.calls"""

import statistics
import sys
import time

from tests.benchmarks.report import against, heading, median_and_range, ratio, row
from tests.benchmarks.rig import rig

CALLS = 60
TARGETS = {False: 1.4, True: 1.2}
START_TARGET_MS = 150
HOOKBOARD, LISTENING, BARE = "Hookboard", "Bare SDK, listening", "Bare SDK"


def moments(both, session, sandbox):
    """When a run was launched, and when the model got each of its requests."""
    prompt = both.prompt(CALLS)
    if session == HOOKBOARD:
        began = time.monotonic()
        both.watch(both.launch(prompt, sandbox=sandbox))
    else:
        began, _ = both.bare([prompt], sandbox=sandbox, listening=session == LISTENING)
    return began, *both.asked(prompt, CALLS)


def trial(both, session, sandbox):
    began, first, *_, last = moments(both, session, sandbox)
    return (last - first) / CALLS * 1000, (first - began) * 1000


def main(trials):
    per_call, start = {}, {}
    with rig() as both:
        for sandbox in TARGETS:
            rounds = []
            for _ in range(trials + 1):
                pair = (*trial(both, HOOKBOARD, sandbox), *trial(both, BARE, sandbox))
                rounds.append((*pair, trial(both, LISTENING, sandbox)[0]))
                time.sleep(0.5)  # So that the next launch finds the machine idle.
            ours, our_start, bare, bare_start, floor = zip(*rounds[1:], strict=True)
            per_call[sandbox], start[sandbox] = (ours, bare, floor), (our_start, bare_start)

    columns = ("Sandbox", "Hookboard", "Bare SDK", "Bare SDK, listening", "Ratio", "Target")
    heading("Time per Bash call", *columns)
    for sandbox, (ours, bare, floor) in per_call.items():
        times, target = ratio(ours, bare), TARGETS[sandbox]
        figures = (median_and_range(each, "ms", 1) for each in (ours, bare, floor))
        row(
            "On" if sandbox else "Off",
            *figures,
            f"{times:.2f}",
            against(target, met=times <= target),
        )
    heading("Launch to first model request", "Sandbox", "Hookboard", "Bare SDK", "More", "Target")
    for sandbox, (ours, bare) in start.items():
        more = statistics.median(ours) - statistics.median(bare)
        figures = (median_and_range(each, "ms") for each in (ours, bare))
        verdict = against(f"{START_TARGET_MS} ms", met=more <= START_TARGET_MS)
        row("On" if sandbox else "Off", *figures, f"{more:.0f} ms", verdict)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 7)
