"""Where an attempt keeps its files, and removing those that hold the conversation in clear."""

import shutil
from pathlib import Path
from uuid import UUID

from django.conf import settings

from sessions.isolation import end_agent, tidy


def attempts_folder() -> Path:
    return Path(settings.DATA_DIR, "attempts")


def attempt_folder(attempt_id: int) -> Path:
    return attempts_folder() / str(attempt_id)


def own_workspace(run_id: UUID) -> Path:
    return Path(settings.DATA_DIR, "workspaces", str(run_id))


def bash_home(run_id: UUID) -> Path:
    return Path(settings.DATA_DIR, "homes", str(run_id))


def kept_folder(run_id: UUID) -> Path:
    """The run's /tmp and saved outputs."""
    return Path(settings.DATA_DIR, "kept", str(run_id))


def hook_seals(run_id: UUID) -> Path:
    return Path(settings.DATA_DIR, "seals", str(run_id))


def end_sessions(folder: Path) -> None:
    """Ends what an attempt started, and removes what it left outside its folder."""
    for session in (folder, folder / "setup", folder / "verify", *folder.glob("hook-*")):
        if session.exists():
            end_agent(session)
            tidy(session)


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
