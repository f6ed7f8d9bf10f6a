"""A hook's new version reaches every spec that uses it, so a replay covers them all."""

import pytest

from sessions.configuration.specs import get_spec
from tests.support.chain import rule
from tests.support.forms import entries_of
from tests.support.judged import judged_run, replayed, store_spec

LOCKS = rule("locks", "deny", "Write", "file_path", "glob", "*.lock")
DRAFT = rule("locks", "deny", "Write", "file_path", "glob", "*.md")
OBSERVING = [{"name": "locks", "observe": True}]


@pytest.fixture
def runs(admin, api, tmp_path):
    store_spec(admin, [LOCKS])
    work = get_spec(name="work").body
    for name, hooks in {"a-watch": OBSERVING, "second": ["locks"], "unrelated": []}.items():
        api.post("/api/v1/specs", work | {"name": name, "hooks": hooks}, "application/json")
    (workspace := tmp_path.resolve() / "work").mkdir()
    counts = {"a-watch": 4, "second": 2, "unrelated": 8, "work": 1}
    return {
        name: judged_run(admin, workspace, [("Write", {"file_path": "a.md"})] * count, spec=name)
        for name, count in counts.items()
    }


def test_every_spec_that_the_version_reaches_is_replayed(admin, api, signed_in, runs):
    replay = replayed(admin, hooks=[DRAFT])

    told = api.get(f"/api/v1/replays/{replay.id}").json()
    assert told["specs"] == ["work", "a-watch", "second"]
    assert (told["calls"], told["newly_denied"]) == (7, 3)
    page = signed_in.get(f"/replays/{replay.id}")
    changed = {row["spec"].name: row["changed"] for row in page.context["coverage"]}
    assert changed == {"work": 1, "a-watch": 0, "second": 2}
    assert replayed(admin, hooks=[DRAFT], enforce_observed=True).newly_denied == 7
    assert replayed(admin, hooks=[DRAFT], runs=[runs["second"].id]).calls == 2

    api.put("/api/v1/specs/unrelated", {"hooks": ["locks"]}, "application/json")
    assert "also reaches unrelated" in signed_in.get(f"/replays/{replay.id}").text


def test_the_spec_of_the_explained_call_is_the_one_that_enforces(admin, signed_in, runs):
    def offered(path):
        return entries_of(signed_in.get(path).text)["replay_spec"]

    for name, run in runs.items():
        call = run.decisions.first().pk
        assert offered(f"/hooks/locks?call={call}") == [name]
        assert offered(f"/hooks/-/new/rule?call={call}") == [name]
    assert offered("/hooks/locks") == ["second"]

    saved = signed_in.post(
        f"/replays/{replayed(admin, hooks=[DRAFT]).id}/save", {"attach": "enforce"}
    )
    assert offered(saved.url) == ["work"]
    assert get_spec(name="a-watch").body["hooks"] == OBSERVING
