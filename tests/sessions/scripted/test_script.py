import pytest

from sessions.scripted import Step, load_script, script_names
from sessions.scripted.script import fill


def test_only_known_placeholders_are_filled_and_only_once():
    values = {"workspace": "/w", "secret:A": r"{workspace}\1"}
    typed = {"paths": ["{workspace}/a", 1], "text": "{secret:A} {secret:B} {a,b} ${HOME} {"}

    assert fill(typed, values) == {
        "paths": ["/w/a", 1],
        "text": r"{workspace}\1 {secret:B} {a,b} ${HOME} {",
    }


@pytest.mark.parametrize(
    ("step", "named"),
    [
        ({"says": "Hi."}, "says"),
        ({"calls": [{"tool": "Read", "steps": [{"say": "Hi."}]}]}, "Only an Agent call"),
        ({"fault": {}}, "either a status or cut"),
        ({"pace": -1}, "pace"),
    ],
)
def test_a_bad_step_is_refused_with_the_cause(step, named):
    with pytest.raises(ValueError, match=named):
        Step.model_validate(step)


@pytest.mark.parametrize("name", script_names())
def test_a_bundled_script_ends_its_turn(name):
    assert not load_script(name)[-1].calls


def test_an_unknown_name_lists_the_bundled_scripts():
    with pytest.raises(ValueError, match=r"Bundled: .*tour"):
        load_script("../scripts/tour")
