"""Times pages with 100,000 events and ten times as many: python -m tests.benchmarks.pages

With --postgres, on a private PostgreSQL in place of SQLite.
"""

import gc
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import django

from sessions.scripted import ScriptedModel
from tests.benchmarks import report
from tests.support import web
from tests.support.own_environment import forget_the_developers_variables
from tests.support.postgres import private_server
from tests.support.stack import Stack, accepted

SIZES = (100_000, 1_000_000)
TRIALS = 9


def prepare(environment, events):
    """In a process of its own. Gives each page's address and number of queries."""
    os.environ.update(environment, DJANGO_SETTINGS_MODULE="dashboard.settings")
    django.setup()
    # These need Django to be set up.
    from django.core.management import call_command
    from django.db import connection
    from django.test import Client

    from dashboard.accounts.services import first_admin
    from tests.benchmarks.history import History
    from tests.benchmarks.visits import addresses, query_count

    call_command("migrate", verbosity=0)
    gc.set_threshold(200_000)  # Else collecting takes much of the fill's time.
    History(first_admin()).fill(events)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # As autovacuum would have, over a year.
    client = Client(headers={"Host": "localhost"})
    client.force_login(first_admin())
    return {label: (path, query_count(client, path)) for label, path in addresses().items()}


def kilobytes(client, path):
    return round(len(accepted(client.get(path)).content) / 1000)


def milliseconds(client, path):
    began = time.perf_counter()
    accepted(client.get(path))
    return (time.perf_counter() - began) * 1000


def compare(database, clients, visits):
    """Each argument but the first has the small installation's, then the large one's."""
    sizes = [f"{size:,} events" for size in SIZES]
    report.heading(f"Pages on {database}", "Page", *sizes, "Ratio", "kB", "Queries")
    for label in visits[0]:
        paths, queries = zip(*(each[label] for each in visits), strict=True)
        lengths = list(map(kilobytes, clients, paths))  # This warms them up too.
        trials = [list(map(milliseconds, clients, paths)) for _ in range(TRIALS)]
        small, large = zip(*trials, strict=True)
        ratio = report.ratio(large, small)
        report.row(
            label,
            *(report.median_and_range(times, "ms") for times in (small, large)),
            f"{ratio:.2f}",
            "{} and {}".format(*lengths),
            "{} and {}".format(*queries),
        )


def signed_in(stack):
    client = web.Client(base_url=stack.url)
    client.get(stack.sign_in_link())
    return client


def main(on_postgres):
    forget_the_developers_variables()
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        model, stacks = cleanup.enter_context(ScriptedModel()), []
        server = cleanup.enter_context(private_server()) if on_postgres else None
        for size in SIZES:
            env = {"DATABASE_URL": server and server.url(server.create_database())}
            stacks.append(Stack(folder / str(size), model, "--no-worker", env=env))
            cleanup.callback(stacks[-1].close)
        with ProcessPoolExecutor(max_tasks_per_child=1) as pool:
            visits = list(pool.map(prepare, [stack.env for stack in stacks], SIZES))
        clients = [signed_in(stack.start()) for stack in stacks]
        compare("PostgreSQL" if on_postgres else "SQLite", clients, visits)


if __name__ == "__main__":
    main(on_postgres="--postgres" in sys.argv)
