import pytest
from django.utils import timezone

from sessions.configuration.specs import create_spec
from sessions.models import Attempt
from sessions.record.events import Phase
from sessions.record.journal import append_event
from sessions.runs.launching import Launch, launch_run
from sessions.specs.definition import SpecDefinition
from sessions.workspaces.pushes.verifying import why_unverified

QUEUED = "cancelled in the queue"


@pytest.mark.parametrize(
    ("attempts", "refusal"),
    [
        (["failed", "succeeded"], None),
        (["succeeded", QUEUED], None),
        (["failed", QUEUED], "verify failed"),
        (["succeeded", "started"], "verify was cut short"),
        (["succeeded", None], "verify did not run"),
        (["failed", None], "verify did not run"),
        ([None], "verify did not run"),
    ],
)
def test_only_a_pass_on_the_latest_work_counts(admin, attempts, refusal):
    create_spec(definition=SpecDefinition(name="a", script=[], verify="true"), author=admin)
    run = launch_run(launch=Launch(spec="a", prompt="Fix it."), author=admin)
    frozen = run.attempts.values("spec_body", "chain_body").get()
    for number, status in enumerate(attempts, 1):
        times = {"started_at": None if status == QUEUED else timezone.now()}
        Attempt.objects.update_or_create(run=run, number=number, defaults=frozen | times)
        if status not in (None, QUEUED):
            append_event(run.id, Phase(name="verify", status=status))
    why = why_unverified(run=run)
    assert refusal in why if refusal else why is None
