import hashlib
from datetime import timedelta

import pytest
from django.utils import timezone

from hooks_registry.errors import Conflict, Invalid
from sessions.configuration.secrets import delete_secret, put_secret
from sessions.configuration.specs import create_spec
from sessions.models import ChangedFile, Changes, Run, Worker
from sessions.runs.launching import Launch, launch_run
from sessions.specs.definition import SpecDefinition
from sessions.workspaces.pushes import services, task

PATCH = b"--- /dev/null\n+++ b/b.txt\n@@ -0,0 +1 @@\n+later-a-secret\n"
DIGEST = hashlib.sha256(PATCH).hexdigest()


@pytest.fixture
def repository(git_server):
    return git_server.seed({"a.txt": "one\n"})


@pytest.fixture
def run(admin, git_server, repository):
    put_secret(name="GIT", value=git_server.token, author=admin)
    workspace = {"source": "git", "url": repository.url, "credential": "GIT"}
    create_spec(definition=SpecDefinition(name="a", script=[], workspace=workspace), author=admin)
    run = launch_run(launch=Launch(spec="a", prompt="Fix the parser.\nSoon."), author=admin)
    run.state, run.origin = "succeeded", {"commit": repository.branches()["main"]}
    run.save(update_fields=["state", "origin"])
    changes = Changes.objects.create(run=run, digest=DIGEST, file_count=1)
    ChangedFile.objects.create(changes=changes, number=0, path="b.txt", patch=PATCH)
    return run


def ask(run, **fields):
    fields = {**services.suggest_push(run=run)._asdict(), "digest": DIGEST, **fields}
    return services.request_push(
        run=run, request=services.PushRequest.parse(fields), author=run.author
    )


def carried_out(push):
    task.execute(str(push.id))
    push.refresh_from_db()
    return push


@pytest.mark.parametrize(
    ("model", "change", "reason"),
    [
        (Run, {"state": "running"}, "has not ended"),
        (Run, {"origin": {"commit": None}}, "repository was empty"),
        (Changes, {"file_count": 0}, "nothing to push"),
        (Changes, {"masked": True}, "hold a secret"),
        (Changes, {"complete": False}, "left out"),
        (Changes, {"problem": "The disk is full."}, "disk is full"),
        (Changes, {"digest": "newer"}, "Review them again"),
    ],
)
def test_only_whole_reviewed_changes_of_an_ended_run_are_pushed(run, model, change, reason):
    model.objects.update(**change)
    with pytest.raises(Conflict, match=reason):
        ask(run)
    assert not run.pushes.exists()


def test_bad_input_names_its_field(run, git_server):
    branches = ["", "HEAD", "+a", "a:main", "--all", "refs/tags/a", "refs/heads/-a", "a b"]
    others = [("message", " "), ("message", git_server.token), ("author_email", "admin")]
    for field, value in [*(("branch", branch) for branch in branches), *others]:
        with pytest.raises(Invalid, match=f"^{field}: "):
            ask(run, **{field: value})


@pytest.mark.django_db(transaction=True)
def test_a_repeated_request_or_task_pushes_once(run, repository, redis):
    push = ask(run)
    with pytest.raises(Conflict, match="under way"):
        ask(run)
    assert carried_out(push).state == carried_out(push).state == "succeeded"
    assert push.branch == f"hookboard/fix-the-parser-{run.id.hex[:6]}"
    assert repository.branches()[push.branch] == push.commit
    assert services.suggest_push(run=run).branch == push.branch


@pytest.mark.django_db(transaction=True)
def test_the_worker_checks_the_changes_again(run, repository, redis):
    push = ask(run)
    Changes.objects.update(digest="newer")
    assert "Review them again" in carried_out(push).error
    Changes.objects.update(digest=DIGEST)
    put_secret(name="LATER", value="later-a-secret", author=run.author)
    assert "hold LATER" in carried_out(ask(run)).error
    put_secret(name="LATER", value="its replacement", author=run.author)
    assert "hold LATER" in carried_out(ask(run)).error
    delete_secret(name="LATER", author=run.author)
    assert "hold LATER" in carried_out(ask(run)).error
    assert list(repository.branches()) == ["main"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("value", ["the first long line\nthe second long line", "in-a-binary"])
def test_a_later_secret_is_found_over_several_lines_or_in_a_binary_file(run, redis, value):
    patch = (
        b"--- /dev/null\n+++ b/b\n@@ -0,0 +1,2 @@\n+the first long line\n+the second long line\n"
    )
    digest = hashlib.sha256(patch).hexdigest()
    Changes.objects.update(digest=digest)
    ChangedFile.objects.update(patch=patch)
    run.changes.files.create(number=1, path="c.db", binary=True, content=b"\0\xffin-a-binary\0")
    put_secret(name="LATER", value=value, author=run.author)
    assert "hold LATER" in carried_out(ask(run, digest=digest)).error


def test_a_lost_task_is_sent_again_and_then_given_up(run, monkeypatch):
    push, sent, now = ask(run), [], timezone.now()
    monkeypatch.setattr(services, "send_push", sent.append)
    Worker.objects.create(name="a", slots=1, busy=0, has_credentials=False, heartbeat_at=now)
    run.pushes.update(heartbeat_at=now - timedelta(minutes=1))
    services.reap_pushes(silent_since=now)
    services.reap_pushes(silent_since=now)
    assert sent == [push.id]
    run.pushes.update(heartbeat_at=now - timedelta(minutes=1), queued_at=now - timedelta(hours=1))
    services.reap_pushes(silent_since=now)
    assert "No worker" in run.pushes.get(state="failed").error


def test_a_dead_workers_push_fails_and_its_files_go(run, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    folder = tmp_path / "pushes" / str(ask(run).id)
    folder.mkdir(parents=True)
    run.pushes.update(state="running")
    services.reap_pushes(silent_since=timezone.now() - timedelta(minutes=1))
    task.sweep_ended_pushes()
    assert folder.exists()
    services.reap_pushes(silent_since=timezone.now())
    task.sweep_ended_pushes()
    assert not folder.exists()
    assert "worker stopped" in run.events.latest("seq").data["text"]
