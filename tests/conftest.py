import functools
import shutil
import subprocess
import time

import pytest
from django.conf import settings
from django.db import connection
from django.db.models.signals import pre_save
from django.dispatch import receiver
from django.test import Client

from dashboard.accounts.services import create_token, first_admin
from dashboard.cli.launcher.redis_server import server_command
from dashboard.installation import private_redis_socket
from dashboard.server.redis_ping import redis_problem
from sessions.isolation import sandbox_problem
from sessions.models import LogEntry

pytest_plugins = [
    "tests.support.migrated",
    "tests.support.stack",
    "tests.support.git_server",
    "tests.support.gitea",
    "tests.support.browser",
    "tests.support.oidc",
    "tests.support.postgres",
    "tests.support.api_calls",
    "tests.support.recorded",
    "tests.support.changed",
]


@functools.cache
def missing(marker):
    """Why tests with this marker cannot run on this machine, or None."""
    if marker == "sandbox":
        return sandbox_problem()
    return None if shutil.which("chromium") else "No chromium on PATH."


def turn(item):
    """Long files go first and short ones last, so that parallel workers finish together."""
    if item.nodeid.startswith("tests/drills/"):
        return 0
    if "migrated_database" in item.fixturenames:  # It starts a stack.
        return 1
    return 3 if item.nodeid.startswith("tests/hooks_registry/") else 2


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
        if item.get_closest_marker("django_db") or "django_db_setup" in item.fixturenames:
            item.add_marker("database")
    yield
    if hasattr(config, "workerinput"):
        turns = {}
        for item in items:
            turns[item.path] = min(turn(item), turns.get(item.path, 3))
        items.sort(key=lambda item: turns[item.path])


def pytest_runtest_setup(item):
    for marker in ("sandbox", "browser"):
        if item.get_closest_marker(marker) and (reason := missing(marker)):
            pytest.skip(str(reason))


def fail_if_skipped(report):
    if settings.NO_SKIPS and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"HOOKBOARD_NO_SKIPS is set. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


@receiver(pre_save, sender=LogEntry)
def refuse_logging_outside_a_transaction(**signal):
    """A test's own transaction would hide a service that has none, and fails for a real request."""
    assert not all(block._from_testcase for block in connection.atomic_blocks)


@pytest.fixture(scope="session")
def redis():
    """A real Redis at settings.REDIS_URL. Gives that URL."""
    with subprocess.Popen(server_command(private_redis_socket(settings.DATA_DIR))) as server:
        try:
            while problem := redis_problem(settings.REDIS_URL):
                assert server.poll() is None, problem
                time.sleep(0.02)
            yield settings.REDIS_URL
        finally:
            server.terminate()


@pytest.fixture
def admin(db):
    return first_admin()


@pytest.fixture
def signed_in(admin):
    """A Django test client with the admin's session cookie."""
    client = Client()
    client.force_login(admin)
    return client


@pytest.fixture
def api(admin):
    """A Django test client with the admin's bearer token."""
    token = create_token(user=admin)
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})
