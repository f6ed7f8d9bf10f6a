"""Each guard means what was typed, or is refused with the fix."""

import json
from pathlib import Path

import pytest

from hooks_registry.errors import Invalid
from hooks_registry.facts.scope import FileScope
from hooks_registry.kind import Surroundings
from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from hooks_registry.registry.examples import Trial
from sessions.configuration.bench import Bench
from sessions.specs.definition import SpecDefinition
from tests.support.chain import call, decide, hook

WRITERS = ["Write", "Edit"]


def rule(field, op, value, tools=WRITERS, **more):
    match = [{"field": field, "op": op, "value": value}]
    return {"name": "a", "kind": "rule", "config": {"tools": tools, "match": match, **more}}


def verdict(link, tool, workspace, **given):
    return decide([link], call(tool, workspace, **given), otherwise="ask").verdict


def built(body, workspace, **surroundings):
    chained = ChainedHook(definition=HookDefinition.parse(body))
    return chained.link(Surroundings(Path(workspace), **surroundings))


@pytest.mark.parametrize(
    ("body", "fix"),
    [
        (rule("file_path", "equals", "**/*.lock"), "value: .*test Glob"),
        (rule("file_path", "contains", "*.lock"), "test Glob"),
        (rule("file_path", "contains", "./src"), "test Glob"),
        (rule("file_path", "regex", "src/*.py"), "test Glob"),
        (rule("file_path", "glob", r".*\.lock$"), "test Regex"),
        (rule("file_path", "glob", "*.lock|a.json"), r"write \{\*.lock,a.json\}"),
        (rule("file_path", "glob", "yarn.lock, a.json"), r"write \{yarn.lock,a.json\}"),
        (rule("file_path", "glob", "{yarn.lock, a.json}"), r"write \{yarn.lock,a.json\}"),
        (rule("file_path", "equals", "*.lock *.json"), r"write \{\*.lock,\*.json\}"),
        (rule("file_path", "equals", r"C:\shop\a.yml"), "from the workspace"),
        (rule("path", "glob", "*.lock", ["Edit"]), "field: Edit has no field path.*file_path"),
        (rule("file_path", "glob", ".env", ["Read", "Bash"]), "Give Bash a rule of its own"),
        (rule("File path", "glob", ".env", []), "Write file_path"),
        (rule("new_string", "contains", "TODO"), "Write has no .*field text"),
        (rule("content", "contains", "TODO", []), "Edit has no .*field text"),
        (rule("program", "equals", "git push", ["Bash"]), "name alone, such as git"),
        (rule("program", "glob", "npm|yarn", ["Bash"]), r"\^\(npm\|yarn\)\$"),
        (rule("command", "equals", "git push:*", ["Bash"]), r"Glob .* for git push\*"),
        (rule("command", "equals", "git push*", ["Bash"]), "test Glob"),
        (rule("command", "contains", r"rm\s+-rf", ["Bash"]), "test Regex"),
        (rule("command", "glob", "git push*|git reset*", ["Bash"]), "several"),
        (rule("file_path", "equals", "src/"), r"Glob .* src/\*\*"),
        (rule("file_path", "contains", ".env|.pem"), r"Regex and write \\.env\|"),
        (rule("file_path", "glob", "*.lock|ci/a"), r"write \{\*\*/\*.lock,ci/a\}"),
        (rule("argument", "equals", "–force", ["Bash"]), "long dash"),
        (rule("url", "glob", "example.com/", ["WebFetch"]), r"https://example.com/\*"),
        (rule("command", "contains", "a", ["rm"]), "tools: There is no tool rm"),
    ],
)
def test_a_rule_that_would_guard_nothing_is_refused_but_a_stored_one_runs(tmp_path, body, fix):
    with pytest.raises(Invalid, match=fix):
        HookDefinition.parse(body)
    stored = ChainedHook.parse({"definition": body})
    assert len(stored.definition.flaws) == 1
    assert verdict(stored.link(Surroundings(tmp_path)), "Write", tmp_path, file_path="a") == "ask"


