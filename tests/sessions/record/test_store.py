import pytest

from hooks_registry.decisions import ChainDecision
from hooks_registry.record.records import DecisionRecord
from hooks_registry.secrecy.masking import Masker
from sessions.models import DenialGroup, State
from sessions.record import signals
from sessions.record.events import Notice
from sessions.record.journal import Superseded
from sessions.record.store import RunStore
from sessions.runs.conversation import follow_up
from sessions.runs.endings import Ending, end_run
from tests.support.chain import call
from tests.support.recorded import Recorded

DENIED = DecisionRecord.of(ChainDecision(call(), {}, "deny"), Masker())


@pytest.fixture
def run(admin):
    return Recorded(admin, started=False)


def test_a_driver_with_no_worker_records_until_its_attempt_ends(run):
    store = RunStore(run.row.latest_attempt())
    store.queue(Notice(text="First."))
    store.store_decision(DENIED)
    last_two = run.row.events.order_by("-seq").values_list("type", flat=True)[:2]
    assert list(last_two) == ["decision", "notice"]
    assert (run.row.denial_count, DenialGroup.objects.get().count) == (1, 1)
    end_run(run.id, Ending(State.STOPPED))
    follow_up(run.row)
    with pytest.raises(Superseded):
        store.store_decision(DENIED)


def test_a_driver_cannot_write_to_a_run_that_a_worker_has_claimed(run):
    run.start()
    with pytest.raises(Superseded):
        RunStore(run.claim.attempt).store_decision(DENIED)


def test_a_worker_that_lost_its_claim_cannot_write_to_the_next_attempt(run):
    run.start()
    lost = run.store
    end_run(run.id, Ending(State.LOST))
    follow_up(run.row)
    run.start()
    with pytest.raises(Superseded):
        lost.store_decision(DENIED)
    assert not run.row.decisions.exists()


@pytest.mark.parametrize("signal", [signals.decision_stored, signals.run_ended])
def test_a_listeners_fault_rolls_the_write_back(run, signal, request):
    def fail(**_):
        raise ZeroDivisionError

    signal.connect(fail)
    request.addfinalizer(lambda: signal.disconnect(fail))
    run.start()
    before = run.row.last_seq
    with pytest.raises(ZeroDivisionError):
        run.end() if signal is signals.run_ended else run.store.store_decision(DENIED)
    assert (run.row.state, run.row.events.count()) == ("running", before)
    assert not run.row.decisions.exists()
    assert not DenialGroup.objects.exists()
