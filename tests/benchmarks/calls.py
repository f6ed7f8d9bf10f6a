"""Time per Bash call, and from launch to the first request: python -m tests.benchmarks.calls"""

import statistics
import sys
import time

from tests.benchmarks.report import heading, median_and_range, ratio, row
from tests.benchmarks.rig import rig

CALLS = 60
HOOKBOARD, LISTENING, BARE = "Hookboard", "Bare SDK, listening", "Bare SDK"


def trial(both, session, sandbox, setup=False):
    """Milliseconds a call, and from the launch to the model's first request."""
    prompt = both.prompt(CALLS)
    if session == HOOKBOARD:
        began = time.monotonic()
        both.watch(both.launch(prompt, sandbox=sandbox, setup=setup))
    else:
        began, _ = both.bare([prompt], sandbox=sandbox, listening=session == LISTENING)
    first, *_, last = both.asked(prompt, CALLS)
    time.sleep(0.5)  # So that the next launch finds the machine idle.
    return (last - first) / CALLS * 1000, (first - began) * 1000


def main(trials):
    per_call, start = {}, {}
    with rig() as both:
        for sandbox in (False, True):
            rounds = []
            for _ in range(trials + 1):
                pair = (*trial(both, HOOKBOARD, sandbox), *trial(both, BARE, sandbox))
                rounds.append((*pair, trial(both, LISTENING, sandbox)[0]))
            ours, our_start, bare, bare_start, floor = zip(*rounds[1:], strict=True)
            per_call[sandbox], start[sandbox] = (ours, bare, floor), (our_start, bare_start)
        pairs = [
            [trial(both, HOOKBOARD, True, on)[1] for on in (True, False)] for _ in range(trials)
        ]

    heading("Time per Bash call", "Sandbox", HOOKBOARD, BARE, LISTENING, "Ratio")
    for sandbox, (ours, bare, floor) in per_call.items():
        figures = (median_and_range(each, "ms", 1) for each in (ours, bare, floor))
        row("On" if sandbox else "Off", *figures, f"{ratio(ours, bare):.2f}")
    heading("Launch to first model request", "Sandbox", HOOKBOARD, BARE, "More")
    for sandbox, pair in start.items():
        row("On" if sandbox else "Off", *compared(*pair))
    heading("A sandboxed launch", 'With `setup: "true"`', "Without", "More")
    row(*compared(*zip(*pairs, strict=True)))


def compared(ours, baseline):
    more = statistics.median(ours) - statistics.median(baseline)
    return *(median_and_range(each, "ms") for each in (ours, baseline)), f"{more:.0f} ms"


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 7)
