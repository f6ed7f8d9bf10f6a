"""A sandboxed command's request to an unlisted host, with a loopback proxy as that host."""

import asyncio
import json

import pytest

from hooks_registry.decisions import Reply
from hooks_registry.errors import Invalid
from sessions.specs.definition import SpecDefinition
from tests.support.agent import bash, converse, run_script, scripted_session, write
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


async def test_the_proxys_question_is_asked_and_recorded_on_the_sessions_loop(tmp_path):
    loops = []

    async def ask(question):
        loops.append(asyncio.get_running_loop())
        return Reply("approve")

    with scripted_session(tmp_path, {}, [write("note")], ask=ask) as run:
        built = run.built
        allows = built.supervision.allows_host
        await converse(built.options, "Go.")
        hosts = ("good.test", "127.1")
        answers = [await asyncio.to_thread(asyncio.run, allows(host)) for host in hosts]
    assert (answers, loops) == ([True, False], [asyncio.get_running_loop()])
    lines = map(json.loads, built.transcript_path.read_text().splitlines()[-2:])
    assert {line["input"]["host"]: line["verdict"] for line in lines} == {
        "good.test": "allow",
        "127.1": "deny",
    }


def test_a_sandboxs_hosts_keep_their_ports():
    def hosts(*domains):
        return SpecDefinition.parse({"name": "a", "sandbox": {"domains": domains}}).sandbox.hosts

    typed = hosts("http://127.0.0.1:03141/", "*.A.test:8", "[::1]", "b.test:")
    assert typed == ["127.0.0.1:3141", "*.a.test:8", "[::1]", "b.test"]
    with pytest.raises(Invalid, match="no valid port"):
        hosts("a.test:70000")
