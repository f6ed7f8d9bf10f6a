"""The pass that masks earlier records once a secret is stored, on a history and ten times it."""

import multiprocessing
import tempfile
import time

from tests.benchmarks import report
from tests.benchmarks.pages import prepare

SIZES = (10_000, 100_000)


def measure(events):
    """In a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        prepare({"HOOKBOARD_DATA_DIR": folder, "DATABASE_URL": ""}, events)
        # These need Django to be set up.
        from dashboard.accounts.services import first_admin
        from sessions.configuration.secrets import put_secret
        from sessions.upkeep.remasking import mask_earlier_records

        cells = []
        # The second is in each run's prompt.
        for name, value in ("ABSENT", "in-no-record"), ("PRESENT", "explain the cause"):
            put_secret(name=name, value=value, author=first_admin())
            began = time.process_time()
            mask_earlier_records()
            cells.append(f"{time.process_time() - began:.1f} s")
        report.row(f"{events:,}", *cells)


if __name__ == "__main__":
    report.heading("Masking earlier records", "Events", "In no record", "In every run")
    for size in SIZES:
        process = multiprocessing.get_context("spawn").Process(target=measure, args=[size])
        process.start()
        process.join()
