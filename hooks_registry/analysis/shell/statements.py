"""Follows every way through lists, pipelines, branches and loops."""

from abc import ABC, abstractmethod
from dataclasses import replace

from hooks_registry.analysis.shell.limits import deeper
from hooks_registry.analysis.shell.reading import Word, joined
from hooks_registry.analysis.shell.state import ANYTHING, Outcome, Setting, State, distinct
from hooks_registry.analysis.shell.syntax import Node, Script, Simple

Nodes = tuple[Node, ...]
States = list[State]


class StatementWalker(ABC):
    def __init__(self) -> None:
        self.left: States = []
        """States at a `break`, `continue` or `return`, for the loop or function to go on from."""
        self.uncalled: dict[tuple[Node, Script], State] = {}

    @abstractmethod
    def simple(self, simple: Simple, state: State, setting: Setting) -> Outcome: ...

    @abstractmethod
    def expand(self, simple: Simple, state: State, setting: Setting) -> list[Word]: ...

    @abstractmethod
    def redirected(self, simple: Simple, state: State, setting: Setting) -> Setting: ...

    def walk(self, node: Node, script: Script, states: States, setting: Setting) -> Outcome:
        if node.kind == "simple":
            outcomes = [self.simple(script.simples[node.place], s, setting) for s in states]
            return outcomes[0] if len(outcomes) == 1 else _together(outcomes)
        setting = setting._replace(depth=deeper(setting.depth))
        if node.kind in _COMPOUND and node.end in script.trailing:
            settings = [self.redirected(script.trailing[node.end], s, setting) for s in states]
            setting = settings[0] if settings else setting
        follow = _FOLLOWERS.get(node.kind, StatementWalker._sequence)
        return follow(self, node.children, script, states, setting)

    def _sequence(self, nodes: Nodes, script: Script, states: States, setting: Setting) -> Outcome:
        outcome, ended = Outcome(states, []), False
        for place, node in enumerate(nodes):
            if node.kind == "&":
                continue
            if place:
                going = [state for state in outcome.failed if not state.exits_on_error]
                going = distinct(outcome.succeeded + going) or outcome.failed
                # What follows an `exit` is read all the same.
                ended, states = ended or not going, going or states
            outcome = self.walk(node, script, states, setting)
            if nodes[place + 1 :] and nodes[place + 1].kind == "&":
                outcome = Outcome(states, [])
        return Outcome([], []) if ended else outcome

    def _branch(
        self, nodes: Nodes, script: Script, states: States, others: States, setting: Setting
    ) -> Outcome:
        """A branch that seems out of reach is still read, from the `others`, but leads nowhere."""
        outcome = self._sequence(nodes, script, states or others, setting)
        return outcome if states else Outcome([], [])

    def _list(self, nodes: Nodes, script: Script, states: States, setting: Setting) -> Outcome:
        succeeded, failed = self.walk(nodes[0], script, states, setting)
        for operator, node in zip(nodes[1::2], nodes[2::2], strict=True):
            if operator.kind == "&&":
                then = self._branch((node,), script, succeeded, failed or states, setting)
                succeeded, failed = then.succeeded, distinct(failed + then.failed)
            else:
                printed = len(setting.output)
                then = self._branch((node,), script, failed, states, setting)
                succeeded, failed = distinct(succeeded + then.succeeded), then.failed
                _either_output(setting, printed)
        return Outcome(succeeded, failed)

    def _pipeline(self, nodes: Nodes, script: Script, states: States, setting: Setting) -> Outcome:
        for state in states:
            stdin = setting.stdin
            for node in nodes[:-1]:
                output: list[Word] = []
                self.walk(node, script, [state], setting._replace(output=output, stdin=stdin))
                stdin = joined(output, "")
            self.walk(nodes[-1], script, [state], setting._replace(stdin=stdin))
        return Outcome(states, states)

    def _subshell(self, nodes: Nodes, script: Script, states: States, setting: Setting) -> Outcome:
        self._sequence(nodes, script, states, setting)
        return Outcome(states, states)

    def _negated(self, nodes: Nodes, script: Script, states: States, setting: Setting) -> Outcome:
        succeeded, failed = self._sequence(nodes, script, states, setting)
        return Outcome(failed, succeeded)

    def _if(self, nodes: Nodes, script: Script, states: States, setting: Setting) -> Outcome:
        clauses = [node for node in nodes if node.kind.endswith("_clause")]
        outcomes, rest = [], states
        for clause in [nodes[: len(nodes) - len(clauses)], *(c.children for c in clauses)]:
            then = next((at for at, node in enumerate(clause) if node.kind == "then"), None)
            if then is None:
                chosen, rest, body = rest, [], clause
            else:
                chosen, rest = self._branch(clause[:then], script, rest, states, setting)
                body = clause[then + 1 :]
            printed = len(setting.output)
            outcomes.append(self._branch(body, script, chosen, states, setting))
            _either_output(setting, printed)
        return _together([*outcomes, Outcome(rest, [])])

    def _case(self, nodes: Nodes, script: Script, states: States, setting: Setting) -> Outcome:
        outcomes = [Outcome(states, [])]
        for head in [nodes[0], *(item.children[0] for item in nodes[1:])]:
            for state in states:
                self.expand(script.simples[head.place], state, setting)
        for item in nodes[1:]:
            printed = len(setting.output)
            outcomes.append(self._sequence(item.children[1:], script, states, setting))
            _either_output(setting, printed)
        return _together(outcomes)

    def _for(self, nodes: Nodes, script: Script, states: States, setting: Setting) -> Outcome:
        head, ends = script.simples[nodes[0].place], []
        for state in states:
            words, turn = self.expand(head, state, setting), [state]
            if not words or not all(word.known and not word.pattern for word in words):
                ends.append(state)
            for word in words or [ANYTHING]:
                turn = [before.having({head.name: (word,)}) for before in turn]
                turn = self._turn(nodes[-1], script, turn, setting, ends)
            ends += turn
        ends = distinct(ends)
        return Outcome(ends, ends)

    def _while(self, nodes: Nodes, script: Script, states: States, setting: Setting) -> Outcome:
        ends: States = []
        reads = nodes[0].kind == "simple" and "read " in script.simples[nodes[0].place].source
        for _ in range(2):  # The second turn sees what the first one set.
            tested = self._sequence(nodes[:-1], script, states, setting)
            ends += tested.either
            entering = tested.succeeded if reads else tested.either
            after = self._turn(nodes[-1], script, entering or states, setting, ends)
            ends += after
            if not (states := [state for state in after if state not in states]):
                break
        ends = distinct(ends)
        return Outcome(ends, ends)

    def _turn(
        self, body: Node, script: Script, states: States, setting: Setting, ends: States
    ) -> States:
        before = len(self.left)
        after = self.walk(body, script, states, setting).either
        ends += self.left[before:]
        return distinct(after + self.left[before:]) or states

    def _function(self, nodes: Nodes, script: Script, states: States, setting: Setting) -> Outcome:
        name, body = script.simples[nodes[0].place].name, (nodes[1], script)
        states = [replace(state, functions={**state.functions, name: body}) for state in states]
        self.uncalled.update(dict.fromkeys([body], states[0]) if states else {})
        return Outcome(states, [])


def _together(outcomes: list[Outcome]) -> Outcome:
    return Outcome(
        distinct(state for outcome in outcomes for state in outcome.succeeded),
        distinct(state for outcome in outcomes for state in outcome.failed),
    )


def _either_output(setting: Setting, printed: int) -> None:
    """What a branch prints may or may not be there."""
    if any(word.text for word in setting.output[printed:]):
        setting.output.append(ANYTHING)


_FOLLOWERS = {
    "list": StatementWalker._list,
    "pipeline": StatementWalker._pipeline,
    "subshell": StatementWalker._subshell,
    "negated_command": StatementWalker._negated,
    "if_statement": StatementWalker._if,
    "case_statement": StatementWalker._case,
    "for_statement": StatementWalker._for,
    "while_statement": StatementWalker._while,
    "function_definition": StatementWalker._function,
}
_COMPOUND = {"subshell", "compound_statement", *(k for k in _FOLLOWERS if k.endswith("statement"))}
