import json

import pytest

from dashboard.cli.main import main
from hooks_registry.errors import HookboardError
from sessions.agent.terminal.arguments import Arguments
from sessions.agent.terminal.cli_settings import guarding_settings


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (["--bare"], "Leave out --bare"),
        (["-p", "hi", "--safe-mode"], "Leave out --safe-mode"),
        (["--tmux=classic"], "outside this process"),
        (["--model", "opus", "attach", "7"], "`claude attach`"),
        (["--settings"], "needs a JSON object"),
        (["--settings", "{nonsense"], "needs a JSON object"),
        (["--settings", '{"hooks": []}'], "hooks Input should be"),
    ],
)
def test_an_argument_that_would_drop_the_hooks_is_refused(given, cause):
    with pytest.raises(HookboardError, match=cause):
        Arguments.read(given)


def test_other_arguments_pass_as_they_are():
    given = ["--setting-sources", "", "--name", "agents", "-p", "--", "--bare"]
    assert Arguments.read(given) == Arguments(given, prints=True)


def test_the_persons_settings_are_kept_but_cannot_switch_the_hooks_off(tmp_path):
    theirs = {
        "model": "haiku",
        "disableAllHooks": True,
        "env": {"A": "b", "CLAUDE_CODE_SAFE_MODE": "1"},
        "permissions": {"allow": ["Edit"], "deny": ["WebFetch"]},
        "hooks": {"PreToolUse": ["theirs"], "Setup": ["theirs"]},
        "allowedHttpHookUrls": [],
    }
    file, url = tmp_path / "mine.json", "http://127.0.0.1:1/"
    file.write_text(json.dumps(theirs), encoding="utf-8-sig")
    read = Arguments.read(["--settings", str(file), "-c"])
    assert read.passed_on == ["-c"]

    words = {"url": url, "key": "k", "banner": "", "waiting": ""}
    merged = guarding_settings(read.settings, file=file, folder=tmp_path, closed=["X"], **words)

    assert (merged["model"], merged["disableAllHooks"]) == ("haiku", False)
    assert merged["env"] == {"A": "b", "CLAUDE_CODE_SAFE_MODE": "0", "CLAUDE_CODE_SIMPLE": "0"}
    assert merged["permissions"] == {"allow": ["Edit"], "deny": ["WebFetch", "X"]}
    ours, kept = merged["hooks"]["PreToolUse"]
    assert (ours["hooks"][0]["onFailure"], kept) == ("block", "theirs")
    assert merged["hooks"]["Setup"] == ["theirs"]
    assert merged["allowedHttpHookUrls"] == [url]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ([], "hookboard login URL"),
        (["--url", "ftp://hookboard.example"], "is no address"),
        (["--url", "https://hookboard.example/"], "HOOKBOARD_TOKEN"),
        (["--cli", "/nowhere/claude"], "not a program"),
    ],
)
def test_a_wrong_start_names_its_cause(more, cause, monkeypatch, capsys, tmp_path):
    for name in ("HOOKBOARD_URL", "HOOKBOARD_TOKEN", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert main(["claude", "--spec", "any", *more, "--", "-p", "hi"]) == 2
    assert cause in capsys.readouterr().err
