import base64
import hashlib
import random

import pytest
from django.apps import apps
from django.utils import timezone

from hooks_registry.secrecy.masking import Masker
from sessions import models
from sessions.base.stored_masking import masked_json
from sessions.configuration.secrets import current_masker, put_secret
from sessions.configuration.specs import create_spec
from sessions.models import DenialGroup, MaskingJob, Passage
from sessions.review.digest import digesting
from sessions.specs.definition import SpecDefinition
from sessions.upkeep import remasking
from sessions.upkeep.stored_patches import masked_patch
from sessions.upkeep.stored_rows import RUN_OF, text_fields
from tests.support.changed import work as work
from tests.support.recorded import record as record

VALUE = "zq7plum4orchard"


@pytest.fixture
def store(admin, monkeypatch):
    """Stores a secret, and does the background's work. A test's transaction has no checkpoint."""
    monkeypatch.setattr(remasking, "clear_leftovers", lambda: True)

    def store(value=VALUE, name="LATER"):
        put_secret(name=name, value=value, author=admin)
        remasking.mask_earlier_records()

    return store


def tables_holding(text):
    return {
        model.__name__
        for model in apps.get_models()
        for row in model._default_manager.values_list()
        if text in str([bytes(cell) if isinstance(cell, memoryview) else cell for cell in row])
    }


def found(api, words):
    return len(api.get("/api/v1/search", {"q": words}).json()["items"])


def test_a_value_that_holds_an_older_secret_is_masked_whole():
    masker = Masker({"PASSWORD": "hunter2hunter2", "URL": "db://a:hunter2hunter2@b?key=tail"})
    earlier = "at db://a:[secret:PASSWORD]@b?key=tail"
    assert masked_json(earlier, masker) == "at [secret:URL]"
    assert masked_patch(f"+{earlier}".encode(), masker) == b"+at [secret:URL]"


def test_no_table_keeps_a_value_and_the_record_still_opens(admin, work, store, api, signed_in):
    run = work.run
    models.Webhook.objects.create(name="chat", format="json", events=["run.finished"])
    models.Run.objects.update(prompt=f"Use {VALUE}.")
    run.say(f"In base64: {base64.b64encode(VALUE.encode()).decode()}")
    run.deny("Bash", {"command": VALUE, VALUE: [VALUE]}, reason=f"Not {VALUE}.")
    digesting.catch_up()
    run.say(f"Not indexed yet: {VALUE}")
    work.start()
    work.record({f"{VALUE}.txt": f"{VALUE}\n"})
    run.end("failed", VALUE)
    own, now = {"run": run.row}, timezone.now()
    asks = [{"hook": "asker", "version": 1, "reason": VALUE}]
    models.Approval.objects.create(
        **own, asks=asks, tool_input={"a": VALUE}, note=VALUE, deadline=now, status="rejected"
    )
    models.StandingApproval.objects.create(**own, askers=[], description=VALUE, author=admin)
    models.HistoryEntry.objects.create(**own, answer="mode", answers={VALUE: VALUE})
    models.Push.objects.create(**own, author=admin, message=VALUE, error=VALUE, state="failed")
    assert len(tables_holding(VALUE)) == 12

    store()
    assert tables_holding(VALUE) == set()
    assert not MaskingJob.objects.exists()
    assert (found(api, VALUE), found(api, "base64 secret:LATER")) == (0, 1)
    assert run.row.decisions.get().masked
    for path in (run.url, f"{run.url}/changes", f"{run.url}/files", "/denials", "/"):
        assert "[secret:LATER]" in signed_in.get(path, follow=True).text, path


def test_every_table_with_text_is_masked_or_known_to_need_no_masking():
    encrypted = {"Secret", "RetiredSecret", "Message", "Attachment", "ConversationPart", "Webhook"}
    encrypted |= {"HookStateChange", "UnmaskedOutcome"}
    definitions = {"Spec", "Schedule"}
    names_only = {"LogEntry", "Worker", "DenialTally", "Baseline", "AuditEntry", "SignIn"}
    names_only |= {"DeletedRun"}
    names_only |= {"ClientSession"}
    ours = apps.get_app_config("agent_sessions").get_models()
    left = {model.__name__ for model in ours if text_fields(model) and model not in RUN_OF}
    assert left == {Passage.__name__, *encrypted, *definitions, *names_only}