def test_a_field_cannot_equal_two_values(tmp_path):
    match = [{"field": "file_path", "value": name} for name in ("a.lock", "b.lock")]
    with pytest.raises(Invalid, match=r"match\.1\.value: All conditions must hold"):
        hook("rule", tmp_path, match=match)


@pytest.mark.parametrize(
    ("field", "op", "value", "tool", "given"),
    [
        ("text", "contains", "TODO", "Write", {"content": "# TODO"}),
        ("text", "contains", "TODO", "Edit", {"new_string": "# TODO"}),
        ("text", "contains", "TODO", "NotebookEdit", {"new_source": "# TODO"}),
        ("text", "contains", "TODO", "mcp__chat__post", {"text": "# TODO"}),
        ("text", "contains", "DROP\xa0TABLE", "Write", {"content": "DROP TABLE a"}),
        ("text", "contains", "\xa0", "Write", {"content": "a\xa0b"}),
        ("file_path", "glob", "*.ipynb", "NotebookEdit", {"notebook_path": "a/b.ipynb"}),
        ("file_path", "glob", "{*.lock,a.json}", "Edit", {"file_path": "web/a.json"}),
        (
            "file_path",
            "equals",
            "app/[id]/My page.tsx",
            "Edit",
            {"file_path": "app/[id]/My page.tsx"},
        ),
        ("file_path", "contains", r"config\prod", "Edit", {"file_path": "config/prod.yml"}),
        ("file_path", "glob", "{**/*.lock,ci/a}", "Edit", {"file_path": "web/uv.lock"}),
        ("command", "contains", "git\xa0push", "Bash", {"command": "git push"}),
        ("command", "contains", "rm -rf *", "Bash", {"command": "rm -rf *"}),
    ],
)
def test_a_condition_matches_what_it_names_and_no_more(tmp_path, field, op, value, tool, given):
    link = built(rule(field, op, value, [tool]), tmp_path)
    assert verdict(link, tool, tmp_path, **given) == "deny"
    other = dict.fromkeys(given, "a b") | {"old_string": "TODO"}
    assert verdict(link, tool, tmp_path, **other) == "ask"


@pytest.mark.parametrize(
    ("op", "value", "matched"),
    [
        ("contains", ".local", "a.local"),
        ("contains", "hook", "src/hook.py"),
        ("contains", "/share/", "share/a"),
        ("contains", "/data/", "data/a"),
        ("contains", "/work", "work/a"),
        ("contains", "workspace", "a/workspace"),
        ("regex", ".*hook", "src/hook.py"),
        ("regex", r"(^|/)\.local/", ".local/a"),
        ("regex", "^/src/", "src/a"),
    ],
)
@pytest.mark.parametrize("action", ["deny", "allow"])
def test_the_servers_folders_match_nothing_in_a_run_or_on_the_bench(op, value, matched, action):
    workspace = "/data/.local/share/hookboard/workspaces/1"
    body = rule("file_path", op, value, action=action)
    link = built(body, workspace, private=True)
    chain = [ChainedHook(definition=HookDefinition.parse(body))]
    for path, wanted in ((matched, True), ("notes.md", False)):
        assert (verdict(link, "Write", workspace, file_path=path) == action) == wanted
        trial = Trial(tool_name="Write", tool_input={"file_path": path})
        assert bool(Bench().judge(trial, chain).hook) == wanted


@pytest.mark.parametrize(
    ("op", "value"),
    [
        ("contains", "/srv/shop/secrets"),
        ("contains", "/srv/"),
        ("regex", r"\.env$|/srv/shop/secrets/"),
        ("regex", "^/srv/[^/]+/secrets/"),
    ],
)
def test_an_absolute_value_matches_the_real_path(op, value):
    body = rule("file_path", op, value)
    assert verdict(built(body, "/srv/shop"), "Write", "/srv/shop", file_path="secrets/a") == "deny"
    spec = SpecDefinition(name="a", workspace={"source": "in_place", "path": "/srv/shop"})
    trial = Trial(tool_name="Write", tool_input={"file_path": "secrets/a"})
    chain = [ChainedHook(definition=HookDefinition.parse(body))]
    assert Bench().judge(trial, chain, spec).hook == "a"


