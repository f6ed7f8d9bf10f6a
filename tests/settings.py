"""The product's settings, in a data folder of their own and with none of the developer's."""

import atexit
import os
import shutil
import tempfile

from tests.support.own_environment import forget_the_developers_variables

NO_SKIPS = os.environ.get("HOOKBOARD_NO_SKIPS") == "1"
TEST_ON_POSTGRES = os.environ.get("TEST_DATABASE") == "postgres"

forget_the_developers_variables()
if NO_SKIPS:
    # Test processes started from this one need it too.
    os.environ["HOOKBOARD_NO_SKIPS"] = "1"
os.environ["HOOKBOARD_DATA_DIR"] = tempfile.mkdtemp(prefix="hookboard-test-")
atexit.register(shutil.rmtree, os.environ["HOOKBOARD_DATA_DIR"], ignore_errors=True)
if TEST_ON_POSTGRES:
    # tests/support/postgres.py starts the server, and puts its folder in place of this one.
    os.environ["DATABASE_URL"] = "postgres://%2Fnot-started/hookboard"

from dashboard.settings import *  # noqa: E402, F403
from dashboard.settings import DATA_DIR, DATABASES  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if TEST_ON_POSTGRES:
    del os.environ["DATABASE_URL"]  # Processes that tests start have databases of their own.
else:
    # A file, as in the product: threads cannot share an in-memory database the same way.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.db")}
