"""Which files hooks hand to the sandbox and to searches as closed."""

import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from hooks_registry.analysis.paths import closing
from hooks_registry.errors import HookboardError
from hooks_registry.facts.scope import FileScope, within
from sessions.isolation.box.kernel import drop_privileges
from tests.support.agent import write_files
from tests.support.chain import call, decide, hook

NAMES = ["a", "b.txt", "Keys", ".env", ".env.example", ".ssh", "x.pem", "x.pub", "[id]", "config"]
ENTRIES = ["a/", "*.txt", "Keys", "a/*", "a/**/b.txt", "{a/Keys,config}", "[id]", "./a/b.*", "K?ys"]


def closed_in(workspace, **config):
    found = hook("protected_paths", workspace, **config).closes().off_limits
    return {path for path in found if within(path, str(workspace))}


@pytest.mark.parametrize("seed", range(20))
def test_a_file_is_closed_exactly_if_reading_it_is_denied(tmp_path, seed):
    chance = random.Random(seed)
    paths = {"/".join(chance.choices(NAMES, k=chance.randint(1, 4))) for _ in range(150)}
    files = [path for path in paths if not any(one.startswith(f"{path}/") for one in paths)]
    write_files(tmp_path, dict.fromkeys(files, ""))
    config = {"off_limits": chance.sample(ENTRIES, 2), "exceptions": chance.sample(ENTRIES, 1)}
    link, closed = hook("protected_paths", tmp_path, **config), closed_in(tmp_path, **config)
    for file in files:
        denied = decide([link], call("Read", tmp_path, file_path=file)).verdict == "deny"
        assert sum(within(f"{tmp_path}/{file}", path) for path in closed) == denied, file


def test_many_fixtures_leave_no_file_open(tmp_path):
    files = [*(f"fixtures/{number}.pem" for number in range(300)), "server/deep/.env"]
    write_files(tmp_path, dict.fromkeys(files, ""))
    assert closed_in(tmp_path) == {f"{tmp_path}/{file}" for file in files}


@pytest.mark.slow
def test_a_large_tree_leaves_no_file_open(tmp_path):
    write_files(tmp_path, {"server/deep/.env": "", "0": "", "1": "", "2": ""})
    for number in range(3, 100_100):
        os.link(tmp_path / str(number % 3), tmp_path / str(number))
    assert closed_in(tmp_path) == {f"{tmp_path}/server/deep/.env"}


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_SEEN", "passed 20 names"), ("MAX_CLOSED", "more than 20 files")]
)
def test_past_a_limit_the_cause_is_raised(tmp_path, monkeypatch, limit, cause):
    write_files(tmp_path, {f"{number}.pem": "" for number in range(21)})
    monkeypatch.setattr(closing, limit, 20)
    with pytest.raises(HookboardError, match=cause):
        closed_in(tmp_path)


@pytest.mark.parametrize("mode", [0o100, 0o400])
def test_a_folder_that_cannot_be_searched_is_closed_whole(tmp_path, mode):
    write_files(tmp_path, {"server/.env": ""})
    (tmp_path / "server").chmod(mode)
    # With its capabilities, root searches every folder.
    with ThreadPoolExecutor(1, initializer=None if os.getuid() else drop_privileges) as thread:
        assert thread.submit(closed_in, tmp_path).result() == {f"{tmp_path}/server"}


def test_a_long_list_of_denied_entries_compiles_only_those_that_may_match(tmp_path):
    scope = FileScope.of(tmp_path, denied=[f"*.v{number}x" for number in range(2000)])
    assert scope.is_denied(f"{scope.workspace}/src/a.v1999x/b")
    assert not scope.is_denied(f"{scope.workspace}/src/a.py")
    assert sum("_matcher" in vars(area) for area in scope.denied) == 1
