import pytest
from celery.exceptions import WorkerShutdown
from celery.worker import state

from hooks_registry.errors import HookboardError
from sessions.worker import embedded_celery


@pytest.mark.parametrize("name", ["should_stop", "active_requests"])
def test_a_celery_without_a_private_name_is_refused(name, monkeypatch):
    monkeypatch.delattr(state, name)
    with pytest.raises(HookboardError, match=f"has no {name}, which"):
        embedded_celery.create_worker(slots=1, queues=[], on_ready=print)


def test_the_installed_celery_obeys_the_stop_flag(monkeypatch):
    monkeypatch.setattr(state, "should_stop", None)
    state.maybe_shutdown()
    embedded_celery.stop_taking_tasks()
    with pytest.raises(WorkerShutdown):
        state.maybe_shutdown()


def test_a_task_is_active_until_celery_says_that_it_is_ready():
    class Request:
        id = name = "task"

    request = Request()
    state.task_accepted(request)
    assert embedded_celery.has_active_tasks()
    state.task_ready(request)
    assert not embedded_celery.has_active_tasks()
