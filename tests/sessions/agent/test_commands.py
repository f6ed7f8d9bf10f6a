from sessions.agent.commands import run_command
from sessions.agent.session_config import SessionConfig
from sessions.specs.definition import SpecDefinition
from tests.support.agent import workspace_in


async def test_a_scripted_specs_unsandboxed_setup_gets_the_locale_and_ca_but_no_proxy(
    tmp_path, monkeypatch
):
    given = {"TZ": "Asia/Tokyo", "CURL_CA_BUNDLE": "/ca.pem", "https_proxy": "http://proxy.test"}
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    spec = {"name": "s", "script": [{"say": "Done."}], "sandbox": {"enabled": False}}
    result = await run_command(
        'echo "$TZ $CURL_CA_BUNDLE ${https_proxy:-none}"',
        config=SessionConfig(workspace_in(tmp_path)),
        run_dir=tmp_path / "setup",
        spec=SpecDefinition.parse(spec),
    )
    assert result.output == "Asia/Tokyo /ca.pem none\n"
