"""What the CLI sends to the model, and how it signs in."""

import json

import pytest

from sessions import SessionConfig, build_session_options
from tests.support.agent import run_script, subagent, workspace_in, write_files


async def test_a_system_prompt_may_be_longer_than_an_argument(tmp_path):
    prompt = "汉" * 45_000

    run = await run_script(tmp_path, {"system_prompt": prompt}, [{"say": "Hi."}])

    assert prompt in json.dumps(run.model.requests[0]["system"], ensure_ascii=False)


@pytest.mark.parametrize(("own", "used"), [({"model": "haiku"}, "haiku"), ({}, "sonnet")])
async def test_a_call_cannot_choose_its_subagents_model_or_effort(tmp_path, own, used):
    step = subagent("helper", [{"say": "Done."}])
    step["calls"][0]["input"] |= {"model": "opus", "effort": "max"}

    run = await run_script(tmp_path, {"model": "sonnet", "subagents": {"helper": own}}, [step])

    assert used in run.model.requests[1]["model"]
    assert '"max"' not in json.dumps(run.model.requests[1].get("output_config"))


def session_with(tmp_path, env):
    config = SessionConfig(workspace=workspace_in(tmp_path), env=env)
    return build_session_options(config, tmp_path / "run", {"name": "a"}).options


@pytest.mark.parametrize(
    ("env", "skipped"),
    [
        ({"ANTHROPIC_API_KEY": "key"}, False),
        ({"ANTHROPIC_BASE_URL": "https://api.anthropic.com"}, False),
        ({"ANTHROPIC_BASE_URL": "https://gateway.test"}, True),
        ({"CLAUDE_CODE_USE_BEDROCK": "1"}, True),
    ],
)
def test_webfetch_asks_anthropic_only_where_the_model_is_there(tmp_path, env, skipped):
    with open(session_with(tmp_path, env).settings) as settings:
        assert json.load(settings)["skipWebFetchPreflight"] is skipped


def test_a_credential_helper_finds_its_files_and_the_cli_no_profile(tmp_path, monkeypatch):
    names = [".aws/config", ".vault/keys", ".bashrc", ".claude/settings.json", ".zshenv"]
    write_files(tmp_path / "home", dict.fromkeys(names, ""))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))

    home = session_with(tmp_path, {"CLAUDE_CODE_USE_BEDROCK": "1"}).env["HOME"]

    assert [name for name in names if (tmp_path / home / name).exists()] == names[:2]
