"""The step gate: in interactive mode, a person is asked about every call."""

from hooks_registry.calls import PASS, Answer, Call
from hooks_registry.facts.tools import ASK_A_PERSON

STEPPING = Answer("ask", "The run is in interactive mode, where every call needs approval.")


def step_gate(call: Call) -> Answer:
    if call.tool_name == ASK_A_PERSON:
        return Answer("ask", "The agent has a question.")
    return STEPPING if call.mode == "interactive" else PASS
