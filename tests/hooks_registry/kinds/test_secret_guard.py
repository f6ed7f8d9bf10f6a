"""The credentials here are made up, and put together so that no scanner takes them for real."""

from pathlib import Path

import pytest

from hooks_registry.kind import Surroundings
from hooks_registry.registry.definitions import ChainedHook
from hooks_registry.secrecy.credential_formats import find_credentials
from hooks_registry.secrecy.masking import Masker, StreamMasker
from tests.support.chain import call, decide, hook

RANDOM = "q7Zk2Rw9Xb4Lm8Tn3Vc6Yp1Hs5Jd0FgA" * 3
GITHUB = "ghp_" + RANDOM[:36]
KEY_LINES = ["-----BEGIN RSA " + "PRIVATE KEY-----", RANDOM[:64], RANDOM[1:65], "Ab3=", "-----END"]


def guard():
    stored = ChainedHook.parse({"definition": {"name": "secrets", "kind": "secret_guard"}})
    return stored.link(Surroundings(Path("/"), {"SHOP": "open-sesame"}))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (f"TOKEN={GITHUB}", "github-token"),
        ("id = AKIA" + RANDOM[:16].upper(), "aws-access-key"),
        (f'"SecretAccessKey": "{RANDOM[:40]}"', "aws-secret-key"),
        ("sk-ant-api03-" + RANDOM, "anthropic-key"),
        ("xoxb-" + "1234567890-" + RANDOM[:24], "slack-token"),
        ("sk_live_" + RANDOM[:24], "stripe-key"),
        (f"postgres://app:{RANDOM[:16]}@db/shop", "url-password"),
        (f"redis://:{RANDOM[:16]}@cache:6379", "url-password"),
        (f"postgres://app:{RANDOM[:4]}$*{RANDOM[:9]}@db/shop", "url-password"),
        ("\n".join(KEY_LINES), "private-key"),
        ("echo b3Blbi1zZXNhbWU= | base64 -d", "SHOP"),
    ],
)
def test_writing_or_sending_a_credential_is_denied_without_repeating_it(text, name):
    for sent in (call("Write", content=text), call("mcp__chat__post", body={"lines": [text]})):
        decision = decide([guard()], sent)
        assert (decision.verdict, f"({name})" in decision.reason) == ("deny", True)
        assert RANDOM[:16] not in decision.reason


@pytest.mark.parametrize(
    "ordinary",
    [
        call("Bash", command='curl -H "Authorization: Bearer $SHOP" https://docs.example.com'),
        call("Write", content="DATABASE_URL=postgres://app:your-own-password@db/shop"),
        call("Write", content=f"commit = '{'9f86d081884c7d65' * 4}'; css = 'task-list-item'"),
        call("Write", content=f"if text.startswith('{KEY_LINES[0]}'):\n    return True"),
        call("Edit", old_string=GITHUB, new_string="os.environ['TOKEN']"),
        call("Grep", pattern=GITHUB),
        call("Write", content="DATABASE_URL=postgres://app:dev_$DB_PASSWORD_2@db/shop"),
        call("Write", content="A mask looks like [secret:NAME]."),
        call("TodoWrite", todos=[{"content": "Report [secret:github-token]"}]),
    ],
)
def test_ordinary_work_passes(ordinary):
    assert decide([guard()], ordinary).verdict == "allow"


def test_only_an_edit_may_hold_a_credential_as_its_old_string():
    assert decide([guard()], call("mcp__wiki__edit", old_string=GITHUB)).verdict == "deny"


def test_a_value_listed_as_harmless_passes(tmp_path):
    lenient = hook("secret_guard", tmp_path, harmless=[GITHUB])
    assert decide([lenient], call(content=GITHUB)).verdict == "allow"


@pytest.mark.parametrize("joint", ["\n", "\\n", "\n12\t", "\r\n"])
def test_a_private_key_is_masked_whole(joint):
    masked = guard().reactors["PostToolUse"]({"tool_response": joint.join(KEY_LINES)}).new_output
    assert "[secret:private-key]" in masked
    assert not any(line[:12] in masked for line in KEY_LINES[1:4])


@pytest.mark.parametrize("secret", [GITHUB, "open-sesame"])
def test_a_mask_is_not_written_back_over_the_real_value_even_in_a_follow_up(secret):
    masked = guard().reactors["PostToolUse"]({"tool_response": f"KEY={secret}"}).new_output
    for written in (
        call("Write", content=masked),
        call("Bash", command=f"cat > conf.ini <<'E'\n{masked}\nE"),
        call("mcp__files__save", text=masked),
    ):
        assert "in place of the real value" in decide([guard()], written).reason


def test_a_fault_in_masking_withholds_the_result(monkeypatch):
    link = guard()
    monkeypatch.setattr(Masker, "spans", None)
    reaction = link.reactors["PostToolUse"]({"tool_response": {"type": "text", "stdout": GITHUB}})
    assert reaction.new_output == {"type": "text", "stdout": "[withheld: masking failed]"}


def test_streamed_text_shows_no_part_of_a_credential():
    masker = Masker()
    masker.finders.append(find_credentials)
    stream = StreamMasker(masker)
    shown = "".join(map(stream.feed, f"Use {GITHUB} and\n" + "\n".join(KEY_LINES) + "\n"))
    assert shown.startswith("Use [secret:github-token] and\n")
    assert RANDOM[1:9] not in shown
