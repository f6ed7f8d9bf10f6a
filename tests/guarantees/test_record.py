import base64
import json
import secrets
from datetime import datetime
from urllib.parse import quote

from tests.support import web
from tests.support.stack import ENDED, accepted
from tests.support.steps import (
    PLAIN_BASH,
    bash,
    delegate,
    in_turn,
    read,
    rule,
    write,
)

AUDIT = {"name": "audit", "kind": "audit_log"}


def frames_until_the_end(socket):
    while True:
        yield (frame := json.loads(socket.recv(60)))
        if frame["type"] == "state" and frame["data"]["state"] in ENDED:
            return


def test_a_secret_is_in_no_row_log_frame_or_download(stack):
    head, tail = secrets.token_hex(8), secrets.token_hex(8)
    secret = f'{head}"/+ &é\\{tail}'
    encoded = base64.b64encode(secret.encode()).decode()
    spelled = " | ".join([secret, json.dumps(secret), quote(secret, safe=""), encoded])
    accepted(stack.api.put("/secrets/SHOP_TOKEN", json={"value": secret}))

    filler = " and so on" * 100  # The end of a text may be held back until the text is whole.
    steps = [
        *in_turn(bash("until [ -e watched ]; do sleep 0.05; done")),
        {"say": f"Streaming {spelled}{filler}", "calls": [write("copy", spelled)]},
        *in_turn(
            read("copy"),
            write(f"../{quote(secret, safe='')}", spelled),
            bash('echo "$SHOP_TOKEN"; printf "user:%s" "$SHOP_TOKEN" | base64'),
            bash("cat copy; exit 3"),
            delegate("helper", read("copy"), prompt=f"Check {spelled}"),
        ),
        {"say": f"It ends with {secret}"},
    ]
    spec = {**PLAIN_BASH, "secrets": ["SHOP_TOKEN"], "subagents": {"helper": {}}}
    run = stack.launch(steps, spec, [AUDIT], prompt=f"Use {spelled}")
    address = f"ws://127.0.0.1:{stack.port}/ws/runs/{run.id}"
    bearer = {"Authorization": f"Bearer {stack.token}"}
    with web.connect(address, additional_headers=bearer) as socket:
        frames = [json.loads(socket.recv(60))]
        (run.workspace / "watched").touch()
        frames += frames_until_the_end(socket)
    run.wait("succeeded")

    assert (run.workspace / "copy").read_text() == spelled, "Tools get the real value."
    deltas = [frame["data"]["text"] for frame in frames if frame["type"] == "text_delta"]
    assert len(deltas) > 2
    assert "".join(deltas).count("[secret:SHOP_TOKEN]") >= 4
    parts = ("", "/events", "/denials", "/transcript.jsonl", "/audit.log")
    places = {
        **{part: accepted(stack.api.get(f"/runs/{run.id}{part}")).content for part in parts},
        **{path: path.read_bytes() for path in stack.data_dir.rglob("*") if path.is_file()},
        "frames": json.dumps(frames).encode(),
        "deltas": "".join(deltas).encode(),
        "log": stack.log.encode(),
    }
    in_a_header = base64.b64encode(f"user:{secret}".encode()).decode()
    signs = [head, tail, encoded[:16], encoded[-20:-4], in_a_header[12:28]]
    assert [place for place, held in places.items() for s in signs if s.encode() in held] == []
    assert b"[secret:SHOP_TOKEN]" in places["/denials"]


def test_a_huge_write_and_nul_bytes_do_not_break_a_run(stack):
    content = "0123456789abcde\n" * (5 * 2**20 // 16)
    steps = in_turn(
        bash(r"printf 'left\0right \377\376'"),
        bash(r"printf 'bad\0end'; exit 1"),
        write("nul.txt", "a\0b"),
        write("big.txt", content),
        write("after"),
    )
    run = stack.launch(steps, PLAIN_BASH)
    run.wait("succeeded")
    assert (run.workspace / "big.txt").read_text() == content
    assert (run.workspace / "nul.txt").read_bytes() == b"a\0b"
    assert (run.workspace / "after").exists()
    lines = run.transcript()
    assert [line["event"] for line in lines] == ["pre_tool_use", "post_tool_use"] * 5
    assert "right" in lines[1]["result"]
    assert lines[6]["input"]["content"] == content
    assert max(len(json.dumps(event)) for event in run.events()) < 2**20


def test_the_audit_log_has_a_line_for_each_call_that_ran(stack):
    steps = in_turn(write("a"), write("no"), bash("false; exit 2"), delegate("helper", read("a")))
    spec = {**PLAIN_BASH, "subagents": {"helper": {}}}
    run = stack.launch(steps, spec, [AUDIT, rule("no", "deny", "no")])
    shown = run.wait("succeeded")
    log = accepted(stack.api.get(f"/runs/{run.id}/audit.log")).text
    rows = [line.split("\t") for line in log.splitlines()]
    assert [row[1:4] for row in rows] == [
        ["Write", "ok", "main"],
        ["Bash", "failed", "main"],
        ["Read", "ok", "helper"],
        ["Agent", "ok", "main"],
    ]
    stamps = [shown["started_at"], *(row[0] for row in rows), shown["ended_at"]]
    times = list(map(datetime.fromisoformat, stamps))
    assert times == sorted(times)
    assert (shown["call_count"], shown["denial_count"]) == (5, 1)
