"""Keeps the developer's installation, database and model keys from tests and benchmarks."""

import os

FOREIGN = (
    "HOOKBOARD_",
    "ANTHROPIC_",
    "CLAUDE",
    "AWS_",
    "GOOGLE_",
    "AZURE_",
    "CLOUD_ML_",
    "CELERY_",
)


def forget_the_developers_variables():
    for name in list(os.environ):
        if name.startswith(FOREIGN) or name in ("DATABASE_URL", "REDIS_URL"):
            del os.environ[name]
    os.environ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