def test_later_denials_join_the_group_of_the_masked_ones(record, store):
    record().deny("WebFetch", {"url": f"https://{VALUE}.example.com/"})
    store()

    record().deny("Skill", {"skill": "another-value"})
    store("another-value", "OTHER")
    record().deny("Skill", {"skill": "[secret:OTHER]"})
    assert dict(DenialGroup.objects.values_list("shape", "count")) == {
        "[secret:LATER].example.com": 1,
        "[secret:OTHER]": 2,
    }


@pytest.mark.parametrize("word", ["succeeded", "tool_name", "secret"])
def test_a_value_that_is_one_of_our_own_words_breaks_no_record(record, store, signed_in, word):
    run = record()
    run.call("Read", {"file_path": "a"}, result=f"It {word}.")
    run.end()
    store(word)
    store("a second pass", "OTHER")
    data = {event.type: event.data for event in run.row.events.order_by("seq")}
    assert (data["state"]["state"], data["tool_result"]["tool_name"]) == ("succeeded", "Read")
    assert data["tool_result"]["result"] == "It [secret:LATER]."
    assert signed_in.get(run.url).status_code == 200


def test_a_pass_goes_on_where_it_was_and_a_newer_secret_restarts_it(
    admin, record, store, monkeypatch
):
    run = record()
    for _ in range(5):
        run.say(f"{VALUE} second-value")
    run.end()
    monkeypatch.setattr(remasking, "BATCH", 2)
    put_secret(name="LATER", value=VALUE, author=admin)
    clear = run.row.events.filter(data__text__icontains=VALUE)
    while clear.count() == 5:
        assert remasking.advance(MaskingJob.objects.get(), current_masker())
    assert clear.exists()
    overtaken = MaskingJob.objects.get()
    assert (overtaken.table, bool(overtaken.after)) == ("agent_sessions.Event", True)
    store("second-value", "OTHER")
    assert not remasking.advance(overtaken, current_masker())
    assert tables_holding(VALUE) | tables_holding("second-value") == set()


def test_what_a_live_run_stores_before_it_learns_the_secret_is_masked_at_its_end(record, store):
    run = record()
    store()
    run.deny("Bash", {"command": VALUE})
    run.end()
    remasking.mask_earlier_records()
    assert tables_holding(VALUE) == set()


NOISE = random.Random(1).randbytes(3000)


@pytest.mark.parametrize(
    ("value", "old", "new"),
    [
        ("one\ntwo\nthree", "a\n", "a\none\ntwo\nthree\n"),
        ("one\ntwo\nthree", "one\ntwo\nthree\n", "one\n2\nthree\n"),
        (VALUE, f"\0{VALUE}", "\0gone"),
        (VALUE, b"\0" + NOISE + b"zq7plum", b"\0" + NOISE + VALUE.encode()),
    ],
    ids=["lines", "old lines", "old binary", "delta"],
)
def test_a_patch_that_holds_it_is_masked_and_flagged(work, store, value, old, new):
    work.start({"file": old})
    work.record({"file": new, "other": b"\0innocent"})
    store(value)
    changes = models.Changes.objects.get()
    assert (changes.masked, changes.digest) == (True, hashlib.sha256(work.patch).hexdigest())
    assert b"two" not in work.patch
    assert work.patch.count(b"GIT binary patch") == 1


def test_a_secret_far_from_the_changes_leaves_the_patch_whole(work, store):
    start = f"# {VALUE}\n" + "line\n" * 20
    work.start({"file": start})
    work.record({"file": f"{start}more\n"})
    patch = work.patch
    store()
    assert (work.patch, models.Changes.objects.get().masked) == (patch, False)
    assert tables_holding(VALUE) == set()


def test_settings_names_a_spec_that_holds_the_new_secret(admin, signed_in):
    create_spec(definition=SpecDefinition(name="old", system_prompt=VALUE), author=admin)
    page = signed_in.post("/settings/secrets", {"name": "LATER", "value": VALUE}, follow=True).text
    assert "The spec old holds a value of LATER in clear" in page
    assert "are being masked" in page


def test_a_frozen_spec_is_masked_where_it_is_shown_and_still_runs(
    admin, record, store, api, signed_in
):
    spec = SpecDefinition(name="old", script="tour", system_prompt=VALUE, env={"A": VALUE})
    create_spec(definition=spec, author=admin)
    run = record(spec="old").end()
    store()
    for shown in signed_in.get(run.url).text, api.get(f"/api/v1{run.url}").text:
        assert (VALUE in shown, shown.count("[secret:LATER]")) == (False, 2)
    assert run.row.latest_attempt().spec.env == {"A": VALUE}
