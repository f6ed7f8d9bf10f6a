"""Runs the benchmarks, each in a process of its own: python -m tests.benchmarks [NAME ...]"""

import os
import platform
import sqlite3
import subprocess
import sys
from importlib.metadata import version

import psutil

NAMES = ("calls", "chain", "watchers", "crowd", "pages", "long_run", "changes", "replay", "masking")
NAMES += (
    "functions",
    "large_inputs",
    "remasking",
    "audit",
    "terminal",
)

chosen = sys.argv[1:] or NAMES
if unknown := [name for name in chosen if name not in NAMES]:
    sys.exit(f"There is no benchmark {unknown[0]}. There are: {', '.join(NAMES)}.")
print(
    f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB,",
    f"{platform.system()} {platform.machine()}, load {os.getloadavg()[0]:.1f};",
    f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version},",
    f"claude-agent-sdk {version('claude-agent-sdk')}",
    flush=True,
)
statuses = [subprocess.call([sys.executable, "-m", f"tests.benchmarks.{n}"]) for n in chosen]
sys.exit(any(statuses))
