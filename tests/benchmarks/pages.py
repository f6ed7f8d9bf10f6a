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
PEOPLE = ("an admin", "an operator in groups (target: under 200 ms)")


def prepare(environment, events):
    """In a process of its own. For an admin and for an operator in groups, gives their cookies, and
    each page's address and number of queries.
    """
    os.environ.update(environment, DJANGO_SETTINGS_MODULE="dashboard.settings")
    django.setup()
    # These need Django to be set up.
    from django.core.management import call_command
    from django.db import connection
    from django.test import Client

    from dashboard.accounts.models import User
    from dashboard.accounts.services import first_admin
    from sessions.configuration.groups import set_groups
    from tests.benchmarks.history import History
    from tests.benchmarks.visits import addresses, query_count

    call_command("migrate", verbosity=0)
    gc.set_threshold(200_000)  # Else collecting takes much of the fill's time.
    History(first_admin()).fill(events)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # As autovacuum would have, over a year.
    operator = User.objects.create(username="operator", role="operator", password="!")
    set_groups(person=operator, names=["web", "on-call"], author=first_admin())
    found = []
    for person in (first_admin(), operator):
        client = Client(headers={"Host": "localhost"})
        client.force_login(person)
        pages = addresses(person).items()
        visits = {label: (path, query_count(client, path)) for label, path in pages}
        found.append(({name: each.value for name, each in client.cookies.items()}, visits))
    return found


def kilobytes(client, path):
    return round(len(accepted(client.get(path)).content) / 1000)


def milliseconds(client, path):
    began = time.perf_counter()
    accepted(client.get(path))
    return (time.perf_counter() - began) * 1000


def compare(title, clients, visits):
    """Each argument but the first has the small installation's, then the large one's."""
    sizes = [f"{size:,} events" for size in SIZES]
    report.heading(title, "Page", *sizes, "Ratio", "kB", "Queries")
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
            prepared = list(pool.map(prepare, [stack.env for stack in stacks], SIZES))
        urls = [stack.start().url for stack in stacks]
        for person, *by_size in zip(PEOPLE, *prepared, strict=True):
            jars, visits = zip(*by_size, strict=True)
            pairs = zip(urls, jars, strict=True)
            clients = [web.Client(base_url=url, cookies=jar) for url, jar in pairs]
            database = "PostgreSQL" if on_postgres else "SQLite"
            compare(f"Pages on {database}, for {person}", clients, visits)


if __name__ == "__main__":
    main(on_postgres="--postgres" in sys.argv)
