"""A live SQLite installation goes to PostgreSQL by the real commands; refusals run in place."""

import json
import subprocess
import sys
from zipfile import ZipFile

import pytest
from cryptography.fernet import Fernet

from dashboard.cli.commands import backup, import_export, restore
from dashboard.installation import SetupError
from sessions.configuration.secrets import put_secret, secret_values
from sessions.models import Spec
from sessions.review.digest.digesting import catch_up
from sessions.review.search.services import Search, search_transcripts
from tests.support.stack import HOOKBOARD, accepted, environment
from tests.support.steps import in_turn, write

# Backs the restored installation up, and uses it with only the keys that the backup brought.
LOOK = """
import django, pathlib, sys; django.setup()
from dashboard.cli.commands import backup
from sessions.models import Run
from sessions.review.search.services import Search, search_transcripts
from sessions.configuration.secrets import put_secret, secret_values
backup.run(file=pathlib.Path(sys.argv[1]), without_keys=False)
from dashboard.accounts.models import User
hit = search_transcripts(search=Search(q="aardvark4711"), viewer=User(role="admin")).items[0]
put_secret(name="ONE_MORE", value="needs the next id", author=hit.event.run.author)
print(secret_values()["KEPT_SAFE"], hit.event.run.state)
"""


def python(*arguments, env):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tables(file):
    with ZipFile(file) as archive:
        names = json.loads(archive.read("manifest.json"))["columns"]
        return {
            name: list(map(json.loads, archive.read(f"{name}.jsonl").splitlines()))
            for name in names
        }


@pytest.mark.slow
def test_a_round_trip_keeps_every_row_with_secrets_and_search(stack, postgres, tmp_path):
    accepted(stack.api.put("/secrets/KEPT_SAFE", json={"value": "kept-safe-4711"}))
    ended = stack.launch(in_turn(write("é.txt")))
    live = stack.launch(in_turn(write("b.txt")), {"mode": "interactive"}, prompt="aardvark4711")
    ended.wait("succeeded")
    live.questions()
    stack.items("/search", q="aardvark4711", limit=1)
    audit = stack.output("audit", "export").splitlines()
    first, second = tmp_path / "first.zip", tmp_path / "second.zip"
    assert "holds the keys" in stack.output("backup", str(first))
    live.post("cancel")
    accepted(stack.api.delete("/secrets/KEPT_SAFE"))
    assert first.stat().st_mode & 0o777 == 0o600

    url = postgres.url(postgres.create_database())
    env = environment(tmp_path / "a", DATABASE_URL=url, DJANGO_SETTINGS_MODULE="dashboard.settings")
    python("-m", "dashboard", "restore", first, env=env)
    assert python("-c", LOOK, second, env=env).endswith("\nkept-safe-4711 stopped\n")

    before, after = tables(first), tables(second)
    # Stopping the live run changes or adds to these, and the last two start afresh.
    changed = ("run", "attempt", "approval", "worker", "keyprint")
    for name in before.keys() - {f"agent_sessions_{each}" for each in changed}:
        rows = {json.dumps(row, sort_keys=True) for row in after[name]}
        assert {json.dumps(row, sort_keys=True) for row in before[name]} <= rows, name
    assert len(after["agent_sessions_run"]) == len(before["agent_sessions_run"])
    assert before["agent_sessions_changedfile"]

    moved, key = tmp_path / "audit.jsonl", stack.output("audit", "key")
    moved.write_text(python("-m", "dashboard", "audit", "export", env=env))
    python("-m", "dashboard", "audit", "verify", moved, "--key", key, env=env)
    assert json.loads(audit[-1])["hash"] in moved.read_text()
    assert '"action":"restored"' in moved.read_text()


@pytest.mark.slow
def test_a_refused_or_failed_restore_changes_nothing(transactional_db, record, settings, tmp_path):
    file, cut = tmp_path / "backup.zip", tmp_path / "cut.zip"
    run = record("Find the aardvark.", spec="earlier").end()
    put_secret(name="KEPT_SAFE", value="kept-safe-4711", author=run.row.author)
    catch_up()
    backup.run(file=file, without_keys=True)
    record(spec="later").end()
    assert settings.ENCRYPTION_KEY.encode() not in ZipFile(file).read("manifest.json")
    with pytest.raises(SetupError, match="exists"):
        backup.run(file=file, without_keys=True)
    with pytest.raises(SetupError, match="--force"):
        restore.run(file=file, force=False)
    content = bytearray(file.read_bytes())
    content[content.index(b"agent_sessions_event.jsonl") + 80] ^= 255
    cut.write_bytes(content)
    with pytest.raises(SetupError, match="damaged"):
        restore.run(file=cut, force=True)
    settings.ENCRYPTION_KEY, usual = "another", settings.ENCRYPTION_KEY
    with pytest.raises(SetupError, match="another key"):
        restore.run(file=file, force=True)
    assert Spec.objects.count() == 2

    settings.ENCRYPTION_KEY = usual
    restore.run(file=file, force=True)
    assert (Spec.objects.get().name, run.row.restored) == ("earlier", True)
    assert secret_values() == {"KEPT_SAFE": "kept-safe-4711"}
    assert (
        search_transcripts(search=Search(q="aardvark"), viewer=run.row.author).items[0].event.run_id
        == run.id
    )


def test_with_the_wrong_key_a_backup_and_an_import_say_so(
    transactional_db, admin, settings, tmp_path
):
    put_secret(name="KEPT_SAFE", value="kept-safe-4711", author=admin)
    settings.ENCRYPTION_KEY = Fernet.generate_key().decode()
    with pytest.raises(SetupError, match="cannot read the backup's secrets"):
        backup.run(file=tmp_path / "backup.zip", without_keys=False)
    assert tables(tmp_path / "backup.zip")["agent_sessions_secret"]
    with pytest.raises(SetupError, match="another key"):
        import_export.import_(file=tmp_path / "absent.yaml", name="", dry_run=True, plugin=[])


@pytest.mark.parametrize(
    ("variables", "remedy"),
    [
        ({}, "hookboard.db is damaged. Move it away"),
        ({"HOOKBOARD_URL": "http://[::1"}, "HOOKBOARD_URL is no URL"),
        ({"DATABASE_URL": "postgres://me:pass[word@db/x"}, "DATABASE_URL is no URL"),
    ],
)
def test_a_command_that_cannot_start_names_the_remedy(tmp_path, variables, remedy):
    (tmp_path / "hookboard.db").write_bytes(b"damaged" * 1000)
    env = environment(tmp_path, **variables)
    done = subprocess.run(
        [*HOOKBOARD, "link"], env=env, capture_output=True, text=True, check=False
    )
    assert (done.returncode, remedy in done.stderr, done.stderr.count("\n")) == (1, True, 1)
