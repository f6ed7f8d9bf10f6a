import pytest
from django.utils import timezone

from sessions.configuration.secrets import put_secret
from sessions.configuration.specs import create_spec
from sessions.models import PullRequest, Push
from sessions.runs.launching import Launch, launch_run
from sessions.specs.definition import SpecDefinition
from sessions.workspaces.forges import polling
from sessions.workspaces.forges.pull_requests import attach_pull_request
from tests.support.forge_stand_ins import GitHub, GitLab, serving


@pytest.fixture(params=[GitHub, GitLab], ids=lambda kind: kind.name)
def forge(request):
    with serving(request.param) as stand_in:
        yield stand_in


@pytest.fixture
def run(admin, forge):
    put_secret(name="GIT", value=forge.token, author=admin)
    workspace = {"source": "git", "url": forge.url, "credential": "GIT", "forge": forge.name}
    spec = SpecDefinition(name="a", script=[], workspace=workspace, verify="true")
    create_spec(definition=spec, author=admin)
    return launch_run(launch=Launch(spec="a", prompt="Fix the parser."), author=admin)


@pytest.fixture
def pushed(run):
    """Does what follows a push, and gives the branch's pull request."""

    def attach(run=run, wanted=True, commit="a-later-commit", **asked):
        asked = {"title": "", "draft": False, **asked} if wanted else None
        push = Push(run=run, branch="fix/parser", message="Mend it\n\nMore.", pull_request=asked)
        target = run.latest_attempt().spec.workspace
        return attach_pull_request(push=push, commit=commit, target=target, base=None)

    return attach


@pytest.fixture
def polled():
    """Lets the time of the next poll come, and gives the newest pull request."""

    def poll():
        PullRequest.objects.exclude(next_poll_at=None).update(next_poll_at=timezone.now())
        polling.poll_due()
        return PullRequest.objects.latest("id")

    return poll
