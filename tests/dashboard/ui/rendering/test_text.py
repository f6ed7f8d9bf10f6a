import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from dashboard.ui.rendering.characters import visible
from dashboard.ui.rendering.diffs import diff
from dashboard.ui.rendering.inputs import SHOWN_LINES, rewrite, shape, subject
from dashboard.ui.rendering.markdown import markdown


def test_markdown_is_rendered_below_the_pages_headings():
    html = markdown("# Plan\n\n**Now** `ls`\n\n| a |\n|---|\n| b |")
    for part in ("<h3>Plan</h3>", "<strong>Now</strong>", "<code>ls</code>", "<td>b</td>"):
        assert part in html


def test_html_in_markdown_stays_text():
    assert markdown("<script>a()</script>") == "<p>&lt;script&gt;a()&lt;/script&gt;</p>\n"


def test_an_image_becomes_a_link():
    html = markdown("![chart](https://example.com/a.png)")
    assert "<img" not in html
    assert 'href="https://example.com/a.png"' in html
    assert "[image: chart]" in html


@pytest.mark.parametrize("address", ["javascript:a()", "data:text/html,a", "/sign-out", "//a.test"])
def test_only_a_full_web_or_mail_address_is_linked(address):
    assert "href" not in markdown(f"[here]({address}) ![there]({address})")


@pytest.mark.parametrize("character", "\u202e\u2066\u200b\ufeff\xa0\x1b\r\U000e0041\u3164")
def test_a_character_that_would_not_show_is_named(character):
    named = f'<span class="unseen">U+{ord(character):04X}</span>'
    assert visible(f"<a{character}b") == f"&lt;a{named}b"


def test_ordinary_text_is_left_alone():
    assert visible("naïve 日本語 שלום\t\r\n") == "naïve 日本語 שלום\t\r\n"


def test_prose_names_a_change_of_direction_but_keeps_emoji_whole():
    html = markdown("a\u202eb &#x202e; 👩\u200d💻")
    assert html.count("U+202E") == 2
    assert "👩\u200d💻" in html


@seed(2)
@given(*[st.lists(st.sampled_from(["a", "b", "", "c\x0bd"]))] * 2)
def test_a_diff_holds_both_texts(old, new):
    lines = diff(*("".join(f"{line}\n" for line in side) for side in (old, new)))
    assert [line.text for line in lines if line.change != "added"] == old
    assert [line.text for line in lines if line.change != "removed"] == new


def test_an_edit_is_a_diff_and_no_field_is_hidden():
    edit = {"file_path": "/w/a", "old_string": "a\nb", "new_string": "a\nc", "replace_all": True}
    shaped = shape("Edit", edit)
    assert shaped.lines == [("same", "a"), ("removed", "b"), ("added", "c")]
    assert shaped.fields == [("File", "/w/a"), ("Replace all", "true")]


def test_an_input_of_the_wrong_shape_still_shows():
    assert shape("Edit", {"old_string": None}).fields == [("Old string", "null")]
    assert shape("Bash", {"command": ["ls"]}).lines == [("same", '["ls"]')]


def test_a_long_input_is_cut_and_says_so():
    shaped = shape("Write", {"content": "a\n" * 10_000})
    assert (len(shaped.lines), shaped.is_cut) == (SHOWN_LINES, True)


@pytest.mark.parametrize(
    ("tool", "tool_input", "line"),
    [
        ("Read", {"file_path": "/w/a.md"}, "a.md"),
        ("Read", {"file_path": "/work/a.md"}, "/work/a.md"),
        ("Bash", {"command": "ls\npwd\n"}, "ls ↵ pwd"),
        ("Bash", {"command": "a" * 300}, "a" * 200 + "…"),
        ("Bash", {"command": "\n" * 300 + "ls"}, "ls"),
        ("mcp__db__query", {"sql": "select 1", "rows": 5}, "sql: select 1, rows: 5"),
    ],
)
def test_a_calls_one_line(tool, tool_input, line):
    assert subject(tool, tool_input, "/w") == line


def test_a_rewrite_shows_only_what_changed():
    lines = rewrite({"command": "ls", "timeout": 9}, {"command": "ls", "timeout": 5}).lines
    assert lines == [("removed", "timeout: 9"), ("added", "timeout: 5")]


def test_a_rewrite_shows_a_change_that_python_would_call_none():
    shown = rewrite({"force": 1, "same": 1}, {"force": True, "same": 1, "added": None})
    assert [line.text for line in shown.lines] == ["force: 1", "force: true", "added: null"]
