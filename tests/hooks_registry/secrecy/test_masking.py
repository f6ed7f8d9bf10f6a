import base64
import hashlib
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from hooks_registry.secrecy.credential_formats import find_credentials
from hooks_registry.secrecy.masking import MASK, Masker, StreamMasker
from hooks_registry.secrecy.redaction import RESULT_LIMIT, redact, redact_result

SECRET = 's3cr"et/va+lue é\\ &(ok)?'
MASKER = Masker({"KEY": SECRET})
SPELLINGS = [
    SECRET,
    json.dumps(SECRET)[1:-1],
    json.dumps(SECRET, ensure_ascii=False)[1:-1].replace("/", "\\/"),
    json.dumps(json.dumps(SECRET)[1:-1])[1:-1],
    quote(SECRET),
    quote(SECRET, safe="()"),
    quote(SECRET, safe="").lower(),
    quote_plus(SECRET),
    SECRET.upper(),
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_is_masked(spelling):
    assert MASKER.text(f"a {spelling} b") == "a [secret:KEY] b"


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
@pytest.mark.parametrize("before", [0, 1, 2, 45, 46, 47])
def test_base64_is_masked_at_any_offset_and_across_wrapped_lines(encode, before):
    encoded = encode(b"x" * before + SECRET.encode() + b"\n").decode()
    head, tail = MASKER.text(encoded).split("[secret:KEY]")
    assert len(head) <= before * 4 // 3 + 1
    assert len(tail.strip("=\n")) <= 3


def test_the_lines_of_a_key_are_masked_where_a_tool_numbers_them():
    masker = Masker({"PEM": "first-line-of-the-key\nsecond-line-of-the-key"})
    shown = "1\tfirst-line-of-the-key\n2\tsecond-line-of-the-key"
    assert masker.text(shown) == "1\t[secret:PEM]\n2\t[secret:PEM]"


def test_overlapping_secrets_leave_nothing_of_either():
    assert Masker({"A": "abcdefgh", "B": "efghijkl"}).text("-abcdefghijkl-") == "-[secret:A]-"


def test_keys_and_numbers_are_masked():
    masked = Masker({"PIN": "12345678"}).value({"12345678": [12345678, 5, True, None]})
    assert masked == {"[secret:PIN]": ["[secret:PIN]", 5, True, None]}


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(
    st.sampled_from([*SPELLINGS, base64.b64encode(SECRET.encode()).decode()]),
    st.lists(st.integers(0, 120)),
)
def test_a_stream_gives_what_masking_the_whole_gives_wherever_it_is_split(spelling, cuts):
    text = f"s3 is not it, {spelling} is" + "." * 400
    edges = [0, *sorted(cuts), len(text)]
    stream = StreamMasker(MASKER)
    pieces = [stream.feed(text[a:b]) for a, b in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    assert "".join(pieces) == MASKER.text(text)


def test_a_stream_holds_back_no_ordinary_text():
    assert StreamMasker(MASKER).feed("Looking at the tests.") == "Looking at the tests."


def test_what_a_database_refuses_is_replaced():
    assert redact({"a\x00": "b\x00\ud800"}, MASKER) == {"a␀": "b␀\ufffd"}


def test_a_long_result_is_masked_before_it_is_cut():
    result = redact_result("x" * (RESULT_LIMIT - 4) + SECRET + "y" * 100, MASKER)
    assert result.endswith("x[sec\n[cut: 108 more characters]")


def test_image_data_becomes_a_size_note():
    result = redact_result({"type": "image", "file": {"base64": "A" * 4000}}, MASKER)
    assert result["file"]["base64"] == "[3,000 bytes of image or file data]"


def test_a_fault_in_masking_withholds_the_result():
    class Broken(Masker):
        def spans(self, text):
            raise MemoryError

    assert redact_result(SECRET, Broken()) == "[withheld: masking failed with MemoryError]"


def test_wrapped_base64_is_masked_where_a_tool_numbers_its_lines():
    first, second = base64.encodebytes(b"x" * 45 + SECRET.encode()).decode().split()
    assert MASKER.text(f"1\t{first}\n2\t{second}").startswith(f"1\t{first[:60]}[secret:KEY]")


@pytest.mark.parametrize("word", [SECRET, "x" * len(SECRET)])
def test_a_result_loses_the_edges_of_the_clis_cuts_whatever_they_hold(word):
    cut, preview = "\n\n... [9 characters truncated] ...\n\n", "\n...\n</persisted-output>"
    text = f"a\n{word[:15]}{cut}{word[8:]}\nb {word[:-1]}{preview}"
    assert redact_result(text, MASKER) == f"a\n{cut}\nb {preview}"


def test_a_mask_is_known_whatever_its_secret_is_called():
    masker = Masker({"shop.key": "open-sesame"})
    assert masker.holds_mask(masker.text("KEY=open-sesame"))


def guarding(secrets=None):
    masker = Masker(secrets)
    masker.finders.append(find_credentials)
    return masker


def streamed(masker, text):
    stream = StreamMasker(masker)
    return "".join(stream.feed(text[at : at + 7]) for at in range(0, len(text), 7))


@pytest.mark.parametrize("padding", ["", "ordinary words " * 300])
def test_each_spelling_is_masked_among_many_secrets(padding):
    others = {f"S{n}": hashlib.sha256(bytes(n)).hexdigest() for n in range(700)}
    masker = Masker(others | {"KEY": SECRET, "SIGNS": "-+-+-+-"})
    for spelling in SPELLINGS:
        assert masker.text(padding + spelling) == f"{padding}[secret:KEY]"
    wrapped = base64.encodebytes(b"x" * 45 + others["S7"].encode()).decode()
    text = f"{padding}{others['S5']} -+-+-+- {wrapped}" + "." * 400
    for masked in masker.text(text), streamed(masker, text):
        assert MASK.findall(masked) == ["S5", "SIGNS", "S7"]


@pytest.mark.parametrize(
    "credential",
    [
        "-----BEGIN PRIVATE KEY-----\n" + f"{'Qx7' * 10}open{'Qx7' * 10}\n" * 20 + "-----END KEY",
        "postgres://app:Qx7Qx7openQx7Qx7@db",
    ],
)
def test_a_stream_masks_a_credential_that_holds_the_opening_of_a_stored_secret(credential):
    masker, text = guarding({"SHOP": "open-sesame-" * 30}), f"{credential}\n" + "and so on " * 200
    shown = streamed(masker, text)
    assert "[secret:" in shown
    assert masker.text(text).startswith(shown)


def test_a_stream_goes_on_after_a_header_that_no_key_follows():
    text = "It starts with -----BEGIN PRIVATE KEY-----\nand " + "so on " * 100
    assert streamed(guarding(), text) == text


@pytest.mark.parametrize("start", ["-----BEGIN PRIVATE KEY-----\n", "The key is ", "字"])
def test_text_that_a_stream_holds_back_is_read_only_a_few_times(start):
    masker, read, text = guarding(), [], start + "Qx7" * 10_000
    masker.finders.append(lambda text: read.append(len(text)) or [])
    streamed(masker, text)
    assert sum(read) < 10 * len(text)
