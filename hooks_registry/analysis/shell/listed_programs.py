"""The programs that a word such as `$(ls .venv/bin/python* | head -1)` may choose."""

from collections.abc import Sequence

from hooks_registry.analysis.shell.options import parse_options
from hooks_registry.analysis.shell.reading import NAME, Command, Word, sources_of

_CHOOSING = {"ls", "sort", "grep", "head", "tail"}
_ONE_LINE = (["-1"], ["-n1"], ["-n", "1"])


def listed_programs(fields: Sequence[Word]) -> list[Word]:
    """For the fields of a command's first word. Empty unless the disk shows every choice."""
    sources = sources_of(fields)
    listings = [source for source in sources if source.program == "ls"]
    if len(listings) != 1 or any(one.remote or one.program not in _CHOOSING for one in sources):
        return []
    ls, files = listings[0], list[str]()
    operands = parse_options(ls.arguments).operands
    if not {field.text for field in fields} <= {NAME, *(word.text for word in operands)}:
        return []
    for paths in map(ls.paths, operands):
        if paths is None or any(map(ls.disk.is_folder, paths)):
            return []
        files += filter(ls.disk.exists, paths)
    # Otherwise the other files would be the first one's arguments.
    is_one = len(files) == 1 or any(map(_keeps_one_line, sources))
    return [Word(file) for file in files] if is_one else []


def _keeps_one_line(command: Command) -> bool:
    texts = [word.text for word in command.arguments]
    return command.program in ("head", "tail") and texts in _ONE_LINE
