"""Many runs over the cluster's workers, while its parts fail in turn."""

import itertools
import random
import time
from collections import Counter

from tests.drills.evidence import assert_sound, write, written
from tests.support.stack import wait_for

FILES = {f"file-{n}" for n in range(4)}
BATCH = 4
SPEC = {"tools": ["Write"], "files": {"denied": ["forbidden.txt"]}}


def restart_redis(cluster, worker, run):
    cluster.redis.kill()
    cluster.redis.start()


def restart_web(cluster, worker, run):
    cluster.web.kill()
    cluster.web.start()


def kill_worker(cluster, worker, run):
    worker.kill()
    worker.start()


def pause_worker(cluster, worker, run):
    worker.freeze()
    time.sleep(1)
    worker.thaw()


def freeze_worker(cluster, worker, run):
    worker.freeze()
    time.sleep(26)
    worker.thaw()


def take_database_away(cluster, worker, run):
    with cluster.database.away():
        time.sleep(2)


def cancel(cluster, worker, run):
    assert cluster.api.post(f"/runs/{run.id}/cancel").status_code in (200, 409)


FAULTS = {
    "redis": restart_redis,
    "web": restart_web,
    "kill": kill_worker,
    "pause": pause_worker,
    "freeze": freeze_worker,
    "database": take_database_away,
    "cancel": cancel,
}


def script(chance):
    steps = [write(name) for name in chance.sample([*sorted(FILES), "forbidden"], len(FILES) + 1)]
    if chance.random() < 0.25:
        status = chance.choice([429, 529])
        chance.choice(steps)["fault"] = {"status": status, "times": 1, "retry_after": 0}
    return steps


def storm(cluster, *, runs, faults, batch=BATCH):
    """Injects the next of `faults` into each batch of runs. Gives counts of endings and faults."""
    chance, launched, injected = random.Random(7), [], Counter()
    for fault, _ in zip(itertools.cycle(faults), range(runs // batch)):
        latest = [cluster.launch(script(chance), SPEC) for _ in range(batch)]
        launched += latest
        wait_for(lambda latest=latest: any(map(written, latest)), lambda: cluster.log, 120)
        FAULTS[fault](cluster, chance.choice(cluster.workers), latest[-1])
        injected[fault] += 1
    endings = Counter()
    for run in launched:
        ending = run.wait(timeout=120)
        endings[ending["state"]] += 1
        assert_sound(run)
        assert written(run) <= FILES
        if ending["state"] == "succeeded":
            assert written(run) == FILES
            assert len(run.denials()) == 1
        else:
            assert ending["error"]
            assert ending["state"] == "cancelled" or {"kill", "freeze", "database"} & {*faults}
    assert endings["cancelled"] <= injected["cancel"]
    assert endings["succeeded"] >= runs / 2
    return endings, injected
