import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hooks_registry.analysis.shell import read_line
from hooks_registry.facts.disk import Disk

PIECES = [
    *" \n;&|()<>{}'\"`$\\#=*~,[]",
    *["if ", "then ", "fi", "for x in ", "do ", "done", "case ", " in ", "esac", "while ", "<<E"],
    *["a ", "$(", "${", "$x", "cd ", "eval ", "sh -c ", "xargs ", "f() ", "echo ", ";;", "! "],
]


def read(line):
    return read_line(line, folder="/nowhere", home="/nobody", disk=Disk())


@settings(max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_a_last_command_is_found_or_the_line_is_a_question(line):
    reading = read(f"{line}\n\nE\nlast")
    assert reading.unreadable or "<<" in line or "last" in [c.program for c in reading.commands]


@pytest.mark.parametrize(
    "line",
    ["if a", "a )", "done", "a |", "a '", "$(" * 99, "a " * 60_000],
    ids=lambda line: line[:9],
)
def test_bad_syntax_and_lines_past_a_limit_are_unreadable(line):
    assert read(line).unreadable
