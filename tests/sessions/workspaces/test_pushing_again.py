"""Later pushes to a branch, with real clones and a real remote, and the test as the agent."""

import shutil
import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.accounts.profile import Profile, save_profile
from hooks_registry.errors import Conflict, HookboardError
from hooks_registry.secrecy.masking import Masker
from sessions.base.encryption import unseal_bytes
from sessions.configuration.secrets import put_secret
from sessions.configuration.specs import create_spec
from sessions.models import Run
from sessions.runs.attempt_folders import own_workspace
from sessions.runs.launching import Launch, launch_run
from sessions.specs.definition import SpecDefinition
from sessions.upkeep.run_deletion import delete_run
from sessions.workspaces.changes.services import get_changes
from sessions.workspaces.changes.tracking import mark_start, record_changes
from sessions.workspaces.pushes import resolving, services, task
from tests.support.git_server import commit, git

pytestmark = pytest.mark.django_db(transaction=True)

LINES = "".join(f"line {number}\n" for number in range(1, 10))


class Work:
    """An ended run on a clone of `ref`."""

    def __init__(self, admin, repository, ref):
        self.run = launch_run(launch=Launch(spec="a", prompt="Fix it.", ref=ref), author=admin)
        self.root = own_workspace(self.run.id)
        git(repository.path, "clone", "--branch", ref, repository.path, self.root)
        origin = {"commit": git(self.root, "rev-parse", "HEAD"), "branch": ref}
        self.run.messages.update(delivered=True)
        self._update(origin=origin, workspace=str(self.root))
        mark_start(self.run)

    def _update(self, **fields):
        Run.objects.filter(id=self.run.id).update(state="succeeded", **fields)
        self.run = Run.objects.get(id=self.run.id)

    def edit(self, files):
        for name, text in files.items():
            (self.root / name).unlink() if text is None else (self.root / name).write_text(text)
        record_changes(self.run, Masker(None), denied=())
        self._update()
        return self

    def push(self, branch="fix"):
        fields = {"branch": branch, "message": "Mend", "digest": get_changes(run=self.run).digest}
        request = services.PushRequest.parse(fields)
        push = services.request_push(run=self.run, request=request, author=self.run.author)
        task.execute(str(push.id))
        return self.run.pushes.get(id=push.id)

    def take_conflicts(self):
        """As the follow-up's worker does. Gives the message's attachments by name."""
        run = resolving.request_resolution(run=self.run, author=self.run.author)
        resolving.bring_conflicts(run, self.root.with_suffix(".scratch"), threading.Event())
        run.messages.update(delivered=True)
        attached = run.messages.latest("id").attachments.all()
        return {one.name: unseal_bytes(bytes(one.sealed_content)).decode() for one in attached}


@pytest.fixture
def repository(git_server):
    return git_server.seed({"a.txt": LINES, "b.txt": "b\n"})


@pytest.fixture
def start(admin, git_server, repository, redis, settings, tmp_path):
    settings.DATA_DIR = tmp_path.resolve()
    put_secret(name="GIT", value=git_server.token, author=admin)
    workspace = {"source": "git", "url": repository.url, "credential": "GIT"}
    spec = SpecDefinition(name="a", script=[], workspace=workspace, files={"denied": ["private"]})
    create_spec(definition=spec, author=admin)
    return lambda ref="main": Work(admin, repository, ref)


@pytest.fixture
def work(start):
    """It has pushed a change of line 1 to the branch fix."""
    work = start().edit({"a.txt": LINES.replace("line 1", "first")})
    assert work.push().error == ""
    return work


@pytest.fixture
def review(repository, tmp_path):
    def review(files, amend=False):
        folder = tmp_path / "reviewer"
        shutil.rmtree(folder, ignore_errors=True)
        git(repository.path, "clone", "--branch=fix", repository.path, folder)
        for name in [name for name, text in files.items() if text is None]:
            (folder / name).unlink()
        if amend:
            git(folder, "commit", "--amend", "--no-edit", "--reset-author")
        made = commit(folder, {name: text for name, text in files.items() if text is not None})
        git(folder, "push", "--force")
        return made

    return review


def count(repository):
    return int(repository.git("rev-list", "--count", "main..fix"))


def test_a_later_push_adds_what_changed_and_keeps_a_reviewers_commit(
    work, repository, review, admin
):
    first = LINES.replace("line 1", "first")
    theirs = review({"a.txt": first.replace("first", "First"), "c.txt": "c\n"})
    save_profile(user=admin, profile=Profile(full_name=" The  Admin ", email="a@example.com "))
    push = work.edit({"a.txt": first.replace("line 9", "last"), "b.txt": None}).push()
    assert repository.git("log", "-1", "--format=%H|%P|%an|%ae", "fix").split("|") == [
        *(push.commit, theirs, "The Admin", "a@example.com")
    ]
    trailer = repository.git("log", "-1", "--format=%(trailers:key=Hookboard-Run)", "fix")
    assert trailer.endswith(f"/runs/{work.run.id}")
    assert repository.git("ls-tree", "--name-only", "fix").split() == ["a.txt", "c.txt"]
    assert repository.git("show", "fix:a.txt").split("\n")[::8] == ["First", "last"]
    assert (work.push().commit, count(repository)) == (push.commit, 3)


