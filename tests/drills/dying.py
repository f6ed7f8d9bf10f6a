"""One worker is killed and another frozen in the same moment, so that they share the long wait."""

import time
from contextlib import closing
from types import SimpleNamespace

from tests.drills.evidence import BASH, held, is_alive, release, write
from tests.support.stack import wait_for


def freeze(cluster, worker, run):
    """Lets the run's next call reach the hooks. On PostgreSQL, the worker then holds its row."""
    with closing(cluster.database.connect()) as connection:
        if cluster.database.name == "sqlite":
            # Frozen with SQLite's one lock, it would stop every other writer: see
            # docs/design/faults.md.
            connection.execute("BEGIN IMMEDIATE")
            worker.freeze()
            release(run)
            return
        connection.execute("BEGIN")
        connection.execute("SELECT 1 FROM agent_sessions_run WHERE id = %s FOR UPDATE", [run.id])
        release(run)
        waiting = (
            "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' "
            "AND xact_start < query_start"
        )
        wait_for(lambda: cluster.query(waiting), "the worker to want its run's row")
        worker.freeze()


def kill_and_freeze(cluster, killed, frozen):
    """Gives what was seen, with both workers back at work."""
    sleeper = held(cluster, write("after"), write("later"), spec={**BASH, "queue": "small"})
    # That worker is now full, so the other takes the rest.
    own_folder = cluster.launch(
        [{"say": "Ready."}], {"workspace": {"source": "empty"}, "tools": ["Write"]}
    )
    own_folder.wait("succeeded")
    plain = held(cluster, write("after"))
    sandboxed = held(cluster, write("after"), spec={**BASH, "sandbox": {"enabled": True}})
    asking = cluster.launch([write("asked")], {"mode": "interactive"})
    question = asking.questions()[0]
    for run in (plain, sandboxed):
        wait_for(lambda run=run: len(run.events("tool_call")) == 2, "the call's event")

    seen = SimpleNamespace(
        runs=[plain, sandboxed, asking],
        earlier=[run.events() for run in (plain, sandboxed, asking)],
        of_killed=killed.descendants(),
        of_frozen=frozen.descendants(),
        names=[f":{worker.process.pid} " for worker in (killed, frozen)],
    )
    freeze(cluster, frozen, sleeper)
    killed.kill()
    since = time.monotonic()
    seen.endings = [run.wait() for run in (*seen.runs, sleeper)]
    seen.seconds = time.monotonic() - since
    seen.survivors = [process.cmdline() for process in seen.of_killed if is_alive(process)]
    seen.sleepers_events = sleeper.events()
    frozen.thaw()
    killed.begin()
    wait_for(lambda: not any(map(is_alive, seen.of_frozen)), "the thawed worker to end its agent")
    killed.wait_until_ready()
    vars(seen).update(sleeper=sleeper, question=question, own_folder=own_folder, killed=killed)
    return seen
