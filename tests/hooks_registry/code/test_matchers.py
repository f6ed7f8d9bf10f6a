import pytest

from hooks_registry.registry.definitions import HookDefinition
from sessions.configuration.files.warnings import hook_warnings


def defined(matcher, **more):
    config = {"command": "exit 2", "matcher": matcher, **more}
    return HookDefinition.parse({"name": "a", "kind": "command", "config": config})


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("bash", "Bash"),
        ('"Bash"', "Bash"),
        ("write Bash", "Write|Bash"),
        ("Edit, Write | Task", "Edit, Write | Task"),
        ("mcp__db__(read|write)", "mcp__db__(read|write)"),
        ("Notebook(.*)|Bash", "Notebook(.*)|Bash"),
    ],
)
def test_a_matcher_holds_as_people_type_it(typed, meant):
    config = defined(typed).typed_config()
    assert (config.matcher, config.matcher_warning) == (meant, "")


def test_a_subagents_name_is_left_as_it_is():
    assert defined("edit", event="SubagentStop").typed_config().matcher == "edit"


@pytest.mark.parametrize(
    ("typed", "said"), [("Bsah", "Did you mean Bash?"), ("Bash(git push *)", "a permission rule")]
)
def test_a_matcher_that_seems_mistyped_gets_a_warning(typed, said):
    assert said in defined(typed).typed_config().summary()
    assert said in next(hook_warnings(defined(typed)))
