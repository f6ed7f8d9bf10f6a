"""Inputs that could stall a worker: python -m tests.benchmarks.large_inputs [MEGABYTES ...]"""

import asyncio
import logging
import os
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import django
from django.core.management import call_command

from hooks_registry.calls import Call
from hooks_registry.chain import judge
from hooks_registry.registry.definitions import HookDefinition
from tests.benchmarks.hooks import TEN
from tests.benchmarks.report import heading, row


@contextmanager
def timed(title):
    """A stall is a time in which no other thread of this process, such as the heartbeat's, ran."""
    over, stalls, began = threading.Event(), [0.0], time.monotonic()

    def tick():
        last = began
        while not over.is_set():
            time.sleep(0.01)
            before, last = last, time.monotonic()
            stalls.append(last - before)

    ticker, computed, outcome = threading.Thread(target=tick), time.process_time(), []
    ticker.start()
    try:
        yield outcome.append
    finally:
        over.set()
        ticker.join()
    times = time.monotonic() - began, time.process_time() - computed, max(stalls)
    row(title, *(f"{seconds:.2f} s" for seconds in times), *outcome)


def edit(megabytes, folder):
    from dashboard.accounts.services import first_admin
    from sessions.configuration.specs import create_spec
    from sessions.runs.launching import Launch, launch_run
    from sessions.specs.definition import SpecDefinition
    from sessions.worker import process
    from tests.support.agent import call

    file, name = folder / "big.csv", f"edit-{megabytes}"
    with file.open("w") as writing:
        writing.write("first line\n")
        writing.writelines(f"{n:012},a name,{n * 7:028}\n" for n in range(megabytes * 20_000))
    steps = [
        call("Read", file_path=str(file), limit=1),
        call("Edit", file_path=str(file), old_string="first line", new_string="edited"),
    ]
    spec = {"name": name, "script": steps, "hooks": [hook["name"] for hook in TEN]}
    spec |= {"tools": ["Read", "Edit"], "workspace": {"source": "in_place", "path": str(folder)}}
    create_spec(definition=SpecDefinition.parse(spec), author=first_admin())
    run = launch_run(launch=Launch(spec=name, prompt="Edit it."), author=first_admin())
    with timed(f"A run that edits one line of {megabytes} MB") as report:
        process.execute(run.latest_attempt().pk)
        run.refresh_from_db()
        with file.open() as reading:
            report(f"{run.state}, line 1: {reading.readline().strip()} {run.error}".strip())


def brackets(count, folder):
    from sessions.agent.guard_builder import chained_hooks
    from sessions.configuration.files.check import offline_guard
    from sessions.specs.definition import SpecDefinition

    hooks = [hook["name"] for hook in TEN]
    spec = SpecDefinition.parse({"name": "bench", "tools": ["Bash"], "hooks": hooks})
    chain = chained_hooks(spec, list(map(HookDefinition.parse, TEN)))
    links = offline_guard(spec, chain, folder, {}, ()).links
    with timed(f"Judging `ls` with {count:,} `[`") as report:
        call = Call("Bash", {"command": f"ls {'[' * count}"}, str(folder))
        report(asyncio.run(judge(links, call)).verdict)


def main(sizes):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve() / "work"
        folder.mkdir()
        os.environ["HOOKBOARD_DATA_DIR"] = f"{scratch}/data"
        os.environ["HOOKBOARD_WORKSPACE_ROOTS"] = str(folder)
        os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
        os.environ.pop("DATABASE_URL", None)
        os.environ.pop("REDIS_URL", None)
        django.setup()
        logging.disable(logging.WARNING)  # No Redis runs, and none is needed.
        call_command("migrate", verbosity=0)
        # These need Django to be set up.
        from dashboard.accounts.services import first_admin
        from sessions.configuration.hooks import create_hook
        from sessions.configuration.secrets import put_secret

        put_secret(name="TOKEN", value="tok-3f9a71c2d4e8b605", author=first_admin())
        for hook in TEN:
            create_hook(definition=HookDefinition.parse(hook), author=first_admin())
        heading("Large inputs", "Work", "Wall time", "Worker's CPU", "Longest stall", "Outcome")
        for megabytes in sizes:
            edit(megabytes, folder)
        for count in (90_000, 900_000):
            brackets(count, folder)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [70, 700])
