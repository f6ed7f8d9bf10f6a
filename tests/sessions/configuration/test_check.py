import json

import pytest

from hooks_registry.errors import HookboardError
from sessions.configuration.files.check import check_calls

FILE = """\
# Guards for the docs
hooks:
  - name: careful
    kind: rule
    config: {tools: [Edit], action: ask, reason: Édits need a look.}
specs:
  - name: docs
    files: {writable: [notes]}
    subagents:
      tester: {tools: [Bash]}
    hooks: [careful]
  - {name: alone, mode: autonomous, hooks: [careful]}
"""


def check(tmp_path, calls, content=None, spec="docs"):
    (tmp_path / "hooks.yaml").write_bytes(content or FILE.encode())
    lines = [call if isinstance(call, str) else json.dumps(call) for call in calls]
    decisions = check_calls(tmp_path / "hooks.yaml", spec, tmp_path, lines)
    return [(decision["verdict"], decision["hook"]) for decision in decisions]


def call(tool, path="notes/a", **more):
    return {"tool_name": tool, "tool_input": {"file_path": path}, **more}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_line_gets_its_decision(tmp_path, encoding):
    calls = [
        "\ufeff" + json.dumps(call("Write", want="ignored")),
        "",
        call("Write", "a"),
        call("Write", "a", cwd="notes"),
        call("Edit"),
        call("Bash"),
        call("Bash", agent_id="a1"),
        call("Monitor"),
    ]
    assert check(tmp_path, calls, FILE.replace("\n", "\r\n").encode(encoding)) == [
        ("allow", None),
        ("deny", "file_scope"),
        ("allow", None),
        ("ask", "careful"),
        ("deny", "subagent_bash"),
        ("allow", None),
        ("deny", "subagent_bash"),
    ]


def test_an_autonomous_spec_denies_what_another_would_ask(tmp_path):
    assert check(tmp_path, [call("Edit")], spec="alone") == [("deny", "careful")]


@pytest.mark.parametrize("line", ["{", "[]", '{"tool_name": "Read"}', json.dumps(call("a", cwd=1))])
def test_a_bad_line_is_named(tmp_path, line):
    with pytest.raises(HookboardError, match="Line 2"):
        check(tmp_path, [call("Read"), line])


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("specs: [{name: docs, colour: red}]", "specs.0.colour: Unknown key"),
        ("specs: [{name: docs, tools: [Monitor]}]", "do not cover Monitor"),
        ("specs: [{name: docs, hooks: [gone]}]", "uses gone"),
        ("specs: [{name: other}]", "Its specs: other"),
        ("specs: [{name: docs}, {name: docs}]", "defined twice"),
        ("hooks: [{name: plan, kind: audit_log}]", "built-in's name"),
        ("specs:\n  - name: docs\n    mode: plan\n    mode: guided", "line 4: mode is repeated"),
        ("specs:\n\t- name: docs", "line 2"),
        ("specs:\n- name: docs\n  files:\n    denied: a.txt, .env", "comma does not separate"),
        ("specs: [{name: docs, files: {denied: [*.pem]}}]", "Put quotes round"),
        ("hooks: []\n---\nspecs: []", "several documents"),
        ("- name: docs", "should hold"),
        pytest.param(BOMB, "expands to more than", id="aliases"),
        pytest.param("#" * 2_000_000, "larger than the limit", id="size"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    with pytest.raises(HookboardError, match=message):
        check(tmp_path, [], content.encode())


@pytest.mark.parametrize("typed", ["0777", "yes", "1.10", "1:30", "2026-01-02", "5"])
def test_a_value_is_matched_as_it_was_typed(tmp_path, typed):
    rule = f"{{tools: ['wri*'], match: [{{field: content, value: {typed}}}]}}"
    file = f"hooks: [{{name: r, kind: rule, config: {rule}}}]\nspecs: [{{name: docs, hooks: [r]}}]"
    write = {"tool_name": "Write", "tool_input": {"file_path": "a", "content": typed}}
    assert check(tmp_path, [write], file.encode()) == [("deny", "r")]


def test_a_list_with_its_entries_commented_out_is_empty(tmp_path):
    file = b"hooks:\nspecs:\n  - name: docs\n    hooks:\n    # - gone\n    files: {denied: }\n---\n"
    assert check(tmp_path, [call("Read")], file) == [("allow", None)]


def test_an_empty_list_of_writable_paths_is_not_taken_for_the_default(tmp_path):
    file = (
        b"specs:\n  - name: docs\n    tools: [Write]\n    files:\n      writable:\n      # - notes"
    )
    assert check(tmp_path, [call("Write")], file) == [("deny", "file_scope")]
