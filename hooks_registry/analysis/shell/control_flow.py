"""Follows every way through lists, pipelines, branches and loops."""

from abc import ABC, abstractmethod
from dataclasses import replace

from hooks_registry.analysis.shell.reading import Word, deeper, joined
from hooks_registry.analysis.shell.state import (
    ANYTHING,
    ExitStates,
    ShellState,
    WalkContext,
    distinct,
)
from hooks_registry.analysis.shell.syntax import Node, ParsedScript, Simple

Nodes = tuple[Node, ...]
States = list[ShellState]


class StatementWalker(ABC):
    """Follows compound statements, and leaves simple commands to its subclass."""

    def __init__(self) -> None:
        self.left: States = []
        """States at a `break`, `continue` or `return`, for the loop or function to go on from."""
        self.uncalled: dict[tuple[Node, ParsedScript], ShellState] = {}

    @abstractmethod
    def simple(self, simple: Simple, state: ShellState, context: WalkContext) -> ExitStates: ...

    @abstractmethod
    def expand(self, simple: Simple, state: ShellState, context: WalkContext) -> list[Word]: ...

    @abstractmethod
    def redirected(
        self, simple: Simple, state: ShellState, context: WalkContext
    ) -> WalkContext: ...

    def walk(
        self, node: Node, script: ParsedScript, states: States, context: WalkContext
    ) -> ExitStates:
        if node.kind == "simple":
            outcomes = [self.simple(script.simples[node.place], s, context) for s in states]
            return outcomes[0] if len(outcomes) == 1 else _together(outcomes)
        context = context._replace(depth=deeper(context.depth))
        if node.kind in _COMPOUND and node.end in script.trailing:
            contexts = [self.redirected(script.trailing[node.end], s, context) for s in states]
            context = contexts[0] if contexts else context
        follow = _FOLLOWERS.get(node.kind, StatementWalker._sequence)
        return follow(self, node.children, script, states, context)

    def _sequence(
        self, nodes: Nodes, script: ParsedScript, states: States, context: WalkContext
    ) -> ExitStates:
        outcome, ended = ExitStates(states, []), False
        for place, node in enumerate(nodes):
            if node.kind == "&":
                continue
            if place:
                going = [state for state in outcome.failed if not state.exits_on_error]
                going = distinct(outcome.succeeded + going) or outcome.failed
                # What follows an `exit` is read all the same.
                ended, states = ended or not going, going or states
            outcome = self.walk(node, script, states, context)
            if nodes[place + 1 :] and nodes[place + 1].kind == "&":
                outcome = ExitStates(states, [])
        return ExitStates([], []) if ended else outcome

    def _branch(
        self,
        nodes: Nodes,
        script: ParsedScript,
        states: States,
        others: States,
        context: WalkContext,
    ) -> ExitStates:
        """Walk a branch. An unreachable one is read from the `others`, but leaves no state."""
        outcome = self._sequence(nodes, script, states or others, context)
        return outcome if states else ExitStates([], [])

    def _list(
        self, nodes: Nodes, script: ParsedScript, states: States, context: WalkContext
    ) -> ExitStates:
        succeeded, failed = self.walk(nodes[0], script, states, context)
        for operator, node in zip(nodes[1::2], nodes[2::2], strict=True):
            if operator.kind == "&&":
                then = self._branch((node,), script, succeeded, failed or states, context)
                succeeded, failed = then.succeeded, distinct(failed + then.failed)
            else:
                printed = len(context.output)
                then = self._branch((node,), script, failed, states, context)
                succeeded, failed = distinct(succeeded + then.succeeded), then.failed
                _either_output(context, printed)
        return ExitStates(succeeded, failed)

    def _pipeline(
        self, nodes: Nodes, script: ParsedScript, states: States, context: WalkContext
    ) -> ExitStates:
        for state in states:
            stdin = context.stdin
            for node in nodes[:-1]:
                output: list[Word] = []
                self.walk(node, script, [state], context._replace(output=output, stdin=stdin))
                stdin = joined(output, "")
            self.walk(nodes[-1], script, [state], context._replace(stdin=stdin))
        return ExitStates(states, states)

    def _subshell(
        self, nodes: Nodes, script: ParsedScript, states: States, context: WalkContext
    ) -> ExitStates:
        self._sequence(nodes, script, states, context)
        return ExitStates(states, states)

    def _negated(
        self, nodes: Nodes, script: ParsedScript, states: States, context: WalkContext
    ) -> ExitStates:
        succeeded, failed = self._sequence(nodes, script, states, context)
        return ExitStates(failed, succeeded)

    def _if(
        self, nodes: Nodes, script: ParsedScript, states: States, context: WalkContext
    ) -> ExitStates:
        clauses = [node for node in nodes if node.kind.endswith("_clause")]
        outcomes, rest = [], states
        for clause in [nodes[: len(nodes) - len(clauses)], *(c.children for c in clauses)]:
            then = next((at for at, node in enumerate(clause) if node.kind == "then"), None)
            if then is None:
                chosen, rest, body = rest, [], clause
            else:
                chosen, rest = self._branch(clause[:then], script, rest, states, context)
                body = clause[then + 1 :]
            printed = len(context.output)
            outcomes.append(self._branch(body, script, chosen, states, context))
            _either_output(context, printed)
        return _together([*outcomes, ExitStates(rest, [])])

    def _case(
        self, nodes: Nodes, script: ParsedScript, states: States, context: WalkContext
    ) -> ExitStates:
        outcomes = [ExitStates(states, [])]
        for head in [nodes[0], *(item.children[0] for item in nodes[1:])]:
            for state in states:
                self.expand(script.simples[head.place], state, context)
        for item in nodes[1:]:
            printed = len(context.output)
            outcomes.append(self._sequence(item.children[1:], script, states, context))
            _either_output(context, printed)
        return _together(outcomes)

    def _for(
        self, nodes: Nodes, script: ParsedScript, states: States, context: WalkContext
    ) -> ExitStates:
        head, ends = script.simples[nodes[0].place], []
        for state in states:
            words, turn = self.expand(head, state, context), [state]
            if not words or not all(word.known and not word.pattern for word in words):
                ends.append(state)
            for word in words or [ANYTHING]:
                turn = [before.having({head.name: (word,)}) for before in turn]
                turn = self._turn(nodes[-1], script, turn, context, ends)
            ends += turn
        ends = distinct(ends)
        return ExitStates(ends, ends)

    def _while(
        self, nodes: Nodes, script: ParsedScript, states: States, context: WalkContext
    ) -> ExitStates:
        ends: States = []
        reads = nodes[0].kind == "simple" and "read " in script.simples[nodes[0].place].source
        for _ in range(2):  # The second turn sees what the first one set.
            tested = self._sequence(nodes[:-1], script, states, context)
            ends += tested.either
            entering = tested.succeeded if reads else tested.either
            after = self._turn(nodes[-1], script, entering or states, context, ends)
            ends += after
            if not (states := [state for state in after if state not in states]):
                break
        ends = distinct(ends)
        return ExitStates(ends, ends)

    def _turn(
        self, body: Node, script: ParsedScript, states: States, context: WalkContext, ends: States
    ) -> States:
        before = len(self.left)
        after = self.walk(body, script, states, context).either
        ends += self.left[before:]
        return distinct(after + self.left[before:]) or states

    def _function(
        self, nodes: Nodes, script: ParsedScript, states: States, context: WalkContext
    ) -> ExitStates:
        name, body = script.simples[nodes[0].place].name, (nodes[1], script)
        states = [replace(state, functions={**state.functions, name: body}) for state in states]
        self.uncalled.update(dict.fromkeys([body], states[0]) if states else {})
        return ExitStates(states, [])


def _together(outcomes: list[ExitStates]) -> ExitStates:
    return ExitStates(
        distinct(state for outcome in outcomes for state in outcome.succeeded),
        distinct(state for outcome in outcomes for state in outcome.failed),
    )


def _either_output(context: WalkContext, printed: int) -> None:
    """What a branch prints may or may not be there."""
    if any(word.text for word in context.output[printed:]):
        context.output.append(ANYTHING)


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
