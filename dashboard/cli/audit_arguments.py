"""The subcommands of `hookboard audit`, and their arguments."""

import argparse
from datetime import UTC, datetime
from pathlib import Path


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(
            "must be a date such as 2026-01-31, or a time such as 2026-01-31T09:00+01:00"
        ) from None


def describe_audit(audit: argparse.ArgumentParser) -> None:
    actions = audit.add_subparsers(metavar="ACTION", title="actions", required=True)

    def add(name: str, text: str) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        action.set_defaults(command=f"audit_{name}")
        return action

    add("export", "print the audit as JSON lines, complete up to this moment").add_argument(
        "--since",
        type=_moment,
        metavar="DATE",
        help="the first day, such as 2026-01-31, or a time; in UTC unless it names an offset",
    )
    verify = add("verify", "check that an export is whole and unchanged")
    verify.add_argument("file", type=Path, metavar="FILE", help="an export, or - for stdin")
    verify.add_argument(
        "--key",
        metavar="PUBLIC_KEY",
        help="the public key, or a file that holds it (default: this installation's)",
    )
    verify.add_argument(
        "--earlier-key",
        action="append",
        default=[],
        metavar="PUBLIC_KEY",
        help="the public key from before the encryption key was replaced; may be repeated",
    )
    verify.epilog = "Exits 0 if it is, and otherwise 1, naming the first bad line."
    add("key", "print the public key that verifies this installation's exports")
