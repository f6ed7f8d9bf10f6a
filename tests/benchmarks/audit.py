"""Sealing, exporting and verifying the audit of a long history: time and peak memory.

Alone, it takes other numbers of events: python -m tests.benchmarks.audit 10000 50000
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks import report
from tests.benchmarks.pages import prepare

SIZES = (10_000, 1_000_000)
MOST_GROWTH = 1.2


def timed(*arguments, environment, output):
    """The seconds and peak megabytes of a real command."""
    began, command = time.perf_counter(), [sys.executable, "-m", "dashboard", "audit", *arguments]
    with output.open("wb") as file:
        process = subprocess.Popen(command, env=os.environ | environment, stdout=file)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, command
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return time.perf_counter() - began, usage.ru_maxrss / per_megabyte


def measure(events):
    with tempfile.TemporaryDirectory() as folder:
        environment = {"HOOKBOARD_DATA_DIR": folder, "DATABASE_URL": ""}
        spawn = multiprocessing.get_context("spawn")
        filling = spawn.Process(target=prepare, args=[environment, events])
        filling.start()
        filling.join()
        assert filling.exitcode == 0
        file, said = Path(folder, "audit.jsonl"), Path(folder, "said")
        results = [timed("export", environment=environment, output=file) for _ in range(2)]
        results.append(timed("verify", file, environment=environment, output=said))
        with file.open("rb") as lines:
            size = f"{sum(1 for _ in lines) - 2:,} entries, {file.stat().st_size / 1e6:,.0f} MB"
    report.row(f"{events:,}", size, *(f"{took:.1f} s, {peak:.0f} MB" for took, peak in results))
    return [peak for _, peak in results]


if __name__ == "__main__":
    report.heading("The audit", "Events", "File", "Seal all and export", "Export", "Verify")
    peaks = [measure(int(size)) for size in sys.argv[1:] or SIZES]
    if any(large > small * MOST_GROWTH for small, large in zip(peaks[0], peaks[-1], strict=True)):
        sys.exit("Memory grows with the history.")
