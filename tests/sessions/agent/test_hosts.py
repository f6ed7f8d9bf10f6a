"""A sandboxed command's request to an unlisted host, with a loopback proxy as that host."""

import pytest

from hooks_registry.questions import Reply
from tests.support.agent import bash, run_script
from tests.support.sites import site


@pytest.mark.sandbox
async def test_a_request_leaves_only_once_its_host_is_approved(tmp_path):
    asked = []

    async def ask(question):
        host = question.call.tool_input["host"]
        asked.append((host, list(proxy.asked)))
        return Reply("approve" if host == "good.test" else "reject")

    urls = ["http://good.test/one", "http://bad.test/", "http://good.test/two"]
    with site("127.0.0.1", b"The page") as proxy:
        env = {"HTTP_PROXY": proxy.url, "HTTPS_PROXY": proxy.url, "NO_PROXY": "127.0.0.1"}
        steps = [bash(f"curl -sS -m 60 {url}") for url in urls]
        run = await run_script(tmp_path, {"tools": ["Bash"]}, steps, ask=ask, env=env)

    assert asked == [("good.test", []), ("bad.test", urls[:1])]
    assert proxy.asked == urls[::2]
    assert [result == "The page" for result in run.results] == [True, False, True]
