"""Commands that act on a registry, service, database or credential. A person is asked first."""

import re
from collections.abc import Iterator

from hooks_registry.analysis.dangers.actions import Invocation, is_a_dry_run
from hooks_registry.analysis.dangers.credentials import PRINTING
from hooks_registry.analysis.dangers.databases import drops
from hooks_registry.analysis.dangers.findings import Danger, Places
from hooks_registry.analysis.dangers.infrastructure import tears_down
from hooks_registry.analysis.dangers.publishing import PUBLISHING
from hooks_registry.analysis.shell import ShellCommand

_CONFIRM = "Go ahead only if the user asked for it."
_PUBLISHES = Danger("publishing", "publishes a package or release", _CONFIRM, asks=True)
_TEARS_DOWN = Danger("infrastructure", "deletes a service or remote data", _CONFIRM, asks=True)
_DROPS = Danger("databases", "drops or empties a database", _CONFIRM, asks=True)
PRINTS_A_CREDENTIAL = Danger(
    "credentials", "prints a stored credential", "Let the tool that holds it use it.", asks=True
)
# By program, its own spelling of a dry run.
_REHEARSES = {
    **dict.fromkeys(
        ["cargo", "rclone", "restic", "borg", "dart", "flutter", "make", "s3cmd"], "-n"
    ),
    **dict.fromkeys(["gradle", "gradlew"], "-m"),
    **dict.fromkeys(["rake", "rails", "just"], "-n"),
    "mc": "--fake",
}


def findings(command: ShellCommand, places: Places) -> Iterator[Danger]:
    call, texts = Invocation(command), [word.text for word in command.arguments]
    if texts[-1:] in (["-h"], ["-help"]) or (call.program == "aws" and texts[-1:] == ["help"]):
        return
    if PRINTING.lists(call):
        yield PRINTS_A_CREDENTIAL
    own = _REHEARSES.get(call.program)
    if is_a_dry_run(command) or own in {re.sub(r"^-v*(\w)v*$", r"-\1", text) for text in texts}:
        return
    if PUBLISHING.lists(call):
        yield _PUBLISHES
    if drops(call, places):
        yield _DROPS
    if tears_down(call):
        yield _TEARS_DOWN
