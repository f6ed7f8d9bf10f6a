"""Every danger in a command line: in each command alone, and in what they do together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hooks_registry.analysis.dangers import (
    file_commands,
    git_commands,
    repository_files,
    service_commands,
)
from hooks_registry.analysis.dangers.credentials import handed_to_a_login
from hooks_registry.analysis.dangers.downloaded_code import RUNS_A_DOWNLOAD, running_downloads
from hooks_registry.analysis.dangers.findings import Danger, Places
from hooks_registry.analysis.dangers.moved_files import losing_what_was_moved
from hooks_registry.analysis.dangers.scratch_repositories import ScratchRepositories
from hooks_registry.analysis.shell import ShellCommand


def dangers(
    commands: Sequence[ShellCommand], places: Places
) -> Iterator[tuple[ShellCommand, Danger]]:
    yield from ((command, RUNS_A_DOWNLOAD) for command in running_downloads(commands))
    scratch, unseen = ScratchRepositories(commands, places), handed_to_a_login(commands)
    for command in commands:
        for danger in _alone(command, places, scratch):
            if not (danger is service_commands.PRINTS_A_CREDENTIAL and command in unseen):
                yield command, danger
    yield from losing_what_was_moved(commands, places)


def _alone(command: ShellCommand, places: Places, scratch: ScratchRepositories) -> Iterator[Danger]:
    texts = [word.text for word in command.arguments]
    if "--help" in (texts[: texts.index("--")] if "--" in texts else texts):
        command = replace(command, words=(), code=None)  # Its redirections still happen.
    yield from file_commands.findings(command, places)
    yield from repository_files.findings(command, places)
    yield from git_commands.findings(command, places, scratch)
    yield from service_commands.findings(command, places)
