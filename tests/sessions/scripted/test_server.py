import dataclasses
import json

import httpx
import pytest
from claude_agent_sdk import ResultMessage, SystemMessage

from sessions.scripted import ScriptedModel, load_script
from sessions.scripted.conversations import CLOSING_LINE, SIDE_ANSWER
from tests.support import web
from tests.support.agent import call, converse, run_script, scripted_session


def ask(model, prompt="Go.", **request):
    body = {"messages": [{"role": "user", "content": prompt}], "tools": [{"name": "Read"}]}
    return web.post(f"{model.url}/v1/messages?beta=true", json=body | request)


def said(response):
    return response.json()["content"][0]["text"]


def endings(messages):
    return [message for message in messages if isinstance(message, ResultMessage)]


def test_conversations_are_told_apart_by_their_first_message():
    with ScriptedModel([{"say": "default"}], record=True) as model:
        model.serve("job 1", [{"say": "one in {workspace}"}], {"workspace": "/w"})
        model.serve("job 12", [{"say": "twelve"}])

        answers = [said(ask(model, prompt)) for prompt in ("Do job 1.", "Do job 12.", "Other")]

    assert answers == ["one in /w", "twelve", "default"]
    assert model.told("job 12") == "Do job 12."


def test_text_streams_in_pieces_that_add_up():
    text = "  Several words,\n\nand one very-long-word-that-is-split. "
    with ScriptedModel([{"say": text}]) as model:
        lines = ask(model, stream=True).text.splitlines()

    events = [json.loads(line[5:]) for line in lines if line.startswith("data:")]
    pieces = [event["delta"]["text"] for event in events if event["type"] == "content_block_delta"]
    assert len(pieces) > 2
    assert "".join(pieces) == text


def test_side_requests_get_no_step_but_an_agent_with_no_tools_does():
    with ScriptedModel([{"say": "step"}]) as model:
        answers = [said(ask(model, tools=[])), said(ask(model)), said(ask(model, tools=[]))]
        count = web.post(f"{model.url}/v1/messages/count_tokens", json={})

    assert answers == ["step", "step", SIDE_ANSWER]
    assert "input_tokens" in count.json()


def test_the_script_is_not_served_without_its_secret_path_and_nothing_is_kept():
    with ScriptedModel([{"say": "step"}]) as model:
        bare = httpx.URL(model.url).copy_with(path="/v1/messages")

        assert web.post(bare, json={}).status_code == 404
    with pytest.raises(RuntimeError, match="record=True"):
        model.told()


async def test_a_follow_up_and_a_resume_go_on_with_the_next_step(tmp_path):
    steps = [call("Glob", pattern="*"), {"say": "one"}, {"say": "two"}, {"say": "three"}]
    with scripted_session(tmp_path, {}, steps) as session:
        first = endings(await converse(session.built.options, "Go.", "More."))
        resumed = dataclasses.replace(session.built.options, resume=first[0].session_id)
        second = endings(await converse(resumed, "More.", "More."))

    assert [ending.result for ending in first + second] == ["one", "two", "three", CLOSING_LINE]


async def test_the_cli_retries_through_passing_faults(tmp_path):
    steps = [
        call("Write", file_path="a", content="a") | {"fault": {"status": 529, "times": 1}},
        {"say": "Done, after a cut stream.", "fault": {"cut": True, "times": 1}},
    ]

    run = await run_script(tmp_path, {}, steps)

    system = [message.data for message in run.messages if isinstance(message, SystemMessage)]
    assert 529 in [data["error_status"] for data in system if data["subtype"] == "api_retry"]
    assert (run.workspace / "a").exists()
    assert endings(run.messages)[0].result == "Done, after a cut stream."


async def test_the_tour_shows_what_it_says(tmp_path):
    steps = [step.model_dump() | {"pace": 0} for step in load_script("tour")]
    spec = {
        "tools": ["Read", "Write", "Edit", "Glob", "Grep", "WebFetch"],
        "files": {"writable": ["notes"]},
        "subagents": {"reviewer": {"description": "Reviews", "tools": ["Read", "Glob", "Grep"]}},
        "hooks": ["sites"],
    }
    sites = {
        "name": "sites",
        "kind": "domain_allowlist",
        "config": {"domains": ["docs.example.com"]},
    }

    with scripted_session(
        tmp_path, spec, steps, definitions=[sites], secrets={"TOUR_TOKEN": "tour-1234567890"}
    ) as run:
        await converse(run.built.options, "Go.")

    assert "tour-1234567890" in (run.workspace / "notes/release.md").read_text()
    assert not (run.workspace / "settings.toml").exists()
    assert "docs.example.com" in run.results[2]
    assert "notes/release.md:2" in run.model.told("Find the release checklist")
    transcript = run.built.transcript_path.read_text()
    assert "Deploy with the token [secret:TOUR_TOKEN]" in transcript
    assert "tour-1234567890" not in transcript