@pytest.mark.parametrize(("op", "value"), [("contains", "shop/keys/"), ("regex", "^.*/shop/keys/")])
def test_a_denial_may_name_a_persons_own_folder(op, value):
    link = built(rule("file_path", op, value), "/srv/shop")
    verdicts = [verdict(link, "Write", "/srv/shop", file_path=path) for path in ("keys/a", "a")]
    assert verdicts == ["deny", "ask"]


@pytest.mark.parametrize("command", ["echo “hi”", 'echo "hi"'])
def test_a_denied_command_with_curly_quotes_holds_both_ways(tmp_path, command):
    link = hook("permissions", tmp_path, deny=["Bash(echo “hi”*)"])
    assert verdict(link, "Bash", tmp_path, command=command) == "deny"


RULES = ["Bash(touch:*)", 'Bash(echo "a, (b)")', "Read"]


@pytest.mark.parametrize(
    "typed",
    [
        " ".join(RULES),
        [", ".join(RULES)],
        "\xa0".join(f"“{one}”," for one in RULES),
        [f"- {one}" for one in RULES],
        json.dumps(RULES),
        json.dumps({"permissions": {"deny": RULES}}, indent=2).splitlines(),
    ],
)
def test_pasted_permission_rules_load(typed):
    body = {"name": "a", "kind": "permissions", "config": {"deny": typed}}
    assert HookDefinition.parse(body).config["deny"] == RULES


@pytest.mark.parametrize(
    "typed", ["Bash(git\xa0push:*)", "Bash(git push\u202f*)", "Bash(“git” push *)"]
)
@pytest.mark.parametrize("key", ["allow", "deny"])
def test_a_command_rule_may_come_from_a_document(tmp_path, typed, key):
    link = hook("permissions", tmp_path, **{key: [typed]})
    assert verdict(link, "Bash", tmp_path, command="git push origin") == key


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        (r"config\prod.yml", "config/prod.yml"),
        (r".\config\*.yml", "config/prod.yml"),
        (r"**\prod.yml", "config/prod.yml"),
        ("“config/prod.yml”", "config/prod.yml"),
        ("‘config’", "config/prod.yml"),
        ("cle\u0301s.txt", "clés.txt"),
        ("clés.txt", "cle\u0301s.txt"),
        ("my\xa0notes.txt", "my notes.txt"),
        ("at 9\u202fAM.png", "at 9\u202fAM.png"),
        ("Bob’s", "Bob’s/a"),
    ],
)
def test_a_path_closes_the_file_that_it_means(tmp_path, typed, path):
    scope = FileScope.of(tmp_path, denied=[typed])
    links = [
        hook("protected_paths", tmp_path, off_limits=[typed]),
        hook("permissions", tmp_path, deny=[f"Read({typed})"]),
    ]
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / path).touch()
    for name, closed in ((path, True), ("open.txt", False)):
        assert scope.is_denied(f"{tmp_path}/{name}") == closed
        for link in links:
            assert (verdict(link, "Read", tmp_path, file_path=name) == "deny") == closed
    assert all(link.closes().off_limits for link in links)


def test_a_path_that_opens_is_tidied_too(tmp_path):
    (area,) = FileScope.of(tmp_path, writable=["“docs\\cle\u0301s”"]).writable
    assert area.root == f"{tmp_path}/docs/clés"


@pytest.mark.parametrize(
    "typed",
    [
        "- a.test\n- b.test",
        ["1. a.test", "2) b.test"],
        "a.test and b.test",
        '["a.test", "b.test"]',
        "•“a.test”, -b.test",
        ["1", "a.test", "-", "b.test"],
    ],
)
def test_pasted_hosts_are_only_the_hosts(typed):
    body = {"name": "a", "kind": "domain_allowlist", "config": {"domains": typed}}
    spec = SpecDefinition.parse({"name": "a", "sandbox": {"domains": typed}})
    assert HookDefinition.parse(body).config["domains"] == ["a.test", "b.test"]
    assert spec.sandbox.domains == ["a.test", "b.test"]
