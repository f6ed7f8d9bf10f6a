"""Times taking a starting point and a diff: python -m tests.benchmarks.changes [FILES ...]"""

import logging
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command

ROUNDS = 3
FILE_LINES = 100


def text(chance):
    lines = (f"value_{n} = compute({chance.getrandbits(64)})\n" for n in range(FILE_LINES))
    return "".join(lines)


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def one_round(work, count):
    shutil.rmtree(settings.DATA_DIR / "contents", ignore_errors=True)
    chance = random.Random(count)
    names = [f"package{n // 500}/part{n // 25}/file{n}.py" for n in range(count)]
    work.write({name: text(chance) for name in names} | {".gitignore": "*.log\n"})
    work.commit()

    def record():
        work.record(secrets={"TOKEN": "tok-3f9a71c2d4e8b605"})

    times = {"start": seconds(work.start)}
    shutil.rmtree(settings.DATA_DIR / "starts")
    times |= {"start of a later run": seconds(work.start), "no change": seconds(record)}
    for edited in (20, 1000):
        for name in names[:edited]:
            with (work.root / name).open("a") as file:
                file.write("edited = True\n")
        times[f"{edited} changed"] = seconds(record)
        assert len(work.statuses()) == min(edited, count)
    return times


def main(counts):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOOKBOARD_DATA_DIR"] = f"{scratch}/data"
        os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
        os.environ.pop("DATABASE_URL", None)
        os.environ.pop("REDIS_URL", None)
        django.setup()
        logging.disable(logging.WARNING)  # No Redis runs, and none is needed.
        call_command("migrate", verbosity=0)
        # These need Django to be set up.
        from dashboard.accounts.services import first_admin
        from tests.support.changed import Changed

        for count in counts:
            rounds = []
            for _ in range(ROUNDS):
                work = Changed(first_admin(), Path(scratch).resolve() / "work")
                rounds.append(one_round(work, count))
                shutil.rmtree(work.root)
            print(f"{count} files, load {os.getloadavg()[0]:.1f}")
            for step in rounds[0]:
                times = [each[step] for each in rounds]
                middle = statistics.median(times)
                print(f"  {step}: {middle:.2f} s ({min(times):.2f} to {max(times):.2f})")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [2000, 20_000])
