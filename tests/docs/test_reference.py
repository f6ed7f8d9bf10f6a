"""The manual's tables name what the product has: no more, and no less."""

import re
import shlex
import subprocess

import pytest

from dashboard.api.application import api
from dashboard.cli.main import COMMANDS, build_parser
from hooks_registry.builtins import BUILT_INS
from tests.docs.generate import REFERENCE, keys_of, regenerated
from tests.docs.manual import MANUAL, PAGES, ROOT, blocks, called, code_spans, named, rows

SOURCE = ("dashboard", "sessions", "hooks_registry")
INTERNAL_VARIABLES = {"HOOKBOARD_SEALED", "HOOKBOARD_WRITABLE"}
SCRIPTS = blocks("sh") + blocks("console")


def first_column(page, heading):
    return {name for row in rows(called(page)[0], heading) for name in named(row[0])}


def test_routes_and_their_methods():
    def bare(route):
        return re.sub(r"\{[^}]*\}", "{}", route)

    documented = {
        (method, bare(route))
        for routes, methods, _ in rows("docs/reference/api.md", "Route")
        for route in named(routes)
        for method in methods.split(", ")
    }
    paths = api.get_openapi_schema(path_prefix="/")["paths"]
    assert documented == {(verb.upper(), bare(path)) for path in paths for verb in paths[path]}


@pytest.mark.parametrize("page", REFERENCE, ids=lambda page: page.name)
def test_the_generated_blocks_are_current(page):
    assert page.read_text() == regenerated(page.read_text()), "Run `make docs`."


def test_the_commands_that_are_mentioned_exist():
    mentioned = {span.split()[1] for span in code_spans() if span.startswith("hookboard ")}
    assert mentioned <= {*COMMANDS, "--version"}


@pytest.mark.parametrize(("page", "script"), SCRIPTS, ids=[page for page, _ in SCRIPTS])
def test_a_script_is_shell_and_its_commands_take_those_arguments(page, script):
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    for arguments in re.findall(r"(?:^|[ (]|bin/)hookboard ([a-z][^|)`\n]*)", script, re.M):
        build_parser().parse_args(shlex.split(arguments.partition(" > ")[0], comments=True))


def test_make_targets():
    targets = set(re.search(r"\.PHONY:(.*)", (ROOT / "Makefile").read_text())[1].split())
    assert {usage.split()[1] for usage in first_column("CONTRIBUTING", "Make target")} == targets
    text = "\n".join([*code_spans(), *(script for _, script in SCRIPTS)])
    assert set(re.findall(r"^make ([a-z-]+)", text, re.M)) <= targets


def test_environment_variables():
    def variables(*files):
        text = "".join(file.read_text() for file in files)
        return set(re.findall(r"\bHOOKBOARD_[A-Z_]*[A-Z]\b", text))

    real = variables(*(file for package in SOURCE for file in (ROOT / package).rglob("*.py")))
    listed = {name for name in first_column("environment", "Variable") if "HOOKBOARD" in name}
    assert listed == real - INTERNAL_VARIABLES
    assert variables(*(ROOT / page for page in PAGES)) <= real | variables(
        ROOT / "tests/settings.py"
    )


def test_the_buttons_to_press():
    pages = " ".join(file.read_text() for file in (ROOT / "dashboard").rglob("*.html"))
    pages += (ROOT / "dashboard/ui/url_filters.py").read_text()
    manual = " ".join(
        " ".join((ROOT / page).read_text().split()) for page in ["README.md", *MANUAL]
    )
    labels = set(re.findall(r"(?:[Pp]ress|click|then) \*\*(.+?)\*\*", manual))
    assert "Take the tour" in labels
    assert {label for label in labels if label.removesuffix("no-locks") not in pages} == set()


def test_every_key_of_a_spec_has_a_section():
    assert first_column("specs", "Key") == set(keys_of("spec"))


def test_built_ins():
    assert first_column("hooks", "Name") == {built_in.name for built_in in BUILT_INS}
