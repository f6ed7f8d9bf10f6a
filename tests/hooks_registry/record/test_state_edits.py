import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hooks_registry.record.state_edits import Edit, apply_edits, described, edits_between
from hooks_registry.secrecy.masking import Masker

KEYS = st.sampled_from("abc")
PLAIN = st.sampled_from([None, 0, 1, True, 1.0, "", "x" * 300, "x" * 301])
VALUES = st.recursive(
    PLAIN, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner), max_leaves=8
)
STATES = st.dictionaries(KEYS, VALUES)


@given(STATES, STATES)
def test_stored_edits_rebuild_a_state_with_its_types_and_order(before, after):
    state, stored = json.loads(json.dumps([before, list(edits_between(before, after))]))
    apply_edits(state, (Edit(*edit) for edit in stored))
    assert json.dumps(state) == json.dumps(after)


NAMES = [f"name-{n}" for n in range(1000)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (NAMES, [*NAMES, "new"]),
        (NAMES, ["new", *NAMES]),
        (NAMES, [*NAMES[:500], "new", *NAMES[500:]]),
        (NAMES, NAMES[1:]),
        (dict.fromkeys(NAMES), dict.fromkeys([*NAMES, "new"])),
        (dict.fromkeys(NAMES), dict.fromkeys([*NAMES[1:], NAMES[0]])),
        ("\n".join(NAMES), "\n".join([*NAMES, "new"])),
    ],
)
def test_a_small_change_to_a_large_state_is_small(before, after):
    assert 0 < len(json.dumps(list(edits_between({"seen": before}, {"seen": after})))) < 100


def test_a_change_is_shown_masked_even_if_it_completes_a_secret():
    masker, start = Masker({"KEY": "s3cr3t-value"}), "x" * 250
    before = {"text": f"{start}s3c", "files": ["a"], "old": 1}
    after = {"text": f"{start}s3cr3t-value", "files": ["a", "b"], "s3cr3t-value": True}
    assert described(before, after, masker) == [
        'del state["old"]',
        f'state["text"] = "{start}[secret:KEY]"',
        'state["files"][1:1] = ["b"]',
        'state["[secret:KEY]"] = true',
    ]
