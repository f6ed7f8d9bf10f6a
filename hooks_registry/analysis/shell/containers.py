"""The command that `docker run` and its like start in a new container."""

import os
import re

from hooks_registry.analysis.shell.arguments import parse_options
from hooks_registry.analysis.shell.reading import ShellCommand, Word
from hooks_registry.analysis.shell.wrapped_commands import WrappedCommand
from hooks_registry.facts.scope import within

ENGINES = ("docker", "podman", "nerdctl", "finch", "docker-compose", "podman-compose")

_BEFORE_RUN = "-f -p -H -c --file --project-name --project-directory --profile --env-file --context"
_RUN = (
    "-e -v -w -u -p -l -m -h --env --env-file --volume --mount --workdir --user --publish --name "
    "--network --entrypoint --platform --label --memory --cpus --hostname --add-host --pull "
    "--gpus --cap-add --cap-drop --security-opt --tmpfs --shm-size --restart --device --link "
    "--ulimit --volumes-from --userns --pid --ipc --dns --expose --group-add"
)
_MOUNT_FIELD = re.compile(r"(?:^|,)(?:(?:source|src)=([^,]*)|(?:target|dst|destination)=([^,]*))")


def in_a_new_container(command: ShellCommand) -> list[WrappedCommand]:
    """The result is empty unless the action is `run`."""
    words = parse_options(command.arguments, f"{_BEFORE_RUN} --host", stop=0).operands
    if words and words[0].text in ("compose", "container"):
        words = parse_options(words[1:], _BEFORE_RUN, stop=0).operands
    if not words or words[0].text != "run":
        return []
    options = parse_options(words[1:], _RUN, stop=0)
    if not options.operands:
        return []
    image, *rest = options.operands
    # An image is often named after its entry point, as hashicorp/terraform is.
    named = image.part(re.split("[:@]", image.text.rpartition("/")[2])[0])
    entry = options.value("--entrypoint")
    starts = [[entry, *rest]] if entry else [rest, [named, *rest]] if rest else []
    mounts = [_volume(word.text) for word in options.values("-v --volume")]
    mounts += [_mount(word.text) for word in options.values("--mount")]
    text = " ".join(word.text for word in rest)
    reaches_out = any(_at_risk(command, *mount, text) for mount in mounts if mount)
    return [
        WrappedCommand(
            start,
            remote=True,
            guesses_on=True,
            deletes_for_real=reaches_out,
            vague=start[0] is named,
        )
        for start in starts
    ]


def _volume(text: str) -> tuple[str, str] | None:
    source, target, mode = [*text.split(":"), "", ""][:3]
    return (source, target) if target and "ro" not in mode.split(",") else None


def _mount(text: str) -> tuple[str, str] | None:
    fields = _MOUNT_FIELD.findall(text)
    source, target = ("".join(field[side] for field in fields) for side in (0, 1))
    return (source, target) if source and not re.search(r",(ro|readonly)\b", text) else None


def _at_risk(command: ShellCommand, source: str, target: str, text: str) -> bool:
    """Whether the text names all of a mount, or part of one from outside the working folder."""
    is_own = source[:1] in "/." and within(command.normal_path(Word(source)), command.folder)
    ending = r"/?\*?(?![\w./-])" if is_own else r"(?![\w.-])"
    return (
        re.search(rf"(?<![\w./-]){re.escape(os.path.normpath(target))}{ending}", text) is not None
    )
