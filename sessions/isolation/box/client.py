"""The agent CLI's shell. It runs nothing itself: it hands each command to the box.

Arguments: SOCKET CONFIG_FOLDER RESULTS_FOLDER FAILURES_AS_OUTPUT, and then what the CLI gave.
"""

import os
import sys

from . import messages

_SAVES_CWD = " && pwd -P >| "
_PROBE = "&& env"
_SNAPSHOT_MARK = "claude-code-snapshot-started"


def main() -> None:
    socket, config, results, failures_as_output, *_, script = sys.argv[1:]
    body, found, cwd_file = script.rpartition(_SAVES_CWD)
    if not found and _SNAPSHOT_MARK in script:
        _write_empty_snapshot(script, config)
        return
    # The file's name follows the agent's text, so the agent cannot have chosen it.
    if not found or os.path.dirname(cwd_file) != os.environ["CLAUDE_CODE_TMPDIR"]:
        body, cwd_file = script, ""
    show_saved_results(config, results)
    try:
        box = messages.connected(socket)
        request = (body, (), os.getcwd(), bool(cwd_file), not script.endswith(_PROBE))
        messages.send(box, request, [os.open(os.devnull, os.O_RDONLY), 1, 2])
        (status, note, refusals, cwd), _ = messages.receive(box)
    except (OSError, EOFError):
        status, note, refusals, cwd = 126, "The sandbox has ended.", "", b""
    if cwd:
        with open(cwd_file, "wb") as file:
            file.write(cwd)
    told = f"\n{note}\n" if note else ""
    if refusals:
        lines = "\n".join(dict.fromkeys(refusals.splitlines()))
        told += f"\n<sandbox_violations>\n{lines}\n</sandbox_violations>\n"
    if status and failures_as_output:
        status, told = 0, f"{told}\n[the command failed with exit code {status}]\n"
    os.write(2, told.encode())
    os._exit(status)


def _write_empty_snapshot(script: str, config: str) -> None:
    """The CLI asks a login shell to save its functions. A box has no start-up files to save."""
    name = script.partition("/shell-snapshots/")[2].partition(".sh")[0]
    os.makedirs(f"{config}/shell-snapshots", exist_ok=True)
    with open(f"{config}/shell-snapshots/{os.path.basename(name)}.sh", "wb") as snapshot:
        snapshot.write(b":\n")


def show_saved_results(config: str, results: str) -> None:
    """Hard-link the CLI's saved tool results into `results`, where commands can read them.

    A box does not see the CLI's own folder, because that also holds the conversation.
    """
    for project in _names(f"{config}/projects"):
        for session in _names(f"{config}/projects/{project}"):
            place = f"{project}/{session}/tool-results"
            saved, shown = f"{config}/projects/{place}", f"{results}/projects/{place}"
            for name in _names(saved) - _names(shown):
                try:
                    os.makedirs(shown, exist_ok=True)
                    os.link(f"{saved}/{name}", f"{shown}/{name}", follow_symlinks=False)
                except OSError:  # A folder, or another command was quicker.
                    continue


def _names(folder: str) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()
