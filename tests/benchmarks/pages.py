"""Times Runs, Overview and Search at two sizes: python -m tests.benchmarks.pages [EVENTS...]

It fills a new SQLite database, or the empty one that BENCHMARK_DATABASE_URL names.
"""

import os
import statistics
import sys
import tempfile
import time

import django

FOLDER = tempfile.TemporaryDirectory(prefix="hookboard-benchmark-")
os.environ["HOOKBOARD_DATA_DIR"] = FOLDER.name
os.environ["DATABASE_URL"] = os.environ.get("BENCHMARK_DATABASE_URL", "")
os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
django.setup()

from django.core.management import call_command  # noqa: E402
from django.db import connection  # noqa: E402
from django.test import Client  # noqa: E402
from django.test.utils import CaptureQueriesContext  # noqa: E402

from dashboard.accounts.services import first_admin  # noqa: E402
from sessions.upkeep.digesting import digest  # noqa: E402
from tests.benchmarks.history import History  # noqa: E402

EVENTS_A_RUN = 200
PAGES = [
    "/",
    "/overview",
    "/overview?days=364",
    "/search?q=failed",
    "/search?q=step_4242.py",
    "/search?q=git+push+--force&spec=research&days=7",
    "/search?q=nowhere",
    "/search?q=pytest+AssertionError",
]


def measure(client, path):
    times = []
    for _ in range(9):
        with CaptureQueriesContext(connection) as queries:
            began = time.perf_counter()
            assert client.get(path).status_code == 200
            times.append(time.perf_counter() - began)
    return f"{statistics.median(times) * 1000:.0f} ms, {len(queries)} queries"


def main(sizes):
    call_command("migrate", verbosity=0)
    history, client, runs = History(first_admin()), Client(headers={"Host": "localhost"}), 0
    client.force_login(history.author)
    for size in sizes:
        more = size // EVENTS_A_RUN - runs
        for number in range(more):
            history.add_run(days_ago=90 * (1 - number / more))
        runs += more
        began = time.process_time()
        while digest(1000):
            pass
        each = (time.process_time() - began) / more / EVENTS_A_RUN * 1000
        if connection.vendor == "postgresql":
            connection.cursor().execute("VACUUM ANALYZE")
        print(f"{size:,} events on {connection.vendor}; digesting took {each:.2f} ms of CPU each")
        for path in PAGES:
            print(f"  {path}: {measure(client, path)}", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100_000, 1_000_000])
