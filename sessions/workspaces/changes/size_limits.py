"""How much is compared and stored, and the reasons for leaving something out."""

from enum import StrEnum

MIB = 1024 * 1024

WORKSPACE_FILES = 300_000
START_BYTES = 2048 * MIB
FILE_BYTES = 25 * MIB
TOTAL_BYTES = 100 * MIB
FILES = 5000
IGNORED_FILES = 200
NAMED_OMISSIONS = 200


class Omission(StrEnum):
    """Why a file is missing from a run's changes, the most important reason first."""

    SUBMODULE = "A submodule was added, removed or set to another commit. The patch has only files."
    TOO_LARGE = f"The file is, or was, larger than {FILE_BYTES // MIB} MiB."
    OVER_LIMIT = f"Past the limit of {FILES:,} files or {TOTAL_BYTES // MIB} MiB for a run."
    NO_START = f"Past the {START_BYTES // MIB // 1024} GiB that are kept of the starting point."
    UNREADABLE = "It could not be read."
    RESERVED_NAME = "Git accepts no file of this name."
    SPECIAL = "A pipe, socket or device."
    IGNORED_OVER_LIMIT = f"Ignored by git, and past the limits or the first {IGNORED_FILES} such."
    BULK = "Dependencies or a cache. Only tracked files in it are compared."

    @property
    def breaks_patch(self) -> bool:
        return self not in (Omission.SPECIAL, Omission.IGNORED_OVER_LIMIT, Omission.BULK)
