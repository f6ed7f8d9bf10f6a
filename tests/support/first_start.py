"""A new user's first minutes with an installed Hookboard: start, sign in, take the tour, Ctrl-C.

Run by .ci/run, as: python -m tests.support.first_start [--hide-redis] COMMAND...
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from tests.drills.evidence import is_alive
from tests.support import web
from tests.support.stack import ENDED, LINK, accepted, wait_for


def path_without_redis(folder):
    folder.mkdir()
    for entry in filter(Path.is_dir, map(Path, os.get_exec_path())):
        for program in entry.iterdir():
            link = folder / program.name
            if not program.name.startswith(("redis-", "valkey-")) and not link.is_symlink():
                link.symlink_to(program)
    return str(folder)


def visit(link, url):
    with web.Client(base_url=url, follow_redirects=True) as visitor:
        home = accepted(visitor.get(link)).text
        assets = re.findall(r'"(/static/[^"]+)"', home)
        assert assets, home
        for path in ["/healthz", *assets]:
            accepted(visitor.get(path))

        tour = re.search(r'action="([^"]*tour[^"]*)"', home)[1]
        csrf = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', home)[1]
        accepted(visitor.post(tour, data={"csrfmiddlewaretoken": csrf}))

        def ended():
            (run,) = accepted(visitor.get("/api/v1/runs")).json()["items"]
            return run if run["state"] in ENDED else None

        run = wait_for(ended, "the tour", 120)
        assert run["state"] == "succeeded", run
        assert visitor.get(f"/api/v1/runs/{run['id']}/denials").json()["items"]


def main(command, folder):
    own = ("HOOKBOARD_", "ANTHROPIC_", "CLAUDE", "DATABASE_URL", "REDIS_URL")
    env = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    env |= {"HOOKBOARD_DATA_DIR": str(folder / "data"), "XDG_CACHE_HOME": str(folder / "cache")}
    if hide_redis := command[0] == "--hide-redis":
        command = command[1:]
        env["PATH"] = path_without_redis(folder / "bin")
    log = folder / "log"
    with log.open("w") as output:
        up = subprocess.Popen(
            command, cwd=folder, env=env, stdout=output, stderr=output, start_new_session=True
        )

    def banner():
        assert up.poll() is None, "It ended before printing a link."
        return LINK.search(log.read_text())

    try:
        visit(*wait_for(banner, "the sign-in link", 300).group(0, 1))
        processes = psutil.Process(up.pid).children(recursive=True)
    finally:
        if up.poll() is None:
            os.killpg(up.pid, signal.SIGINT)
        up.wait(60)
        print(log.read_text())
    # The interpreters of function hooks leave when they see that the worker has gone.
    wait_for(
        lambda: not any(is_alive(process) for process in processes), "every process to end", 10
    )
    assert ("Fetching valkey-server" in log.read_text()) == hide_redis


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1:], Path(scratch))
