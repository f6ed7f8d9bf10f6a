"""Files sent with a message: their limits, their names and their place in a workspace."""

import base64
import itertools
import os
import unicodedata
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from hooks_registry.registry.schema import Schema

FOLDER = "inputs"
MAX_FILES = 20
MAX_BYTES = 25 * 2**20
LIMITS = f"{MAX_FILES} files and {MAX_BYTES // 2**20} MiB in all"


def file_name(given: str) -> str:
    """The last part of `given`, as one visible name that any file system takes."""
    last = unicodedata.normalize("NFC", given).replace("\\", "/").rstrip("/").rpartition("/")[2]
    visible = "".join(c for c in last if unicodedata.category(c) not in ("Cc", "Cf", "Zl", "Zp"))
    name = visible.strip().rstrip(". ") or "attachment"
    # A dot file such as .git or .gitattributes would configure a tool.
    stem, suffix = os.path.splitext(f"_{name}" if name.startswith(".") else name)
    return "".join(
        part.encode()[:n].decode(errors="ignore") for part, n in ((stem, 200), (suffix, 30))
    )


def _decoded(content: Any) -> Any:
    if not isinstance(content, str):
        return content
    try:
        return base64.b64decode("".join(content.split()), validate=True)
    except ValueError:
        raise ValueError("This is not base64.") from None


class Upload(Schema):
    name: Annotated[str, Field(max_length=4096), AfterValidator(file_name)]
    content: Annotated[bytes, BeforeValidator(_decoded)] = Field(repr=False, description="Base64.")


def _within_limits(uploads: list[Upload]) -> list[Upload]:
    if len(uploads) > MAX_FILES or sum(len(upload.content) for upload in uploads) > MAX_BYTES:
        raise ValueError(f"A message takes up to {LIMITS}.")
    return uploads


Uploads = Annotated[list[Upload], AfterValidator(_within_limits)]


def place(workspace: Path, name: str, content: bytes) -> str:
    """Writes a new file, through no link and over nothing. Gives its path in the workspace."""
    folder, descriptor = _open_folder(workspace)
    try:
        for tried in itertools.count(1):
            free = _numbered(name, tried)
            with suppress(FileExistsError):
                made = os.open(free, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=descriptor)
                break
    finally:
        os.close(descriptor)
    with open(made, "wb") as file:
        file.write(content)
    return f"{folder}/{free}"


def _open_folder(workspace: Path) -> tuple[str, int]:
    """`inputs`, or `inputs-2` where a file or a link has that name."""
    for tried in itertools.count(1):
        folder = workspace / _numbered(FOLDER, tried)
        with suppress(FileExistsError):
            folder.mkdir()
        if not folder.is_symlink() and folder.is_dir():
            break
    return folder.name, os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)


def _numbered(name: str, number: int) -> str:
    path = PurePosixPath(name)
    return name if number == 1 else f"{path.stem}-{number}{path.suffix}"


def readable_paths(workspace: Path, placed: list[str]) -> list[Path]:
    """What to open to the agent: all of `inputs` for files to come, unless it holds others."""
    folder = workspace / FOLDER
    present = os.listdir(folder) if folder.is_dir() else []
    only_attachments = all(f"{FOLDER}/{name}" in placed for name in present)
    return [*([folder] if only_attachments else []), *(workspace / path for path in placed)]
