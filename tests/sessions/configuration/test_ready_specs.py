import pytest

from sessions.configuration.file import read_config_file
from sessions.services.ready_specs import READY
from tests.support.agent import bash, run_script


@pytest.mark.sandbox
async def test_virtualenv_is_told_not_to_look_for_updates(tmp_path):
    ready = read_config_file(READY).specs[0].model_dump(include={"tools", "env"})
    run = await run_script(tmp_path, ready, [bash("printenv VIRTUALENV_NO_PERIODIC_UPDATE")])
    assert run.results == ["1"]
