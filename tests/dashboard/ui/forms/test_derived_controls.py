"""A schema that no page knows gets a working form."""

from typing import Literal

import pytest
from django.template.loader import render_to_string
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field, JsonValue

from dashboard.ui.forms.derive import controls_for
from dashboard.ui.forms.form import Form
from hooks_registry.registry.schema import Lines, Name, Schema, Text, Words
from sessions.specs.definition import Tools
from tests.support.forms import entries_of


class Server(Schema):
    transport: Literal["stdio", "http", "sse"] = "stdio"
    url: str = Field("", json_schema_extra={"only_when": {"transport": ["http", "sse"]}})
    env: dict[str, str] = {}


class Tree(Schema):
    items: list["Tree"] = []


class Everything(Schema):
    line: str = Field("", examples=["An example"], description="Some help.")
    text: Text = ""
    maybe: str | None = None
    count: int = Field(3, ge=1)
    ratio: float | None = None
    on: bool = True
    why_off: str = Field("", json_schema_extra={"only_when": {"on": False}})
    unsure: bool | None = None
    level: Literal[1, 2, 3] | None = None
    groups: list[Literal["git", "disks", "downloads"]] = ["git"]
    words: Words = []
    lines: Lines = []
    arguments: list[str] = []
    tools: Tools | None = None
    backup: Server | None = None
    fallbacks: list[Server] = []
    servers: dict[Name, Server] = {}
    per_tool: dict[str, int] = {}
    either: dict[str, str | int] = {}
    values: dict[str, JsonValue] = {}
    tree: Tree = Tree()


CONTROLS = controls_for(Everything)


def html(form):
    return render_to_string("forms/field.html", {"field": form.root})


def filled(changes, stored=None):
    stored = Everything.parse(stored or {}).model_dump(mode="json")
    form = Form(CONTROLS, stored, entries_of(html(Form(CONTROLS, stored))) | changes)
    with form.catching():
        return Everything.parse(form.data())
    return form


texts = st.text(st.sampled_from(" \r\n\t\x85,&<\"'aé1"), max_size=6) | st.just("true")
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)
servers = st.fixed_dictionaries(
    {
        "transport": st.sampled_from(["stdio", "http"]),
        "url": texts,
        "env": st.dictionaries(texts, texts, max_size=2),
    }
)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.fixed_dictionaries(
        {
            "line": texts,
            "text": texts,
            "maybe": st.none() | texts,
            "ratio": st.none() | st.floats(-1e30, 1e30),
            "on": st.booleans(),
            "why_off": texts,
            "unsure": st.none() | st.booleans(),
            "level": st.sampled_from([None, 1, 3]),
            "groups": st.lists(st.sampled_from(["git", "disks", "downloads"])),
            "words": st.lists(texts),
            "lines": st.lists(texts),
            "arguments": st.lists(texts),
            "tools": st.none() | st.lists(st.sampled_from(["Bash", "mcp__db__*", "Read"])),
            "backup": st.none() | servers,
            "fallbacks": st.lists(servers, max_size=2),
            "servers": st.dictionaries(st.sampled_from(["a.b", "key"]), servers),
            "either": st.dictionaries(texts, texts | st.integers(), max_size=2),
            "values": st.dictionaries(texts, json_values, max_size=3),
            "tree": st.sampled_from([{}, {"items": [{"items": [{}]}]}]),
        }
    )
)
def test_saving_an_untouched_form_changes_nothing(stored):
    expected = Everything.parse(Everything.parse(stored).model_dump(mode="json"))
    assert filled({}, stored).model_dump_json() == expected.model_dump_json()


def test_what_is_typed_arrives_with_its_type():
    rows = {"a": ("string", "true"), "b": ("boolean", " True"), "c": ("number", "7")}
    rows |= {"d": ("null", ""), "e": ("yaml", "[x, 1]")}
    changes = {"values": list(rows), "count": [""], "ratio": [" 2.5 "], "level": ["2"], "on": []}
    changes |= {"words": ["a, b\r\nc"], "lines": ["a, b\r\nc"], "unsure": ["false"]}
    changes |= {"tools": ["true"], "tools.value": ["Bash"], "tools.value.others": ["mcp__a__b,"]}
    for key, (kind, text) in rows.items():
        row = f"values.{key}"
        changes |= {f"{row}.key": [f" {key} "], f"{row}.value": [text], f"{row}.value.type": [kind]}
    expected = Everything(
        values={"a": "true", "b": True, "c": 7, "d": None, "e": ["x", 1]},
        ratio=2.5,
        level=2,
        on=False,
        unsure=False,
        words=["a", "b", "c"],
        lines=["a, b", "c"],
        tools=["Bash", "mcp__a__b"],
    )
    assert filled(changes).model_dump_json() == expected.model_dump_json()


def test_changing_only_a_type_is_a_change():
    changes = {"values.0.value": ["true"], "values.0.value.type": ["boolean"]}
    assert filled(changes, {"values": {"a": 1}}).values["a"] is True


def test_a_field_that_no_longer_applies_is_left_out():
    stored = {"fallbacks": [{"transport": "http", "url": "https://example.com"}]}
    assert filled({"fallbacks.0.transport": ["stdio"]}, stored).fallbacks[0].url == ""
    assert filled({"fallbacks.0.transport": ["sse"]}, stored).fallbacks[0].url != ""


@pytest.mark.parametrize(
    ("changes", "field", "message"),
    [
        ({"count": ["1,5"]}, "count", "no commas"),
        ({"count": ["0"]}, "count", "greater than or equal to 1"),
        ({"ratio": ["nan"]}, "ratio", "Write a number"),
        ({"line": ["a\0"]}, "line", "NUL"),
        ({"tools": ["true"], "tools.value.others": ["Wirte"]}, "tools.value", "mean Write"),
        ({"servers.1.key": ["two words"]}, "servers.1.key", "letters, digits"),
        ({"servers.1.key": ["a "]}, "servers.1.key", "listed twice"),
        ({"servers.1.key": [""]}, "servers.1.key", "required"),
        ({"per_tool.0.value": [""]}, "per_tool.0.value", "required"),
        ({"per_tool.0.value": ["1.5"]}, "per_tool.0.value", "integer"),
        ({"values.0.value.type": ["boolean"]}, "values.0.value", "true or false"),
        ({"values.0.value.type": ["yaml"]}, "values.0.value", "Write a list"),
    ],
)
def test_a_problem_shows_at_its_field_and_loses_nothing(changes, field, message):
    stored = {"servers": {"a": {}, "b": {}}, "per_tool": {"Bash": 2}, "values": {"k": "v"}}
    form = filled(changes, stored)
    [(place, _, said)] = form.faults
    assert place == f"field-{field}"
    assert message in said
    assert entries_of(html(form)) == form.entries


def test_titles_help_and_examples_come_from_the_schema():
    page = html(Form(CONTROLS))
    for text in (">Why off<", "Some help.", 'placeholder="e.g. An example"'):
        assert text in page
