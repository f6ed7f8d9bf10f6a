import codecs
import json
import os
import subprocess
import sys
from datetime import timedelta

import pytest
from cryptography.fernet import Fernet
from django.utils import timezone

from dashboard.cli.main import main
from sessions.audit import exporting
from sessions.models import LogEntry
from tests.support.audit import exported


@pytest.fixture(params=[None, timezone.now() - timedelta(days=4.5)], ids=["all", "since"])
def lines(request, admin):
    for days in range(7, 0, -1):
        at = timezone.now() - timedelta(days=days)
        LogEntry.objects.bulk_create([LogEntry(author=admin, action="created", created_at=at)])
    return exported(since=request.param)


@pytest.fixture
def verify(tmp_path, capsys, db):
    key = exporting.public_key()

    def run(lines, key=key):
        (tmp_path / "audit.jsonl").write_bytes(b"".join(lines))
        status = main(["audit", "verify", str(tmp_path / "audit.jsonl"), "--key", key])
        return status, "".join(capsys.readouterr())

    return run


def test_each_damage_to_each_line_is_named(lines, verify):
    assert verify(lines)[0] == 0
    for at, line in enumerate(lines):
        before, after = lines[:at], lines[at + 1 :]
        damaged = {
            "edited": ([*before, line.replace(b'"kind"', b'"Kind"', 1), *after], at + 1),
            "removed": ([*before, *after], at + 1),
            "repeated": ([*before, line, line, *after], at + 2),
            "tail": (before, at + 1),
            "cut": ([*before, line[:-9]], at + 1),
            "binary": ([*before, b"\xff\x00\n", line, *after], at + 1),
        }
        if after:
            damaged |= {
                "swapped": ([*before, after[0], line, *after[1:]], at + 1),
                "head": (after, 1),
            }
        for how, (file, bad) in damaged.items():
            status, said = verify(file)
            assert (status, said.partition(":")[0]) == (1, f"Bad line {bad}"), (how, at)


def test_a_file_signed_again_or_joined_to_another_fails(lines, verify, settings):
    assert verify([lines[0], *exported()[1:]])[1].startswith("Bad line 2:")
    settings.ENCRYPTION_KEY = Fernet.generate_key().decode()
    bare = [{k: v for k, v in json.loads(line).items() if k != "signature"} for line in lines]
    bare[0]["public_key"] = exporting.public_key()
    assert verify([line.encode() for line in exporting._signed(iter(bare))]) == (
        1,
        "Bad line 1: It was edited, or the file was signed with another key.\n",
    )


def test_how_a_file_or_key_was_saved_changes_nothing_or_is_named(lines, verify, tmp_path):
    clean, key = verify(lines), exporting.public_key()
    assert verify([codecs.BOM_UTF8, *(line.replace(b"\n", b"\r\n") for line in lines)]) == clean
    assert verify([*lines[:-1], lines[-1].rstrip()]) == clean
    assert "UTF-16" in verify([b"".join(lines).decode().encode("utf-16")])[1]
    assert "blank" in verify([*lines, b"\n"])[1]
    assert verify([]) == (1, "Bad line 1: The file is empty.\n")
    (tmp_path / "key").write_text(f"{key}\r\n", "utf-8-sig")
    assert verify(lines, f" {key.upper()} ") == verify(lines, str(tmp_path / "key")) == clean
    assert "64 hex digits" in verify(lines, key[1:])[1]
    assert "64 hex digits" in verify(lines, "")[1]


def test_it_needs_only_the_public_key_and_makes_no_data_folder(admin, tmp_path):
    environment = {"PATH": os.environ["PATH"], "HOOKBOARD_DATA_DIR": str(tmp_path / "none")}
    command = [sys.executable, "-m", "dashboard", "audit", "verify", "-"]
    given = {"input": b"".join(exported()), "env": environment, "capture_output": True}
    keyed = subprocess.run([*command, "--key", exporting.public_key()], check=False, **given)
    assert (keyed.returncode, keyed.stdout[:31]) == (0, b"Whole and unchanged: no entries")
    keyless = subprocess.run(command, check=False, **given)
    assert (keyless.returncode, b"--key" in keyless.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == []
