import json
from datetime import timedelta

import pytest
from cryptography.fernet import Fernet
from django.utils import timezone

from dashboard.accounts.models import User
from hooks_registry.errors import Conflict
from sessions.audit import exporting, sealing
from sessions.audit.exporting import export_lines, public_key
from sessions.base.keys import publish_keys
from sessions.configuration.secrets import put_secret
from sessions.models import Approval, Decision, LogEntry, Push, Run
from sessions.models.audit import AuditEntry, AuditHead
from sessions.review.digest.digesting import digest
from sessions.runs.approvals.lifecycle import close_approval
from sessions.upkeep import remasking
from sessions.upkeep.retention import remove_old
from sessions.upkeep.run_deletion import delete_run
from sessions.workspaces.pushes.services import record_failure, record_success
from sessions.workspaces.sources.pushing import Pushed
from tests.support.audit import entries, exported, faults

WORDS = "plums-and-quinces"


@pytest.fixture
def run(record, admin, settings, tmp_path, monkeypatch):
    """An ended run with an allowed call, a denial, an approval and a failed push."""
    settings.DATA_DIR = tmp_path
    # A test's transaction has no checkpoint.
    monkeypatch.setattr(remasking, "clear_leftovers", lambda: True)
    bo, run = User.objects.create(username="bo"), record()
    run.call("Bash", {"command": f"echo {WORDS}", "numbers": [1e30, -0.0, 0.1, 2.0], "é": "😀"})
    run.deny("Bash", {"command": "ls"})
    asked = {"tool_input": {"command": WORDS}, "asks": [], "deadline": timezone.now()}
    approval = Approval.objects.create(run=run.row, tool_name="Bash", **asked)
    close_approval(approval, Approval.Status.APPROVED, answered_by=bo)
    run.push = Push.objects.create(run=run.row, author=bo, branch="fix", message=WORDS)
    run.decide({"tool_name": "PushBranch", "tool_use_id": str(run.push.id), "tool_input": {}})
    record_failure(push=run.push, error="Its worker stopped.")
    return run.end()


def test_every_kind_names_its_person_in_the_order_of_time(run):
    found = entries()
    assert [(each["kind"], each["person"]) for each in found] == [
        *[("change", "admin"), ("decision", "admin"), ("decision", "admin")],
        *[("approval", "bo"), ("decision", "bo"), ("push", "bo")],
    ]
    assert [found[1][key] for key in ("verdict", "last_message_by")] == ["allow", "admin"]
    assert found[1]["content"]["tool_input"]["command"] == f"echo {WORDS}"
    assert [each["hash"] for each in entries()] == [each["hash"] for each in found]


def test_each_signature_is_an_entry_until_its_run_is_deleted(run, admin, settings):
    approval = Approval.objects.get()
    for person in User.objects.order_by("id"):
        approval.signatures.create(person=person, note=WORDS)
    signed = [(each["person"], each["content"]["approval_id"]) for each in entries("signature")]
    assert signed == [("admin", str(approval.id)), ("bo", str(approval.id))]
    approval.signatures.update(counted=True)
    mask(run, admin, settings)
    assert WORDS not in str(entries())
    delete(run, admin, settings)
    assert [each["person"] for each in entries("signature")] == ["admin", "bo"]


def test_a_row_that_commits_after_later_ones_is_sealed_too(run, monkeypatch):
    monkeypatch.setattr(sealing, "BATCH", 2)
    monkeypatch.setattr(exporting, "BATCH", 2)
    [late] = LogEntry.objects.all()
    LogEntry.objects.bulk_create([LogEntry(author=late.author, name="later")])
    LogEntry.objects.filter(id=late.id).delete()
    assert len(entries()) == 6
    LogEntry.objects.bulk_create([late])
    assert entries()[-1]["row"] == f"change/{late.id}"


def first_decision():
    return Decision.objects.filter(id=Decision.objects.earliest("id").id)


def entry(seq):
    return AuditEntry.objects.filter(seq=seq)


def cut_the_end():
    return entry(6).delete(), Push.objects.all().delete()


def excuse_by_an_entry_that_no_export_holds():
    AuditEntry.objects.create(seq=0, at=timezone.now(), body={"entries": [2]})
    entry(2).update(superseded_by=0)
    first_decision().delete()


TAMPERING = {
    "excused by a false entry": (excuse_by_an_entry_that_no_export_holds, 3, "was deleted"),
    "verdict": (lambda: first_decision().update(verdict="deny"), 3, "was changed"),
    "to be sealed anew": (lambda: first_decision().update(cwd="/", audited=None), 3, "was changed"),
    "row": (lambda: first_decision().delete(), 3, "was deleted"),
    "excused": (lambda: (first_decision().delete(), entry(2).update(superseded_by=3)), 3, "delet"),
    "author": (lambda: Run.objects.update(author=User.objects.get(username="bo")), 3, "changed"),
    "approval": (lambda: Approval.objects.update(tool_input={}), 5, "was changed"),
    "push": (lambda: Push.objects.update(branch="main"), 7, "was changed"),
    "entry": (lambda: entry(2).update(body={"kind": "decision"}), 3, "was changed"),
    "entry's time": (lambda: entry(2).update(at=timezone.now()), 3, "was changed"),
    "first entry": (lambda: entry(1).delete(), 2, "Entry 1 was deleted"),
    "last entry": (cut_the_end, 7, "Entry 6 was deleted"),
    "head too": (lambda: (cut_the_end(), AuditHead.objects.all().delete()), 7, "chain's end"),
    "head moved": (lambda: (cut_the_end(), AuditHead.objects.update(seq=5)), 7, "chain's end"),
    "all": (
        lambda: (AuditEntry.objects.all().delete(), AuditHead.objects.all().delete()),
        2,
        "end",
    ),
}


