from datetime import timedelta

import pytest
from django.utils import timezone

from hooks_registry.decisions import ChainDecision
from hooks_registry.record.records import DecisionRecord
from hooks_registry.secrecy.masking import Masker
from sessions.configuration.specs import create_spec
from sessions.models import Run, State
from sessions.record.events import Notice, Usage
from sessions.record.journal import Superseded
from sessions.record.store import RunStore
from sessions.runs.attempt_folders import attempt_folder
from sessions.runs.budgets import BudgetDay
from sessions.runs.conversation import follow_up
from sessions.runs.endings import Ending
from sessions.runs.launching import Launch, cancel_run, launch_run
from sessions.specs.definition import SpecDefinition
from sessions.worker import process, reaper
from sessions.worker.attempt.claim import Claim
from sessions.worker.attempt.inbox import take_messages
from tests.support.chain import call

ALLOWED = DecisionRecord.of(ChainDecision(call(), {}, "allow"), Masker())


@pytest.fixture
def run(admin):
    create_spec(definition=SpecDefinition(name="a", script=[]), author=admin)
    return launch_run(launch=Launch(spec="a", prompt="Go."), author=admin)


def take(run):
    return Claim.take(run.latest_attempt().pk, "worker-1")


def store_of(claim):
    return RunStore(claim.attempt, claim.token)


def test_a_repeated_task_claims_nothing(run):
    claim = take(run)
    assert take(run) is None
    take_messages(claim)
    claim.end(Ending(State.SUCCEEDED))
    assert take(run) is None
    assert list(run.events.order_by("seq").values_list("seq", flat=True)) == [1, 2, 3, 4]


def test_a_run_cancelled_while_queued_is_never_claimed(run, admin):
    assert cancel_run(run_id=run.id, author=admin).state == "cancelled"
    assert take(run) is None


def test_a_runs_time_leaves_out_the_queue_the_gaps_and_a_lost_workers_silence(run, monkeypatch):
    clock = [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: clock[0])

    def after(seconds):
        clock[0] += timedelta(seconds=seconds)
        run.refresh_from_db()
        return run.duration.total_seconds()

    claim = take(run)
    assert after(10) == 10
    claim.end(Ending(State.STOPPED))
    after(1000)
    follow_up(run)
    assert after(100) == 10
    claim = take(run)
    assert after(3) == 13
    store_of(claim).store_decision(ALLOWED)
    after(5000)
    reaper.reap_silent(timezone.now())
    assert (after(1), run.state) == (13, "lost")


def test_no_decision_is_stored_after_a_cancel(run, admin):
    store = store_of(take(run))
    store.store_decision(ALLOWED)
    cancel_run(run_id=run.id, author=admin)
    with pytest.raises(Superseded):
        store.store_decision(ALLOWED)
    assert run.decisions.count() == 1


def test_queued_events_are_stored_once_and_in_order_though_a_write_is_refused(run, admin):
    store = store_of(take(run))
    for text in "ab":
        store.queue(Notice(text=text))
    store.store_decision(ALLOWED)
    store.queue(Notice(text="c"))
    cancel_run(run_id=run.id, author=admin)
    with pytest.raises(Superseded):
        store.store_decision(ALLOWED)
    store.append(Notice(text="d"))
    store.append()
    stored = run.events.filter(seq__gt=3).order_by("seq").values_list("seq", "data__text")
    assert list(stored) == [(4, "a"), (5, "b"), (6, None), (7, "c"), (8, "d")]
    assert run.decisions.get().seq == 6


def test_a_run_that_writes_is_not_silent(run):
    store, since = store_of(take(run)), timezone.now()
    store.store_decision(ALLOWED)
    reaper.reap_silent(since)
    assert Run.objects.get().state == "running"


def test_a_silent_run_is_lost_and_its_worker_can_write_no_more(run):
    claim = take(run)
    store = store_of(claim)
    reaper.reap_silent(timezone.now() - timedelta(minutes=1))
    assert Run.objects.get().state == "running"
    reaper.reap_silent(timezone.now())
    for write, given in [
        (store.store_decision, ALLOWED),
        (store.append, Notice(text="late")),
        (claim.end, Ending(State.SUCCEEDED)),
    ]:
        with pytest.raises(Superseded):
            write(given)
    run.refresh_from_db()
    assert (run.state, run.last_seq) == ("lost", run.events.count())
    assert "worker-1" in run.error


def test_the_clis_files_are_swept_once_their_attempt_has_ended(run):
    claim = take(run)
    folder = attempt_folder(claim.attempt.pk)
    (folder / "cli").mkdir(parents=True)
    process.sweep_ended_attempts()
    assert folder.exists()
    reaper.reap_silent(timezone.now())
    process.sweep_ended_attempts()
    assert not folder.exists()


def test_only_the_growth_of_a_runs_cost_is_spent_from_the_day(run):
    store = store_of(take(run))
    for cost, tokens in ((0.25, 10), (0.75, 30)):
        store.store_usage(Usage(cost_usd=cost, input_tokens=tokens, output_tokens=1))
    run.refresh_from_db()
    assert (run.cost_usd, run.input_tokens, run.output_tokens) == (0.75, 30, 1)
    assert BudgetDay().spent(spec=run.spec, person=run.author) == 0.75
    assert run.events.get(seq=run.last_seq).data["cost_usd"] == 0.75


def test_a_decision_reads_back_as_it_was_judged(run):
    tool_input = {"command": "echo '%s' \\ é", "nested": [None, 1.5, {"deep": True}]}
    record = ALLOWED.model_copy(update={"tool_input": tool_input})
    store_of(take(run)).store_decision(record)
    row = run.decisions.get(first_input__isnull=True, asked__isnull=True)
    assert DecisionRecord.model_validate(row, from_attributes=True) == record
    assert run.events.get(seq=row.seq).data["id"] == row.pk
