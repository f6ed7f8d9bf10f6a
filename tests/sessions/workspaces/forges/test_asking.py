import pytest

from sessions.models import Changes, Run
from sessions.record.events import Phase
from sessions.record.journal import append_event
from sessions.workspaces.forges.description import ZERO_WIDTH_SPACE
from sessions.workspaces.pushes.services import suggest_push
from tests.support.forge_stand_ins import GitHub

pytestmark = pytest.mark.parametrize("forge", [GitHub], indirect=True)
FORM = {"branch": "fix", "message": "Mend it", "digest": "d", "pull_request": "true"}


@pytest.fixture
def page(run):
    Run.objects.update(state="succeeded", origin={"commit": "c" * 40}, prompt="Fix #7 for @ada")
    Changes.objects.create(run=run, digest="d", file_count=1)
    append_event(run.id, Phase(name="verify", status="succeeded"))
    run.refresh_from_db()
    return f"/runs/{run.id}/changes"


def test_the_form_asks_for_one_and_its_suggested_message_closes_nothing(page, run, signed_in):
    typed = {"title": " Two\r\nlines ", "draft": "true", "message": suggest_push(run=run).message}
    assert signed_in.post(page, FORM | typed).status_code == 302
    push = run.pushes.get()
    assert push.pull_request == {"title": "Two lines", "draft": True}
    assert push.message.startswith(f"Fix #{ZERO_WIDTH_SPACE}7 for @{ZERO_WIDTH_SPACE}ada")


def test_a_bad_title_is_named_and_kept(page, run, signed_in, forge):
    refused = signed_in.post(page, FORM | {"title": "x" * 201})
    assert refused.status_code == 422
    assert f'value="{"x" * 201}"' in refused.text
    assert 'id="title-problem"' in refused.text
    assert signed_in.post(page, FORM | {"title": forge.token}).status_code == 422
    assert not run.pushes.exists()


def test_nothing_is_pushed_if_the_forge_is_unknown(page, run, signed_in):
    attempt = run.latest_attempt()
    attempt.spec_body["workspace"] |= {"forge": None, "url": "https://git.example/team/shop.git"}
    attempt.save()
    refused = signed_in.post(page, FORM)
    assert (refused.status_code, run.pushes.count()) == (409, 0)
    assert "does not tell which forge it is" in refused.text