@pytest.mark.parametrize(("tamper", "line", "words"), TAMPERING.values(), ids=TAMPERING)
def test_a_change_to_the_database_after_sealing_shows(run, tamper, line, words):
    sealing.seal_waiting()
    tamper()
    first = faults(exported())[0]
    assert (first.line, words in first.problem) == (line, True), first


def mask(run, admin, settings):
    put_secret(name="FRUIT", value=WORDS, author=admin)
    remasking.mask_earlier_records()


def delete(run, admin, settings):
    delete_run(run_id=run.id, author=admin)


def retain(run, admin, settings):
    settings.KEEP_TRANSCRIPTS = settings.KEEP_DECISIONS = timedelta(microseconds=1)
    digest(100)
    remove_old()


@pytest.mark.parametrize("sealed", [True, False])
@pytest.mark.parametrize(
    ("upkeep", "kind", "people", "superseded"),
    [
        (mask, "masking", {"admin", "bo"}, [2, 4, 6]),
        (delete, "deletion", {"admin"}, [2, 3, 4, 5, 6]),
        (retain, "retention", {None}, [2, 3, 4, 5]),
    ],
)
def test_upkeep_is_an_entry_and_leaves_no_copy(
    run, admin, settings, upkeep, kind, people, superseded, sealed
):
    if sealed:
        sealing.seal_waiting()
    upkeep(run, admin, settings)
    found = {each["seq"]: each for each in entries()}
    gone = [each for each in found.values() if "superseded_by" in each]
    assert len(gone) == len(superseded)
    assert not sealed or [each["seq"] for each in gone] == superseded
    assert {found[each["superseded_by"]]["kind"] for each in gone} == {kind}
    assert {each["person"] for each in found.values() if each["kind"] == kind} == people
    assert [each["kind"] for each in found.values()].count("decision") == 3
    # Retention keeps a push.
    assert WORDS not in str(
        [e for e in found.values() if (kind, e["kind"]) != ("retention", "push")]
    )
    assert WORDS not in str([*AuditEntry.objects.values()])
    assert not AuditEntry.objects.exclude(superseded_by=None).exclude(salt="").exists()


@pytest.mark.parametrize("upkeep", [mask, delete, retain])
def test_upkeep_does_not_hide_earlier_tampering(run, admin, settings, upkeep):
    sealing.seal_waiting()
    first_decision().update(verdict="deny")
    upkeep(run, admin, settings)
    [fault] = faults(exported())
    assert "found the row of entry 2 changed" in fault.problem


def test_a_run_may_be_masked_and_deleted_during_an_export(run, admin, settings, monkeypatch):
    monkeypatch.setattr(exporting, "BATCH", 2)
    lines = export_lines()
    begun = [next(lines), next(lines)]
    mask(run, admin, settings)
    delete(run, admin, settings)
    whole = [line.encode() for line in (*begun, *lines)]
    assert faults(whole) == []
    assert "deletion" in {json.loads(line)["kind"] for line in whole}


def test_a_push_that_arrived_after_it_was_given_up_is_a_correction(run):
    sealing.seal_waiting()
    outcome = dict.fromkeys(Pushed._fields, False) | {"commit": "a" * 40, "pull_request_url": ""}
    record_success(push=run.push, pushed=Pushed(**outcome))
    [correction] = entries("correction")
    assert (correction["state"], correction["entries"]) == ("succeeded", [6])


def test_since_leaves_out_earlier_entries_but_not_a_gap(run):
    denied_at = Decision.objects.get(verdict="deny").ts
    assert [each["seq"] for each in entries(since=denied_at)] == [3, 4, 5, 6]
    assert entries(since=timezone.now()) == []
    entry(3).delete()
    assert faults(exported(since=denied_at)) == [(2, "Entry 3 was deleted from the database.")]


def test_the_chain_goes_on_under_a_new_key_for_whoever_trusts_the_old_one(run, settings):
    before, old_key = entries(), public_key()
    publish_keys()
    settings.ENCRYPTION_KEY = Fernet.generate_key().decode()
    with pytest.raises(Conflict, match="not the web server's"):
        exported()
    publish_keys()
    lines = exported()
    assert faults(lines, old_key) == []
    assert [json.loads(line)["hash"] for line in lines[1:-2]] == [each["hash"] for each in before]
    assert json.loads(lines[-2])["kind"] == "key"
    assert [fault.line for fault in faults(lines)] == [2, 3, 4, 5, 6, 7, 8]
