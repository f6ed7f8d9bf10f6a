"""Where the time of a call, and of a launch, goes: python -m tests.benchmarks.stages [TRIALS]

Needs perf and root, to learn from the kernel when each program starts.
"""

import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from bisect import bisect
from contextlib import contextmanager
from itertools import pairwise, product

from tests.benchmarks.calls import BARE, HOOKBOARD, LISTENING, moments
from tests.benchmarks.report import heading, row
from tests.benchmarks.rig import rig

RECORD = "perf record -q -a -k CLOCK_MONOTONIC -e sched:sched_process_exec -o starts"
READ = "perf script -i starts -F trace:time,trace"
SESSIONS = (HOOKBOARD, LISTENING, BARE)
LAUNCH = ("Until the first program", "Until the CLI", "Until the first request")
CALL = {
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


def stages(starts, began, ended, last_program):
    during = starts[bisect(starts, (began,)) : bisect(starts, (ended,))]
    marks = [began, during[0][0]]
    for (at, name), (then, _) in pairwise(during):
        marks += [at, then] if name.endswith("/bwrap") else []
    marks += [max(at for at, name in during if name.endswith(last_program)), ended]
    return [(end - start) * 1000 for start, end in pairwise(marks)]


def report(title, names, by_session):
    heading(title, "Stage", *SESSIONS)
    columns = [map(statistics.median, zip(*timed, strict=True)) for timed in by_session]
    for name, *medians in zip(names, *columns, strict=True):
        row(name, *(f"{median:.1f} ms" for median in medians))


def main(trials):
    runs = {variant: [] for variant in product(SESSIONS, CALL)}
    with program_starts() as starts, rig() as both:
        for _, variant in product(range(trials), runs):
            time.sleep(0.5)  # So that the launch finds the machine idle.
            runs[variant].append(moments(both, *variant))
    for sandbox, names in CALL.items():
        # Not the first call, which also prepares the shell.
        spans = ([s for run in runs[each, sandbox] for s in pairwise(run[2:])] for each in SESSIONS)
        calls = [[stages(starts, *span, "/bash") for span in each] for each in spans]
        report(f"A call, sandbox {'on' if sandbox else 'off'}", names, calls)
    launches = [[stages(starts, *run[:2], "/claude") for run in runs[s, False]] for s in SESSIONS]
    report("A launch, sandbox off", LAUNCH, launches)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
