"""`make dev`: Hookboard on loopback, with its own data, code reload and Django's debug pages.

It lives outside the packages, so that an installed Hookboard has no switch for debug pages.
"""

import argparse
import os
import sys
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path

import watchfiles  # It comes with uvicorn[standard].

from dashboard.cli.main import COMMANDS, main, set_up_django
from dashboard.installation import SetupError

CHECKOUT = Path(__file__).resolve().parent.parent
PACKAGES = [CHECKOUT / name for name in ("dashboard", "sessions", "hooks_registry")]
# These would lead to a real installation's data, or let other machines reach the debug pages.
REAL_INSTALLATION = (
    "DATABASE_URL",
    "REDIS_URL",
    "HOOKBOARD_URL",
    "HOOKBOARD_TOKEN",
    "HOOKBOARD_ALLOWED_HOSTS",
    "HOOKBOARD_SECRET_KEY",
    "HOOKBOARD_ENCRYPTION_KEY",
)


def switch_debug_on():
    settings = import_module("dashboard.settings")
    settings.DEBUG = True
    # Without Django's cached loader, so that a changed template needs no restart.
    (templates,) = settings.TEMPLATES
    templates["APP_DIRS"] = False
    templates["OPTIONS"]["loaders"] = [
        f"django.template.loaders.{name}.Loader" for name in ("filesystem", "app_directories")
    ]


def serve(port):
    set_up_django()
    # These import models, so they load only now that Django is set up.
    from dashboard.cli.commands import up
    from dashboard.cli.launcher.supervisor import Child

    class DevChild(Child):
        module = "tests.dev_server"

    with ExitStack() as stack:
        _, children = up.start(stack, "127.0.0.1", port, 8, DevChild)
        servers = [child for child in children if isinstance(child, DevChild)]
        print(
            f"\nHookboard is running with reload and debug pages. Open this link to sign in:\n\n"
            f"  {up.sign_in_url()}\n\n"
            f"`make dev ARGS=link` prints another. Data is kept in {CHECKOUT / '.dev-data'}.",
            flush=True,
        )
        for changes in watchfiles.watch(*PACKAGES):
            paths = [Path(path) for _, path in changes]
            if any(path.suffix == ".py" for path in paths):
                restart(servers)
            elif any("static" in path.parts for path in paths):
                restart(servers[:1])  # The web server lists static files when it starts.


def restart(servers):
    """The port stays open meanwhile, so a browser's request waits for the new code."""
    print(f"Reloading the {' and '.join(server.name for server in servers)}.", flush=True)
    for server in reversed(servers):
        server.stop()
    for server in servers:
        server.start()
    try:
        for server in servers:
            server.wait_until_ready()
        print("Reloaded.", flush=True)
    except SetupError:
        print("Reloading failed. Mend the error above, and save again.", flush=True)


def run(arguments):
    for name in REAL_INSTALLATION:
        os.environ.pop(name, None)
    os.environ["HOOKBOARD_DATA_DIR"] = str(CHECKOUT / ".dev-data")
    if arguments and arguments[0] in COMMANDS:
        # Only the web server that `serve` starts, which is on loopback, gets debug pages.
        if arguments[0] == "web" and arguments[-1].startswith("--lifeline-fd="):
            switch_debug_on()
        return main(arguments)
    parser = argparse.ArgumentParser(prog="make dev", epilog="ARGS may be a hookboard command.")
    parser.add_argument("--port", type=int, default=8001)
    try:
        with suppress(KeyboardInterrupt):
            serve(parser.parse_args(arguments).port)
    except SetupError as error:
        return f"hookboard: {str(error).replace('make run', 'make dev')}"
    return 0


if __name__ == "__main__":
    sys.exit(run(sys.argv[1:]))
