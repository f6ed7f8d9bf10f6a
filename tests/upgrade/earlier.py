"""Where the database of an earlier commit is kept, and what is noted about it."""

import ast
import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

from django.db.migrations.loader import MigrationLoader

from tests.support.stack import accepted

DATABASE = Path(__file__).with_name("earlier.db.xz")
NOTES = Path(__file__).with_name("earlier.json")
ROOT = Path(__file__).parents[2]


def digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def without_imports(file):
    text = file.read_text()
    kept = (n for n in ast.parse(text).body if not isinstance(n, ast.Import | ast.ImportFrom))
    return "\n".join(ast.get_source_segment(text, node) for node in kept).encode()


def migration_digests():
    """Of the project's own migrations, but for their imports, which may follow a move."""
    modules = (each.__module__ for each in MigrationLoader(None).disk_migrations.values())
    files = {module: ROOT / f"{module.replace('.', '/')}.py" for module in sorted(modules)}
    return {
        module: digest(without_imports(file)) for module, file in files.items() if file.exists()
    }


def row_counts(path):
    with closing(sqlite3.connect(path)) as database:
        tables = database.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table' "
            "AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'search_index%' ORDER BY name"
        ).fetchall()
        return {
            table: database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for (table,) in tables
        }


def what_runs_show(stack):
    """What no upgrade may change."""
    shown = {}
    for run in stack.items("/runs"):
        path = f"/runs/{run['id']}"
        diff = stack.api.get(f"{path}/diff")
        shown[run["id"]] = {
            "ending": [run["state"], run["error"]],
            "events": " ".join(event["type"] for event in stack.items(f"{path}/events")),
            "denials": [[each["hook"], each["reason"]] for each in stack.items(f"{path}/denials")],
            "transcript": accepted(stack.api.get(f"{path}/transcript.jsonl")).text.count("\n"),
            "diff": digest(diff.content) if diff.is_success else diff.status_code,
        }
    return shown
