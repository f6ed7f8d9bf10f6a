import base64

import pytest

from sessions.runs.attachments import MAX_BYTES, MAX_FILES, file_name, place
from tests.support.agent import bash, call
from tests.support.stack import wait_for


def upload(name, content=b"x"):
    return {"name": name, "content": base64.b64encode(content).decode()}


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("Q3 résumé [final].pdf", "Q3 résumé [final].pdf"),
        ("../../notes.txt", "notes.txt"),
        ("C:\\Users\\admin\\notes.txt", "notes.txt"),
        ("..", "attachment"),
        (".git", "_.git"),
        ("a\nb\u202e.txt", "ab.txt"),
        ("é" * 300 + ".csv", "é" * 100 + ".csv"),
    ],
)
def test_a_name_is_never_a_path(given, name):
    assert file_name(given) == name


def test_placing_overwrites_nothing_and_follows_no_link(tmp_path):
    workspace, outside = tmp_path / "workspace", tmp_path / "outside"
    (workspace / "inputs-2").mkdir(parents=True)
    outside.mkdir()
    (workspace / "inputs").symlink_to(outside)
    (workspace / "inputs-2/a.txt").symlink_to(outside / "a.txt")
    placed = [place(workspace, "a.txt", content) for content in (b"1", b"2")]
    assert placed == ["inputs-2/a-2.txt", "inputs-2/a-3.txt"]
    assert [(workspace / path).read_text() for path in placed] == ["1", "2"]
    assert not list(outside.iterdir())


@pytest.mark.parametrize(
    ("sizes", "status"), [([1] * (MAX_FILES + 1), 422), ([MAX_BYTES // 2 + 1] * 2, 422)]
)
def test_too_much_is_refused_with_the_limits(stack, sizes, status):
    body = {"spec": "any", "attachments": [upload("a", bytes(size)) for size in sizes]}
    response = stack.api.post("/runs", json=body)
    assert (response.status_code, "20 files and 25 MiB" in response.text) == (status, True)


@pytest.mark.sandbox
def test_files_sent_later_are_readable_whatever_the_scope_and_are_no_change(stack):
    spec = {"tools": ["Read", "Bash"], "files": {"readable": ["out"], "writable": ["out"]}}
    steps = [
        bash("touch out/began; until [ -e out/go ]; do sleep .1; done; rm out/*"),
        call("Read", file_path="{workspace}/inputs/live.txt"),
        bash("cat inputs/live.txt"),
        {"say": "Done."},
        bash("cat inputs/live-2.txt; cat closed.txt"),
    ]
    run = stack.launch(steps, spec, files={"closed.txt": "never-shown"})
    wait_for((run.workspace / "out/began").exists, "the command")
    run.post("messages", text="Use this.", attachments=[upload("live.txt", b"first file")])
    wait_for(lambda: run.events("phase"), "the attachment")
    (run.workspace / "out/go").touch()
    run.wait("succeeded")
    run.post("messages", text="", attachments=[upload("../live.txt", b"second file")])
    run.wait("succeeded")
    _, read, first, second = run.results()
    assert ("first file" in read, first, "second file" in second) == (True, "first file", True)
    assert f"{run.workspace}/inputs/live-2.txt" in run.told()
    assert "never-shown" not in run.told()
    assert {event["data"]["name"] for event in run.events("phase")} == {"attachments"}
