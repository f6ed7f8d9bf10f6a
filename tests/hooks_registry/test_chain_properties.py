from dataclasses import replace

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from hooks_registry.calls import Answer
from hooks_registry.links import Link
from tests.support.chain import call, decide

# An input is a number from 0 to 2, and a hook is a table of its answer to each.
NUMBERS = st.integers(0, 2)
VERDICTS = st.sampled_from([None, None, None, "allow", "ask", "deny", "stop"])
PLAIN = st.builds(Answer, VERDICTS, end_turn=st.sampled_from([False, False, True]))
REWRITING = st.builds(Answer, VERDICTS, new_input=st.fixed_dictionaries({"n": NUMBERS}))
FAULT = st.just(None)
GATES = st.tuples(*[st.one_of(PLAIN, PLAIN, PLAIN, FAULT)] * 3)
HOOKS = st.tuples(*[st.one_of(PLAIN, PLAIN, REWRITING, REWRITING, FAULT)] * 3)
CHAINS = st.lists(HOOKS, max_size=5)
OTHERWISE = st.sampled_from(["allow", "ask", "deny"])
MANY = settings(max_examples=400, deadline=None, database=None)


def links_of(tables):
    return [
        Link(str(place), lambda call, table=table: table[call.tool_input["n"]])
        for place, table in enumerate(tables)
    ]


def outcome(decision):
    return decision.verdict, decision.hook, decision.call.tool_input, decision.end_turn


@seed(1)
@MANY
@given(CHAINS, GATES, st.integers(0, 5), NUMBERS, OTHERWISE)
def test_a_hook_that_does_not_rewrite_never_undoes_a_denial(tables, gate, place, n, otherwise):
    links = links_of(tables)
    before = decide(links, call(n=n), otherwise)
    links.insert(place, replace(links_of([gate])[0], name="added"))
    after = decide(links, call(n=n), otherwise)
    if before.source == "hook" and before.verdict in ("deny", "stop"):
        assert after.verdict in ("deny", "stop")


@seed(2)
@MANY
@given(CHAINS, HOOKS, st.integers(0, 5), NUMBERS, OTHERWISE)
def test_an_observing_hook_changes_nothing(tables, observer, place, n, otherwise):
    links = links_of(tables)
    before = decide(links, call(n=n), otherwise)
    links.insert(place, replace(links_of([observer])[0], name="added", observe=True))
    assert outcome(decide(links, call(n=n), otherwise)) == outcome(before)


@seed(3)
@MANY
@given(CHAINS, NUMBERS, OTHERWISE)
def test_what_runs_is_what_every_hook_last_judged_or_wrote(tables, n, otherwise):
    last = {}

    def watched(link):
        def judge(call):
            answer = link.judge(call)
            last[link.name] = answer and (answer.verdict, answer.new_input or call.tool_input)
            return answer

        return replace(link, judge=judge)

    decision = decide([watched(link) for link in links_of(tables)], call(n=n), otherwise)
    if decision.verdict in ("allow", "ask"):
        assert len(last) == len(tables)
        for verdict, judged in last.values():
            assert verdict not in ("deny", "stop")
            assert judged == decision.call.tool_input
