"""Invented calls of coding agents. A few names are everywhere and most are rare, as in life."""

import random
from itertools import accumulate, product
from typing import NamedTuple

WORKSPACE = "/work"
TOPICS = ["billing", "checkout", "invoices", "accounts", "exports", "webhooks", "reports", "cache"]
_SYLLABLES = [first + second for first, second in product("bdfgklmnprstv", "aeiou")]
NAMES = ["".join(parts) for parts in product(_SYLLABLES, repeat=3)][::5]
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(NAMES) + 1)))

SAYINGS = [
    "The {topic} total looks wrong, so I will read `{a}` and run its tests.",
    "That failed in `{a}`. It calls **{b}** before the {topic} rows are loaded.",
    "Next:\n\n1. Rename `{a}` to `{b}`\n2. Update the {topic} fixtures\n3. Run the suite again",
]
_FILE = "{workspace}/src/{topic}/{a}.py"
_SOURCE = (
    "from {topic}.{b} import {c}\n\n\ndef {a}(order, limit={n}):\n"
    '    """Return the {topic} total of an order."""\n'
    "    rows = [{c}(line) for line in order.lines if line.{b}]\n    return sum(rows[:limit])\n"
)
_FAILURE = (
    "tests/{topic}/test_{a}.py ....F\nFAILED test_{b} - AssertionError: {n} != 42\n"
    "src/{topic}/{a}.py:{n}: in {c}\n1 failed, 4 passed in 0.{n}s"
)
# How often, the tool, its input, and its result.
_ALLOWED = [
    (30, "Read", {"file_path": _FILE}, _SOURCE),
    (15, "Edit", {"file_path": _FILE, "old_string": "{b}", "new_string": "{c}"}, "Updated."),
    (5, "Write", {"file_path": _FILE, "content": _SOURCE}, "File created successfully."),
    (12, "Grep", {"pattern": "{b}", "path": "src"}, "src/{topic}/{a}.py:{n}: {b}({c})"),
    (10, "Bash", {"command": "pytest -q tests/{topic}/test_{a}.py"}, _FAILURE),
    (15, "Bash", {"command": "pytest -q tests/{topic} -k {b}"}, ".....\n{n} passed in 1.{n}s"),
    (10, "Bash", {"command": "git diff --stat"}, "src/{topic}/{a}.py | {n} ++--\n1 file changed"),
    (3, "WebFetch", {"url": "https://docs.example.com/{a}", "prompt": "Use of {b}"}, "Call {c}."),
]
# How often, the tool, its input, and the hook that objects. Hosts and folders make new groups.
_OBJECTED = [
    (20, "Bash", {"command": "git push --force origin {a}"}, "no-force-push"),
    (8, "Bash", {"command": "sudo apt-get install {a}"}, "no-sudo"),
    (8, "Bash", {"command": "rm -rf build/{a} && make {b}"}, "dangerous"),
    (2, "Bash", {"command": "psql -h prod -c 'delete from {a}'"}, "no-prod-db"),
    (20, "WebFetch", {"url": "https://{a}.example.org/{b}", "prompt": "Read"}, "trusted-sites"),
    (12, "Write", {"file_path": "/srv/{a}/{b}.conf", "content": "{c} = {n}"}, "file_scope"),
    (8, "Read", {"file_path": "{workspace}/{topic}/.env"}, "file_scope"),
    (6, "Edit", {"file_path": "{workspace}/.github/{a}.yml", "new_string": "{b}"}, "protect-ci"),
    (0.3, "Grep", {"pattern": "{a}", "path": "/etc"}, "file_scope"),
    (16, "Write", {"file_path": "{workspace}/{a}/uv.lock", "content": "{b}"}, "lockfiles"),
]
OBSERVER = "lockfiles"
OBJECTED_SHARE = 0.06


class Invented(NamedTuple):
    tool: str
    input: dict
    result: str
    objector: str | None
    saying: str


def invent(chance: random.Random, topic, count):
    """Three objections in ten are followed by the same call again."""
    call = None
    for _ in range(count):
        if not (call and call.objector and chance.random() < 0.3):
            call = _one(chance, topic, objected=chance.random() < OBJECTED_SHARE * 0.7)
        yield call


def _one(chance, topic, objected):
    a, b, c = chance.choices(NAMES, cum_weights=_WEIGHTS, k=3)
    words = {"a": a, "b": b, "c": c, "n": chance.randrange(999)}
    words |= {"topic": topic, "workspace": WORKSPACE}
    kinds = _OBJECTED if objected else _ALLOWED
    [(_, tool, given, last)] = chance.choices(kinds, [kind[0] for kind in kinds])
    return Invented(
        tool,
        {name: text.format_map(words) for name, text in given.items()},
        "Done." if objected else last.format_map(words),
        last if objected else None,
        chance.choice(SAYINGS).format_map(words),
    )
