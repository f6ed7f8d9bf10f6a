"""24 runs at once, beside 24 bare sessions: python -m tests.benchmarks.crowd [TRIALS]"""

import sys
import time
from contextlib import suppress

import psutil

from sessions.private_sdk import find_cli
from tests.benchmarks.report import heading, median_and_range, ratio, row
from tests.benchmarks.rig import rig
from tests.support.stack import accepted

RUNS, CALLS = 24, 20


def own_memory(stack):
    """Megabytes of proportional set size in all but the CLIs and their commands."""
    total, waiting = 0, [psutil.Process(stack.process.pid)]
    while waiting:
        with suppress(psutil.Error):
            process = waiting.pop()
            if process.exe() != str(find_cli().resolve()):
                total += process.memory_full_info().pss
                waiting += process.children()
    return total / 2**20


def processor_seconds(servers):
    """Used so far by the whole machine, and by Hookboard's own processes without their children."""
    machine = psutil.cpu_times()
    own = sum(sum(process.cpu_times()[:2]) for process in servers)
    return machine.user + machine.nice + machine.system, own


def metered(servers, trial):
    in_all, own = processor_seconds(servers)
    wall = trial()
    in_all_now, own_now = processor_seconds(servers)
    return {"wall": wall, "in_all": in_all_now - in_all, "own": own_now - own}


def guarded_trial(both, sandbox, meanwhile=lambda: None):
    """Seconds from the first launch until the last run has ended."""
    prompts = [both.prompt(CALLS) for _ in range(RUNS)]
    live = {"state": ["queued", "running"], "limit": 1}
    began = time.monotonic()
    for prompt in prompts:
        both.launch(prompt, sandbox=sandbox)
    # Asking the API all along would cost Hookboard time that the baseline does not pay.
    while not both.finished(prompts, CALLS):
        assert time.monotonic() - began < 120, [run["error"] for run in both.stack.items("/runs")]
        meanwhile()
        time.sleep(0.05)
    while accepted(both.stack.api.get("/runs", params=live)).json()["items"]:
        time.sleep(0.05)
    seconds = time.monotonic() - began
    for prompt in prompts:
        both.asked(prompt, CALLS)
    return seconds


def bare_trial(both, sandbox):
    prompts = [both.prompt(CALLS) for _ in range(RUNS)]
    began, ended = both.bare(prompts, sandbox=sandbox)
    for prompt in prompts:
        both.asked(prompt, CALLS)
    return ended - began


def compare(trials, sandbox):
    with rig(f"--concurrency={RUNS}") as both:
        up = psutil.Process(both.stack.process.pid)
        servers = [up, *up.children(recursive=True)]
        both.watch(both.launch(both.prompt(CALLS)))
        idle, samples = own_memory(both.stack), []
        # Reading memory takes time, so it has a trial of its own, which also warms up.
        guarded_trial(both, sandbox, lambda: samples.append(own_memory(both.stack)))
        bare_trial(both, sandbox)
        ours, bare = [], []
        for _ in range(trials):
            ours.append(metered(servers, lambda: guarded_trial(both, sandbox)))
            bare.append(metered(servers, lambda: bare_trial(both, sandbox)))

    def figures(measure):
        return [median_and_range([t[measure] for t in of], "s", 1) for of in (ours, bare)]

    times = ratio([t["wall"] for t in ours], [t["wall"] for t in bare])
    each = (max(samples) - idle) / RUNS
    title = f"{RUNS} runs at once, with the sandbox {'on' if sandbox else 'off'}"
    heading(title, "Measure", "Hookboard", "Bare SDK", "Ratio")
    row("Wall time", *figures("wall"), f"{times:.2f}")
    row("Processor time", *figures("in_all"), "")
    row("Of that, in the worker, web process and Redis", figures("own")[0], "", "")
    row("Peak memory a run, beyond the CLI", f"{each:.1f} MB", "", "")


if __name__ == "__main__":
    for sandbox in (True, False):
        compare(int(sys.argv[1]) if sys.argv[1:] else 3, sandbox)
