"""Where a call's time goes: python -m tests.benchmarks.call_profile [TRIALS]

Needs perf and root, to learn from the kernel when each program starts.
"""

import re
import signal
import statistics
import subprocess
import sys
import tempfile
from bisect import bisect
from contextlib import contextmanager
from itertools import pairwise, product

from tests.benchmarks.calls import CALLS
from tests.benchmarks.report import heading, row
from tests.benchmarks.rig import rig

RECORD = "perf record -q -a -k CLOCK_MONOTONIC -e sched:sched_process_exec -o starts"
READ = "perf script -i starts -F trace:time,trace"
SESSIONS = ("Hookboard", "Bare SDK, listening", "Bare SDK")
STAGES = {
    False: ("Until the first program", "Until the command's shell", "Until the next request"),
    True: (
        "Until the first program",
        "Until bubblewrap",
        "Bubblewrap's mounts",
        "Until the command's shell",
        "Until the next request",
    ),
}


@contextmanager
def program_starts():
    """A list that is filled on leaving, with the time and name of each program that started."""
    starts = []
    with tempfile.TemporaryDirectory() as folder:
        with subprocess.Popen(RECORD.split(), cwd=folder) as perf:
            try:
                yield starts
            finally:
                perf.send_signal(signal.SIGINT)
        lines = subprocess.check_output(READ.split(), cwd=folder, text=True)
    starts += sorted(
        (float(at), name) for at, name in re.findall(r"([\d.]+): +filename=(\S+)", lines)
    )


def requests_of(both, session, sandbox):
    prompt = both.prompt(CALLS)
    if session == "Hookboard":
        both.watch(both.launch(prompt, sandbox=sandbox))
    else:
        both.bare([prompt], sandbox=sandbox, listening="listening" in session)
    return both.asked(prompt, CALLS)


def stages(starts, asked, asked_again):
    during = starts[bisect(starts, (asked,)) : bisect(starts, (asked_again,))]
    marks = [asked, during[0][0]]
    for (at, name), (then, _) in pairwise(during):
        marks += [at, then] if name.endswith("/bwrap") else []
    marks += [max(at for at, name in during if name.endswith("/bash")), asked_again]
    return [(end - start) * 1000 for start, end in pairwise(marks)]


def main(trials):
    calls = {variant: [] for variant in product(SESSIONS, STAGES)}
    with program_starts() as starts, rig() as both:
        for _, variant in product(range(trials), calls):
            # The first call also prepares the shell.
            calls[variant] += pairwise(requests_of(both, *variant)[1:])
    for sandbox, names in STAGES.items():
        heading(f"A call, sandbox {'on' if sandbox else 'off'}", "Stage", *SESSIONS)
        timed = [[stages(starts, *call) for call in calls[each, sandbox]] for each in SESSIONS]
        columns = [map(statistics.median, zip(*each, strict=True)) for each in timed]
        for name, *medians in zip(names, *columns, strict=True):
            row(name, *(f"{median:.1f} ms" for median in medians))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
