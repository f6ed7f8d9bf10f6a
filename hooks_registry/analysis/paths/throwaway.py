"""Files that have a secret's name and hold none: those that the agent makes for a trial."""

from hooks_registry.analysis.paths.touches import Touch, touches
from hooks_registry.analysis.shell import read_shell
from hooks_registry.calls import Call
from hooks_registry.facts.disk import machine
from hooks_registry.facts.scope import within

TEMPORARY = ("/tmp", "/var/tmp", "/private/tmp", "/private/var/folders", "/dev/shm")

_REDIRECTS_PATHS = ("ln", "mount", "bindfs", "sshfs", "mv")
"""After one of these, a path may lead to a file that was not there when the call was judged."""


def throwaway_paths(call: Call, workspace: str) -> set[str]:
    """The paths of a call that are new, and that are temporary or hold a key that it generates.

    Whatever the call would copy into them is judged where it comes from.
    """
    commands = read_shell(call).with_guesses
    if any(command.program in _REDIRECTS_PATHS for command in commands):
        return set()
    made: set[str] = set()
    read_first: set[str] = set()
    for touch in touches(call):
        real = touch.paths[-1]
        if _is_throwaway(call, touch, workspace) and real not in read_first:
            made.update(touch.paths)
        elif real not in made:
            read_first.add(real)
    return made


def _is_throwaway(call: Call, touch: Touch, workspace: str) -> bool:
    real = touch.paths[-1]
    if within(real, workspace):
        return touch.makes == "key" and ".env" not in real and not call.disk.exists(real)
    if call.disk.box and call.disk.box.owns(real):
        return True  # All that is in the run's own /tmp was put there by the run.
    # A home folder is no scratch space, even if it lies in a temporary folder.
    if any(within(real, home) for home in (call.disk.real_path(call.home), machine().expand("~"))):
        return False
    is_temporary = any(within(real, folder) for folder in (*TEMPORARY, machine().temp_folder()))
    return bool(touch.makes) and is_temporary and not call.disk.exists(real)
