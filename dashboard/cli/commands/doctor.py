"""`hookboard doctor`: try each part, and say how to mend it."""

import os
import subprocess
from collections.abc import Callable

from django.conf import settings
from django.db import connection
from django.urls import reverse

from dashboard.accounts.oidc.provider import check_provider
from dashboard.cli.launcher.migration import is_migrated
from dashboard.cli.launcher.redis_server import redis_remedy
from dashboard.installation import database_remedy
from dashboard.server.health import database_problem
from dashboard.server.redis_ping import redis_problem
from hooks_registry.errors import HookboardError
from sessions.agent.managed_settings import conflicts
from sessions.base.presence import live_workers
from sessions.base.site import base_url
from sessions.configuration.secrets import model_environment
from sessions.isolation import has_credentials, sandbox_problem
from sessions.private_sdk import find_cli


class CheckFailed(HookboardError):
    """What is wrong with a part, and how to mend it."""


def _database() -> str:
    if problem := database_problem():
        raise CheckFailed(f"{problem}. {database_remedy(problem)}")
    if not is_migrated():
        raise CheckFailed("Its tables are missing or out of date. `hookboard up` sees to that.")
    return f"{connection.display_name}, {connection.settings_dict['NAME']}"


def _has_tables() -> bool:
    return not database_problem() and is_migrated()


def _redis() -> str:
    if problem := redis_problem(settings.REDIS_URL):
        raise CheckFailed(f"{problem}. {redis_remedy()}")
    return "answers"


def _workers() -> str:
    if not (count := len(live_workers()) if _has_tables() else 0):
        raise CheckFailed(
            "None is running, so runs wait. Start `hookboard up` or `hookboard worker`."
        )
    return f"{count} running"


def _credentials() -> str:
    found = has_credentials(os.environ)
    if _has_tables():
        # A worker may have been started from a shell with more variables than this one.
        on_a_worker = any(worker.has_credentials for worker in live_workers())
        found = has_credentials(model_environment()) or on_a_worker
    if not found:
        raise CheckFailed(
            "None found, so only scripted runs work. Add an API key in Settings, "
            "or set ANTHROPIC_API_KEY before starting Hookboard."
        )
    return "found (not tried against the API)"


def _agent_cli() -> str:
    try:
        return subprocess.run(
            [find_cli(), "--version"], capture_output=True, encoding="utf-8", timeout=30, check=True
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError) as error:
        raise CheckFailed(f"{error} Reinstall claude-agent-sdk from its wheel.") from error


def _sandbox() -> str:
    if problem := sandbox_problem():
        raise CheckFailed(f"{problem} Specs without Bash work meanwhile.")
    return "ran a test command"


def _managed_settings() -> str:
    if found := conflicts():
        raise CheckFailed(" ".join(map(str, found)))
    return "no managed setting of Claude Code's defeats a guard"


def _single_sign_on() -> str:
    try:
        check_provider()
    except HookboardError as error:
        raise CheckFailed(
            f"{error} Check HOOKBOARD_OIDC_ISSUER. For a private authority, set REQUESTS_CA_BUNDLE."
        ) from error
    return (
        "the provider answers (client ID and secret not tried). It must allow the redirect URI "
        + base_url()
        + reverse("oidc_callback")
    )


PARTS: dict[str, Callable[[], str]] = {
    "Database": _database,
    "Redis": _redis,
    "Workers": _workers,
    "Agent CLI": _agent_cli,
    "Sandbox": _sandbox,
    "Settings": _managed_settings,
    "Credentials": _credentials,
}


def run() -> int:
    print(f"Data folder: {settings.DATA_DIR}\n")
    faults = 0
    parts = PARTS | ({"Sign-in": _single_sign_on} if settings.OIDC else {})
    for name, examine in parts.items():
        try:
            verdict, detail = "ok", examine()
        except HookboardError as fault:
            verdict, detail = "FIX", str(fault)
            faults += 1
        print(f"{verdict:<4} {name:<12} {detail}", flush=True)
    print(f"\n{faults} of {len(parts)} need mending." if faults else "\nAll is well.")
    return 1 if faults else 0
