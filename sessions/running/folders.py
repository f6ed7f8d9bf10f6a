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


def sweep(folder: Path) -> None:
    end_agent(folder)
    tidy(folder)
    shutil.rmtree(folder, ignore_errors=True)
