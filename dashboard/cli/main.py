"""The `hookboard` command."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name

from dashboard.cli.audit_arguments import describe_audit
from dashboard.installation import SetupError, database_remedy

COMMANDS = {
    "up": "start everything, and print a sign-in link",
    "web": "start only the web server",
    "worker": "start only a worker",
    "link": "print a new one-time sign-in link",
    "token": "print a new API token",
    "run": "launch a run, follow it, and exit by its outcome",
    "login": "sign this machine in to a server, through the browser",
    "logout": "revoke this machine's login, and forget it",
    "claude": "start Claude Code here, under a stored spec's hooks",
    "check": "judge tool calls from stdin, with no server",
    "test": "run the examples of a file's hooks, with no server",
    "import": "store the hooks and specs of a file, or of a Claude Code project or plugin",
    "export": "print hooks and specs as YAML",
    "backup": "write the database and keys to one file, while running or not",
    "restore": "put a backup into this installation",
    "audit": "export the signed audit, verify an export, or print the public key",
    "doctor": "check this installation, and say how to mend it",
}
# Where in commands/ a command is, unless it is `run` in the module of its name.
_FUNCTIONS = {
    "link": "sign_in.link",
    "token": "sign_in.token",
    "logout": "login.logout",
    "run": "run_local.run",
    "check": "without_server.check",
    "test": "without_server.test",
    "import": "import_export.import_",
    "export": "import_export.export",
    "audit_export": "audit.export",
    "audit_key": "audit.key",
}


def _between(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.strip().isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(text)

    return parse


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hookboard", description="Compose and run guarded Claude agent sessions."
    )
    parser.add_argument("--version", action="version", version=f"hookboard {version('hookboard')}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    of = {
        name: commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        for name, text in COMMANDS.items()
    }
    for name in ("up", "web"):
        of[name].add_argument(
            "--port",
            type=_between(0, 65535),
            default=8000,
            help="the port to listen on (default: 8000; 0 picks a free one)",
        )
        of[name].add_argument(
            "--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)"
        )
    for name in ("up", "worker"):
        of[name].add_argument(
            "--concurrency",
            type=_between(1, 256),
            default=8,
            metavar="N",
            help="how many runs the worker takes at a time (default: 8)",
        )
    of["up"].add_argument(
        "--no-worker", action="store_true", help="start no worker, so that runs wait for another"
    )
    of["worker"].add_argument(
        "--queue",
        action="append",
        metavar="NAME",
        help="a queue to serve; may be repeated (default: the queue named default)",
    )
    of["worker"].add_argument(
        "--grace",
        type=_between(0, 604_800),
        default=20,
        metavar="SECONDS",
        help="how long live runs may go on after SIGTERM (default: 20)",
    )
    of["backup"].add_argument("file", type=Path, metavar="FILE", help="the new file to write")
    of["backup"].add_argument(
        "--without-keys", action="store_true", help="leave the keys out, to keep them elsewhere"
    )
    of["restore"].add_argument(
        "file", type=Path, metavar="FILE", help="a file from `hookboard backup`"
    )
    of["restore"].add_argument("--force", action="store_true", help="replace the data that is here")
    # How `up` talks to the processes it starts.
    of["web"].add_argument("--listener-fd", type=int, help=argparse.SUPPRESS)
    for name in ("web", "worker"):
        of[name].add_argument("--lifeline-fd", type=int, help=argparse.SUPPRESS)

    of["check"].add_argument(
        "file", type=Path, metavar="FILE", help="hooks and specs, YAML or JSON"
    )
    of["check"].add_argument("--spec", required=True, metavar="NAME", help="the spec to judge by")
    of["check"].add_argument(
        "--workspace", type=Path, required=True, metavar="DIR", help="the folder the agent works in"
    )
    of[
        "check"
    ].epilog = 'Reads a {"tool_name", "tool_input"} object a line; prints a decision a line.'

    of["test"].add_argument("file", type=Path, metavar="FILE", help="hooks, YAML or JSON")
    of["test"].add_argument(
        "--workspace",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="the folder in which code hooks run (default: the current folder)",
    )

    of["import"].add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="YAML or JSON (- for stdin), or a Claude Code project or plugin",
    )
    of["import"].add_argument("--dry-run", action="store_true", help="only say what would change")
    of["import"].add_argument("--name", default="", help="the name of a Claude Code project's spec")
    of["import"].add_argument(
        "--plugin",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="a Claude Code plugin to add to that spec; may be repeated",
    )
    of["export"].add_argument("--spec", metavar="NAME", help="only this spec, with its hooks")
    of["login"].add_argument("url", metavar="URL", help="the server's address, or any page of it")
    of["login"].add_argument("--no-browser", action="store_true", help="only print the link")
    of["logout"].add_argument(
        "url", metavar="URL", nargs="?", default="", help="the server, if you use several"
    )
    _describe_run(of["run"])
    _describe_claude(of["claude"])
    describe_audit(of["audit"])
    return parser


def _describe_run(run: argparse.ArgumentParser) -> None:
    run.add_argument("spec", metavar="SPEC", help="a spec's name")
    run.add_argument(
        "prompt",
        metavar="PROMPT",
        nargs="?",
        default="",
        help="the prompt, or - for stdin (default: the spec's)",
    )
    run.add_argument(
        "--url", default="", help="another installation's address (or set HOOKBOARD_URL)"
    )
    run.add_argument(
        "--token",
        default=os.environ.get("HOOKBOARD_TOKEN", "").strip(),
        help="an API token for it (better: set HOOKBOARD_TOKEN, which other users cannot see)",
    )
    run.add_argument(
        "--repository",
        metavar="URL",
        default="",
        help="one that the spec's other_urls permit (default: the spec's)",
    )
    run.add_argument("--ref", default="", help="a branch, tag or commit (default: the spec's)")
    run.add_argument("--model", default="", help="one of its other_models (default: the spec's)")
    run.add_argument("--key", help="an idempotency key: given again, it follows the same run")
    run.epilog = (
        "Exits 0 succeeded, 1 failed, 2 not launched or not followed, 3 stopped, 4 lost, "
        "5 cancelled, 130 cancelled by Ctrl-C."
    )


def _describe_claude(claude: argparse.ArgumentParser) -> None:
    claude.add_argument("--spec", required=True, metavar="NAME", help="a spec's name")
    claude.add_argument(
        "--url",
        default="",
        help="the server's address (default: HOOKBOARD_URL, else your only login's)",
    )
    claude.add_argument(
        "--cli",
        metavar="PATH",
        help="the Claude Code to start (default: claude on PATH, else the bundled one)",
    )
    claude.add_argument(
        "arguments", nargs="*", metavar="ARGS", help="after --, arguments for Claude Code"
    )
    claude.epilog = "Exits with Claude Code's status, or with 2 if it was not started."


def _parse(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    if list(argv[:1]) == ["claude"]:
        own = argv[: argv.index("--")] if "--" in argv else argv
        options, unknown = parser.parse_known_args(own)
        if unknown:
            parser.error(f"put Claude Code's own arguments, such as {unknown[0]}, after --")
        options.arguments = [*options.arguments, *argv[len(own) + 1 :]]
        return options
    if list(argv[:1]) != ["run"] or not parser.parse_known_args(argv)[1]:
        return parser.parse_args(argv)
    # A subcommand's optional PROMPT is not found after an option.
    run = argparse.ArgumentParser(prog="hookboard run")
    _describe_run(run)
    return run.parse_intermixed_args(argv[1:], argparse.Namespace(command="run"))


def set_up_django() -> None:
    # A shell set up for another Django or Celery project must not redirect this one.
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    import django

    django.setup()


def _load(command: str) -> Callable[..., int]:
    if command not in ("check", "test", "run_remote", "audit_verify", "claude", "login", "logout"):
        set_up_django()
    # By name, since most commands import models and `check` must not.
    function = ":".join(_FUNCTIONS.get(command, f"{command}.run").rsplit(".", 1))
    run: Callable[..., int] = resolve_name(f"dashboard.cli.commands.{function}")
    return run


def _database_error() -> type[Exception]:
    """Looked up only after a failure, since `claude` must start without Django."""
    from django.db import DatabaseError

    return DatabaseError


def _restart_in_utf8_mode() -> None:
    """Under an ASCII locale, Python cannot even look for a file with an accent in its name."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        os.execve(
            sys.executable, [sys.executable, *sys.orig_argv[1:]], {**os.environ, "PYTHONUTF8": "1"}
        )


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        _restart_in_utf8_mode()
    parser = build_parser()
    options = vars(_parse(parser, sys.argv[1:] if argv is None else argv))
    command = options.pop("command")
    if command is None:
        parser.print_help()
        return 0
    if command == "run" and (options["url"] or options["token"]):
        command = "run_remote"
    try:
        return _load(command)(**options)
    except KeyboardInterrupt:
        return 130
    except SetupError as error:
        print(f"hookboard: {error}", file=sys.stderr)
        return 1
    except _database_error() as error:
        cause = str(error).partition("\n")[0]
        print(
            f"hookboard: Cannot use the database ({cause}). {database_remedy(cause)}",
            file=sys.stderr,
        )
        return 1
