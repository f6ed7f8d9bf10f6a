import random
import shutil
from datetime import timedelta

import pytest
from django.utils import timezone

from hooks_registry.decisions import Reply
from hooks_registry.facts import disk
from sessions.base.lease import REPLAY_LEASE
from sessions.models import Attempt, Decision
from sessions.review.replay import queue, services
from sessions.review.replay.request import ReplayRequest
from sessions.review.replay.working import work
from tests.support.chain import rule
from tests.support.judged import judged_run, replayed, store_spec

HOOKS = [
    rule("short", "rewrite", "Read", "file_path", "glob", "*.log", set={"limit": 5}),
    rule("check", "ask", "Write", "file_path", "glob", "src/**"),
    rule("pinned", "deny", "Read", "file_path", "equals", "alias/b.txt"),
    rule("halt", "stop", "Bash", "program", "equals", "halt"),
    {"name": "dangers", "kind": "dangerous_commands"},
    {"name": "paths", "kind": "protected_paths"},
    {"name": "caps", "kind": "limits", "config": {"per_tool": {"Write": 6}, "denials": 3}},
]
PATHS = ["src/a.txt", "src/b.txt", "alias/a.txt", "out/x", "notes", "run.log", "hidden/k", "~/x"]
LINES = ["cat {}", "rm -rf {}/", "echo 1 > {}", "cat .e* {}", "halt {}", "$X {}"]


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path.resolve() / "work"
    for name in ("src", "vault"):
        (folder / name).mkdir(parents=True)
    (folder / ".env").write_text("A=1")
    for name, target in {"alias": "src", "out": "/usr", "notes": ".env", "hidden": "vault"}.items():
        (folder / name).symlink_to(target)
    return folder


@pytest.mark.parametrize("seed", range(4))
def test_an_unchanged_spec_changes_nothing_with_no_disk(admin, workspace, monkeypatch, seed):
    chance = random.Random(seed)

    def call():
        path = chance.choice(PATHS)
        line = {"command": chance.choice(LINES).format(path)}
        file = {"file_path": path}
        return chance.choice([("Read", file), ("Write", file), ("Bash", line)])

    async def ask(question):
        edit = Reply("approve", by="admin", new_input=call()[1])
        plain = [Reply(answer) for answer in ("approve", "approve", "reject", "stop", "expired")]
        return chance.choice([edit, *plain])

    mode = ("guided", "interactive", "autonomous", "guided")[seed]
    store_spec(admin, chance.sample(HOOKS, len(HOOKS)), mode=mode, files={"denied": ["hidden"]})
    for _ in range(2):
        judged_run(admin, workspace, [call() for _ in range(80)], ask)
    shutil.rmtree(workspace)
    monkeypatch.setattr(disk, "_LOOKS", {})

    replay = replayed(admin)
    assert (replay.state, replay.calls, replay.unchanged) == ("succeeded", 160, 160)
    assert replay.guessed == 0

    # The property rests on the recorded disk.
    Decision.objects.update(disk={})
    for attempt in Attempt.objects.all():
        Attempt.objects.filter(id=attempt.pk).update(setting=attempt.setting | {"machine": {}})
    assert replayed(admin).unchanged < 160


def test_drafts_show_each_change_and_masked_calls_count_apart(admin, workspace):
    store_spec(admin, [rule("old", "deny", "Read", "file_path", "glob", "*.md")])
    reads = [("Read", {"file_path": name}) for name in ("a.md", "a.log", "a.txt", "s3cr3t-value")]
    calls = [*reads, ("Write", {"file_path": "src/a"}), ("Bash", {"command": "rm -rf /usr/lib"})]
    judged_run(admin, workspace, calls, secrets={"KEY": "s3cr3t-value"})
    narrower = rule("old", "deny", "Read", "file_path", "glob", "*.rst")

    replay = replayed(admin, hooks=[narrower, HOOKS[0], HOOKS[1], HOOKS[4]])

    assert list(replay.found.order_by("id").values_list("change", "hook", "doubt")) == [
        ("newly_allowed", "old", ""),
        ("rewritten", "short", ""),
        ("inexact", "", "masked"),
        ("newly_asked", "check", ""),
        ("newly_denied", "dangers", ""),
    ]
    assert replay.found.get(change="newly_denied").guessed


def test_a_command_hook_is_not_run_again(admin, workspace):
    log = workspace.parent / "asked"
    hook = {"name": "own", "kind": "command", "config": {"where": "host"}}
    hook["config"]["command"] = f"echo x >> {log}; exit 2"
    store_spec(admin, [hook])
    judged_run(admin, workspace, [("Read", {"file_path": "a"})])

    assert replayed(admin).unchanged == 1
    hook["config"]["timeout"] = 5
    assert replayed(admin, hooks=[hook]).found.get().doubt == "code"
    assert log.read_text() == "x\n"


def test_a_cancel_or_a_dead_worker_ends_a_replay(admin):
    store_spec(admin, [])
    request = ReplayRequest(spec="work")
    first, second = (services.start_replay(request=request, author=admin) for _ in range(2))
    assert REPLAY_LEASE.take(first.id)
    assert not REPLAY_LEASE.take(second.id)
    services.cancel_replay(replay_id=first.id, author=first.author)
    work(first)
    assert REPLAY_LEASE.take(second.id)
    queue.reap_replays(silent_since=timezone.now() + timedelta(seconds=1))
    assert [replay.state for replay in services.list_replays(viewer=first.author)] == [
        "failed",
        "cancelled",
    ]


def test_the_result_page_saves_the_draft_and_attaches_it(admin, signed_in):
    store_spec(admin, [rule("old", "deny", "Read", "file_path", "glob", "*.md")])
    replay = replayed(admin, hooks=[rule("old", "deny", "Read", "file_path", "glob", "*.rst")])

    response = signed_in.post(f"/replays/{replay.id}/save", {"attach": "observe"}, follow=True)

    assert response.redirect_chain == [("/hooks/old", 302)]
    assert response.context["hook"].version.number == 2
    replay.spec.refresh_from_db()
    assert replay.spec.body["hooks"] == [{"name": "old", "observe": True}]


def test_a_private_sandboxed_run_replays_as_it_was_judged(admin, workspace):
    store_spec(admin, HOOKS[4:6], sandbox={"enabled": True})
    lines = ["git restore src/a.txt", "cp -r . /tmp/copy", "git restore ."]
    run = judged_run(admin, workspace, [("Bash", {"command": line}) for line in lines])
    verdicts = run.decisions.order_by("seq").values_list("verdict", flat=True)
    assert list(verdicts) == ["allow", "allow", "deny"]
    assert replayed(admin).unchanged == 3

    def newly_denied_by(**changes):
        found = replayed(admin, draft_spec=run.spec.body | changes).found
        return [call.hook for call in found.filter(change="newly_denied")]

    assert newly_denied_by(workspace={"source": "in_place", "path": str(workspace)}) == ["dangers"]
    assert newly_denied_by(sandbox={"enabled": False}) == ["paths"]

    # Earlier releases recorded no platform.
    setting = run.latest_attempt().setting
    del setting["platform"]
    Attempt.objects.update(setting=setting)
    assert replayed(admin).unchanged == 3
