"""Today's code on a database that an earlier commit made."""

import html
import json
import lzma
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from cryptography.fernet import Fernet
from prometheus_client.parser import text_string_to_metric_families

from tests.support import web
from tests.support.stack import accepted
from tests.upgrade import earlier

NOTES = json.loads(earlier.NOTES.read_text())


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    path = tmp_path_factory.mktemp("earlier") / "hookboard.db"
    path.write_bytes(lzma.decompress(earlier.DATABASE.read_bytes()))
    return path


@pytest.fixture(scope="module")
def stack(start_module_stack, database):
    key = NOTES["encryption_key"]
    env = {"DATABASE_URL": f"sqlite:///{database}", "HOOKBOARD_ENCRYPTION_KEY": key}
    return start_module_stack("--no-worker", env=env)


def test_no_applied_migration_has_been_edited():
    now = earlier.migration_digests()
    edited = [name for name, digest in NOTES["migrations"].items() if now.get(name) != digest]
    assert not edited, "Installations have applied these already. Add a new migration instead."


def test_no_row_is_lost(stack, database):
    now = earlier.row_counts(database)
    assert [table for table, count in NOTES["rows"].items() if now.get(table, 0) < count] == []


def test_every_row_loads_into_its_model(stack):
    command = [sys.executable, earlier.ROOT / "manage.py", "dumpdata", "--all"]
    env = {**stack.env, "DJANGO_SETTINGS_MODULE": "dashboard.settings"}
    rows = json.loads(subprocess.check_output(command, env=env))
    events = [row for row in rows if row["model"] == "agent_sessions.event"]
    assert len(events) == NOTES["rows"]["agent_sessions_event"]


def test_everything_sealed_opens_with_the_key(stack, database):
    with closing(sqlite3.connect(database)) as connection:
        columns = connection.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' AND c.name LIKE 'sealed%'"
        ).fetchall()
        sealed = [row[0] for t, c in columns for row in connection.execute(f"SELECT {c} FROM {t}")]
    opened = [Fernet(NOTES["encryption_key"]).decrypt(value) for value in sealed if value]
    assert b"Add notes." in opened


def test_the_audit_has_what_was_stored_before_it(stack, tmp_path):
    file = tmp_path / "audit.jsonl"
    file.write_text(stack.output("audit", "export"))
    assert stack.output("audit", "verify", str(file)).startswith("Whole and unchanged")
    kinds = [json.loads(line)["kind"] for line in file.read_text().splitlines()]
    for kind, table in ("decision", "decision"), ("approval", "historyentry"), ("push", "push"):
        assert kinds.count(kind) == NOTES["rows"][f"agent_sessions_{table}"] > 0


def test_cost_by_person_and_the_metrics_count_earlier_runs(stack, database):
    with closing(sqlite3.connect(database)) as connection:
        [(author, cost)] = connection.execute(
            "SELECT author_id, round(sum(cost_usd), 6) FROM agent_sessions_run GROUP BY 1"
        )
        # The Overview shows only the last year, which these runs will leave.
        spent = "SELECT person_id, round(sum(usd), 6) FROM agent_sessions_spending GROUP BY 1"
        assert connection.execute(spent).fetchall() == [(author, cost)]
    families = text_string_to_metric_families(accepted(stack.api.get(f"{stack.url}/metrics")).text)
    sums = {one.name: round(sum(each.value for each in one.samples), 6) for one in families}
    assert sums["hookboard_cost_usd"] == cost > 0
    assert sums["hookboard_decisions"] == NOTES["rows"]["agent_sessions_decision"]
    assert sums["hookboard_runs_ended"] == len(NOTES["runs"])


def test_runs_show_what_they_showed(stack):
    assert earlier.what_runs_show(stack) == NOTES["runs"]
    hits = stack.items("/search", q="parser", limit=100)
    assert hits[0] in stack.items("/search", q="parser", limit=100, spec=hits[0]["spec"])


@pytest.mark.parametrize("role", ["viewer", "operator"])
def test_people_in_no_group_see_all_that_they_saw(stack, role):
    link = accepted(stack.api.post("/people", json={"username": role, "role": role})).json()["link"]
    with web.Client(base_url=stack.url) as browser:
        [proof] = re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(link).text)
        twice = dict.fromkeys(["password", "again"], "plum orbit ladder")
        browser.post(link, data={"csrfmiddlewaretoken": proof, **twice})
        lists = ("runs", "specs", "denials", "denial-groups", "replays", "approval-history")
        for path in (*lists, "search?q=parser"):
            seen = accepted(browser.get(f"/api/v1/{path}")).json()["items"]
            assert seen == accepted(stack.api.get(f"/{path}")).json()["items"] != [], path
        for spec in stack.items("/specs") if role == "operator" else ():
            assert f"/launch?spec={spec['name']}" in accepted(browser.get("/specs")).text
        for run in NOTES["runs"]:
            assert "view-only" not in accepted(browser.get(f"/runs/{run}")).text
    assert stack.items("/groups") == []


def test_every_page_and_download_that_links_lead_to_opens(stack):
    seen, due = set(), ["/"]
    with web.Client(base_url=stack.url, follow_redirects=True) as browser:
        browser.get(stack.sign_in_link())
        while due:
            page = accepted(browser.get(due.pop()))
            assert page.url.path != "/sign-in"
            if "text/html" not in page.headers["Content-Type"]:
                continue
            for link in map(html.unescape, re.findall(r'(?:href|hx-get)="(/[^"#]*)', page.text)):
                # Filters multiply without end, so each path is opened once.
                if (path := urlsplit(link).path) not in seen and not path.startswith("/static/"):
                    seen.add(path)
                    due.append(link)
    assert {f"/runs/{run}" for run in NOTES["runs"]} | {"/hooks/no-locks"} <= seen
    for ending in ("/changes", "/diff", "/transcript.jsonl"):
        assert any(path.endswith(ending) for path in seen), ending


def test_the_files_that_runs_made_can_be_downloaded(stack):
    contents = {
        file["path"]: accepted(stack.api.get(f"/runs/{run}/files/{file['path']}")).content
        for run, shown in NOTES["runs"].items()
        if shown["ending"][0] == "succeeded"
        for file in stack.items(f"/runs/{run}/files")
    }
    assert (contents["parser.py"].decode(), contents["b.txt"]) == ("Grüße\n", b"b\n")
