"""The run's socket on the real stack."""

import json
import uuid

import pytest
from websockets.exceptions import InvalidStatus

from dashboard.runs.entries import card_id
from dashboard.runs.feed import Frame
from dashboard.runs.sockets import page_drafts
from tests.support import web

TEXT = "One two three four five six seven eight nine ten."


def watch(stack, run_id, query=""):
    url = f"{stack.url.replace('http', 'ws')}/ws/runs/{run_id}{query}"
    return web.connect(url, additional_headers={"Authorization": f"Bearer {stack.token}"})


def until(socket, is_last):
    frames = [json.loads(socket.recv(60))]
    while not is_last(frames[-1]):
        frames.append(json.loads(socket.recv(60)))
    return frames


def has_succeeded(frame):
    return frame["data"].get("state") == "succeeded"


@pytest.fixture(scope="module")
def watched(stack):
    """A run, and the frames of a watcher that lost its socket midway."""
    reads = [{"tool": "Read", "input": {"file_path": "{workspace}/a.txt"}}] * 4
    steps = [{"say": TEXT, "pace": 0.05, "calls": reads}, {"say": TEXT, "pace": 0.05}]
    run = stack.launch(steps, files={"a.txt": "a"})
    with watch(stack, run.id) as socket:
        frames = until(socket, lambda frame: frame["type"] == "decision")
    with watch(stack, run.id, f"?after={frames[-1]['seq']}") as socket:
        return run, frames + until(socket, has_succeeded)


def test_a_reconnecting_watcher_gets_every_event_in_order_once(watched):
    run, frames = watched
    assert [frame for frame in frames if "seq" in frame] == run.events()


def test_text_arrives_as_it_is_written(watched):
    types = [frame["type"] for frame in watched[1]]
    pieces = [f["data"]["text"] for f in watched[1][: types.index("text")] if "seq" not in f]
    assert len(pieces) > 1
    assert "".join(pieces) == TEXT


def test_words_that_come_together_reach_a_page_together_and_each_agents_apart():
    said = [(None, "One "), (None, "two "), ("call", "Other"), (None, "three")]
    frames = [
        Frame(
            None, json.dumps({"type": "text_delta", "data": {"text": t, "parent_tool_use_id": p}})
        )
        for p, t in said
    ]
    drafts = [(draft["card"], draft["text"]) for draft in page_drafts(frames)]
    assert drafts == [(None, "One two "), (card_id("call", 0), "Other"), (None, "three")]


def test_a_finished_run_is_sent_whole_and_its_socket_stays_open(stack, watched):
    run, _ = watched
    with watch(stack, run.id, "?after=0") as socket:
        assert until(socket, has_succeeded) == run.events()
        socket.send("ignored")
        with pytest.raises(TimeoutError):
            socket.recv(0.5)


@pytest.mark.parametrize("after", ["-1", "x", "1.5", "9" * 30, "%C2%B2"])
def test_a_bad_after_is_refused(stack, watched, after):
    with pytest.raises(InvalidStatus, match="403"), watch(stack, watched[0].id, f"?after={after}"):
        pass


def test_an_unknown_run_is_refused(stack):
    with pytest.raises(InvalidStatus, match="403"), watch(stack, uuid.uuid4()):
        pass
