"""The step gate: in interactive mode, a person is asked about every call."""

from hooks_registry.calls import PASS, Answer, Call

_ASK = Answer("ask", "The run is in interactive mode, where every call needs approval.")


def step_gate(call: Call) -> Answer:
    return _ASK if call.mode == "interactive" else PASS