def test_a_new_run_continues_only_a_branch_that_hookboard_made(work, start, repository, review):
    later = start("fix").edit({"b.txt": "later\n"})
    theirs = review({"c.txt": "c\n"}, amend=True)
    assert services.suggest_push(run=later.run).branch == "fix"
    assert later.push().error == ""
    assert repository.git("rev-parse", "fix^") == theirs
    assert work.edit({"a.txt": LINES}).push().error == ""
    assert repository.git("diff", "--name-only", "main", "fix").split() == ["b.txt", "c.txt"]

    assert "already has" in start().edit({"b.txt": "x\n"}).push("fix").error


def test_a_branch_stays_hookboards_when_its_run_is_deleted(work, start, repository, admin):
    delete_run(run_id=work.run.id, author=admin)
    repository.git("branch", "release", "fix")
    assert "already has" in start("release").edit({"b.txt": "x\n"}).push("release").error
    later = start("fix").edit({"b.txt": "later\n"})
    assert services.suggest_push(run=later.run).branch == "fix"
    assert (later.push().error, count(repository)) == ("", 2)


def test_conflicts_are_resolved_in_a_follow_up(work, repository, review, git_server):
    theirs = review({"a.txt": LINES.replace("line 1", "theirs"), "b.txt": None, "private": "shut"})
    push = work.edit({"a.txt": LINES.replace("line 1", "ours"), "b.txt": "mine\n"}).push()
    assert (push.conflicts, repository.branches()["fix"]) == (["a.txt", "b.txt"], theirs)

    git_server.before = lambda handler: handler.answer(503, {})
    with pytest.raises(HookboardError, match=r"(?s)given to the agent\. Could not read.*is up"):
        work.take_conflicts()
    assert (work.root / "b.txt").read_text() == "mine\n"
    git_server.before = None

    attached = work.edit({}).take_conflicts()
    assert "a.txt has conflict markers" in attached["conflicts.txt"]
    marked = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> on-the-branch\n"
    assert (work.root / "a.txt").read_text().startswith(marked)
    assert not (work.root / "b.txt").exists()
    assert attached["yours-2-b.txt"] == "mine\n"
    assert "+theirs" in attached["new-commits.patch"]
    assert "shut" not in attached["new-commits.patch"]
    for branch in ("other", "fix"):
        assert "still has conflict markers" in work.edit({}).push(branch).error
    with pytest.raises(Conflict, match="no conflicts left"):
        work.take_conflicts()

    theirs = review({"a.txt": LINES.replace("line 1", "theirs").replace("line 9", "newer")})
    assert work.edit({"a.txt": LINES.replace("line 1", "both"), "b.txt": "b2\n"}).push().error == ""
    assert repository.git("rev-parse", "fix^") == theirs
    assert repository.git("show", "fix:a.txt").split("\n")[::8] == ["both", "newer"]
    assert repository.git("show", "fix:b.txt", "fix:private").split() == ["b2", "shut"]


def test_a_refused_push_can_be_retried_but_a_deleted_branch_stays_deleted(
    work, repository, review, git_server
):
    """A real forge's other refusals are in sources/test_pushing_to_gitea.py."""
    landed = []

    def rival(handler):
        if handler.path.endswith("/git-receive-pack") and not landed:
            landed.append(review({"c.txt": "c\n"}))

    git_server.before = rival
    assert "during the push" in work.edit({"b.txt": "second\n"}).push().error
    assert work.push().error == ""
    assert [repository.git("rev-parse", "fix^")] == landed
    repository.git("branch", "-D", "fix")
    assert "was deleted" in work.edit({"b.txt": "third\n"}).push().error
    assert work.push("other").error == ""
    assert set(repository.branches()) == {"main", "other"}


@pytest.mark.parametrize("pushed_before", [False, True])
def test_a_push_that_arrived_unheard_is_not_made_twice(
    start, repository, review, monkeypatch, pushed_before
):
    work = start()
    if pushed_before:
        work.edit({"a.txt": "first\n"}).push()
    with monkeypatch.context() as dying:
        dying.setattr(services, "record_success", lambda **_: None)
        work.edit({"b.txt": "second\n"}).push()
    services.reap_pushes(silent_since=timezone.now() + timedelta(seconds=1))
    assert "Its worker stopped" in services.list_pushes(run=work.run)[0].error
    theirs = review({"b.txt": "reworded\n"})
    assert (work.push().commit, count(repository)) == (theirs, 2 + pushed_before)


def test_the_form_keeps_a_failed_push_as_it_was_typed(work, signed_in, admin):
    work.run.pushes.update(state="failed", author_email="typed@example.com")
    page = signed_in.get(f"/runs/{work.run.id}/changes").text
    assert 'value="typed@example.com"' in page
    assert "Mend</textarea>" in page
    save_profile(user=admin, profile=Profile(email="saved@example.com"))
    assert "typed@example.com" not in signed_in.get(f"/runs/{work.run.id}/changes").text
