import sys

import pytest

from dashboard.accounts.models import User
from dashboard.ui.forms.derive import controls_for
from hooks_registry.errors import Forbidden, Invalid
from hooks_registry.kind import Surroundings, offered
from hooks_registry.registry.catalogue import kinds
from hooks_registry.registry.definitions import ChainedHook, HookDefinition
from sessions.configuration.hooks import create_hook, update_hook
from sessions.configuration.specs import create_spec
from sessions.runs.launching import Launch, launch_run
from sessions.specs.definition import SpecDefinition
from tests.support.agent import write_files
from tests.support.chain import call, decide, hook

PACKAGE = {
    "shop_hooks-1.dist-info/METADATA": "Name: shop-hooks\nVersion: 1\n",
    "shop_hooks-1.dist-info/entry_points.txt": """\
[hookboard.callbacks]
closed = shop_hooks:closed
broken = shop_hooks_missing:closed
[hookboard.kinds]
curfew = shop_hooks:KIND
broken = shop_hooks_missing:KIND
""",
    "shop_hooks.py": """\
import threading
from hooks_registry.calls import deny
from hooks_registry.kind import Config, Kind
from hooks_registry.links import Link

async def closed(given, tool_use_id, context):
    return {"decision": "block", "reason": threading.current_thread().name}

class Curfew(Config):
    hour: int = 22
    def summary(self):
        return "Denies late calls."

def build(config, surroundings):
    return Link(judge=lambda call: deny(f"After {config.hour}."))

KIND = Kind("curfew", "Curfew", "Denies late calls.", Curfew, build)
""",
}


@pytest.fixture
def uninstall(tmp_path):
    def forget():
        for cached in (offered, kinds, controls_for):
            cached.cache_clear()

    def uninstall():
        sys.path[:] = [entry for entry in sys.path if entry != str(tmp_path)]
        forget()

    write_files(tmp_path, PACKAGE)
    sys.path.append(str(tmp_path))
    forget()
    yield uninstall
    uninstall()


def defined(kind, **config):
    return HookDefinition.parse({"name": kind, "kind": kind, "config": config})


def test_a_package_offers_callbacks_and_kinds(uninstall, tmp_path):
    def reason(kind, **config):
        return decide([hook(kind, tmp_path, **config)], call()).reason

    assert reason("python", callback="closed") == "hook"  # The name of its own thread.
    assert reason("python", callback="closed", matcher="Bash") == ""
    assert "ModuleNotFoundError" in reason("python", callback="broken")
    assert reason("curfew", hour=9) == "After 9."
    assert kinds()["curfew"].runs_code
    with pytest.raises(Invalid, match="Installed: broken, closed"):
        defined("python", callback="os:system")


def test_a_link_says_whether_its_code_runs_outside_the_sandbox(uninstall, tmp_path):
    def on_host(kind, **config):
        hooked = ChainedHook(definition=defined(kind, **config))
        return hooked.link(Surroundings(tmp_path, sandboxed=True)).on_host

    assert on_host("python", callback="closed")
    assert on_host("curfew")
    assert on_host("command", command="true")
    assert on_host("command", command="make test", where="host")
    assert not on_host("command", command="make test")
    assert not on_host("command", command="true", where="sandbox")
    assert not on_host("protected_paths")


def test_a_hook_whose_package_is_gone_denies_and_still_shows(uninstall, admin, signed_in, tmp_path):
    definitions = [defined("python", callback="closed"), defined("curfew")]
    stored = [create_hook(definition=one, author=admin).version for one in definitions]
    uninstall()
    for version in stored:
        link = ChainedHook.parse({"definition": version.body}).link(Surroundings(tmp_path))
        assert "package that is missing" in decide([link], call()).reason
    for path in ("/hooks", "/hooks/python", "/hooks/curfew", "/specs/-/new"):
        assert "package that it needs is missing" in signed_in.get(path).text, path
    assert len(signed_in.get("/api/v1/hooks").json()["items"]) >= 2
    assert signed_in.get("/api/v1/hooks/curfew").json()["config"] == {"hour": 22}
    exported = signed_in.get("/api/v1/export").text
    assert "hour: 22" in exported
    assert "callback: closed" in exported


def test_only_an_admin_saves_or_replaces_a_hook_that_runs_code(admin):
    operator = User.objects.create(username="operator", role="operator")
    with pytest.raises(Forbidden):
        create_hook(definition=defined("command", command="true"), author=operator)
    create_hook(definition=defined("command", command="true"), author=admin)
    with pytest.raises(Forbidden):
        rule = HookDefinition(name="command", kind="rule")
        update_hook(name="command", definition=rule, author=operator)


def test_a_launch_is_refused_while_a_hook_lacks_its_secret(admin):
    create_hook(definition=defined("command", command="true", secrets=["KEY"]), author=admin)
    spec = SpecDefinition.parse({"name": "s", "script": [{"say": "Hi."}], "hooks": ["command"]})
    create_spec(definition=spec, author=admin)
    with pytest.raises(Invalid, match="Settings first: KEY"):
        launch_run(launch=Launch(spec="s", prompt="Go."), author=admin)
